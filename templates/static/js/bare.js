// What every page needs, in the shell or not.

import "./copy.js";

// A page that a form was answered with takes an address that is safe to reload and to come back to.
const { address } = document.documentElement.dataset;
if (address) history.replaceState(null, "", address);
