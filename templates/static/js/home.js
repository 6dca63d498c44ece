// The box on the home page posts to the place that is chosen above it, and then opens the request's thread.

import { visit } from "./navigation.js";

function aimRequest() {
  const place = document.getElementById("request-place");
  if (place) document.querySelector(".request message-composer").dataset.channel = place.value;
}

for (const event of ["change", "navigated", "updated"]) document.addEventListener(event, aimRequest);
document.addEventListener("posted", ({ target, detail }) => {
  // What the board warns of, such as a name that is nobody's, is shown beside the box.
  if (target.closest(".request") && !target.querySelector(".caution").textContent) visit(`/t/${detail.message.id}`);
});
aimRequest();
