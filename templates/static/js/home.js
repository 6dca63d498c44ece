// The box on the home page posts to the place that is chosen above it, and then opens the request's thread.

import { element } from "./dom.js";
import { visit } from "./navigation.js";
import { load, save } from "./storage.js";

function aim({ type, target } = {}) {
  const choice = document.getElementById("request-place");
  if (!choice) return;
  // The place is part of the draft.
  if (type === "input" && target.closest(".request") && choice.length > 1) save("request", choice.value);
  const wanted = load("request");
  choice.selectedIndex = Math.max(0, [...choice.options].findIndex(({ value }) => value === wanted));
  document.querySelector(".request message-composer").dataset.channel = choice.value;
}

for (const event of ["input", "navigated", "updated"]) document.addEventListener(event, aim);
aim();

document.addEventListener("posted", ({ target, detail }) => {
  if (!target.closest(".request")) return;
  const [href, caution] = [`/t/${detail.message.id}`, target.querySelector(".caution")];
  if (!caution.textContent) return visit(href);
  caution.append(Object.assign(element("a", "", "Open the request"), { href }));
});
