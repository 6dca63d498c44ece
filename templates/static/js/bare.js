// What every page needs, in the shell or not.

import "./copy.js";
import "./forms.js";

// The server needs it for what it sums by day.
document.cookie = `zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;

// A page that a form was answered with takes an address that is safe to reload and to come back to.
const { address } = document.documentElement.dataset;
if (address) history.replaceState(null, "", address);
