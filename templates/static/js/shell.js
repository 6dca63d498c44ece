// The small controls of the shell: the drawer on a phone, the theme, folded messages and Escape.

import { onAction } from "./dom.js";
import { visit } from "./navigation.js";

const YEAR_SECONDS = 365 * 24 * 3600;

function setDrawer(isOpen) {
  document.body.classList.toggle("drawer-open", isOpen);
  document.querySelector(".menu").ariaExpanded = isOpen;
}

onAction("drawer", () => setDrawer(!document.body.matches(".drawer-open")));

// A cookie, so that the server sends the right colours at once. Choosing the system's own goes back to following it.
onAction("theme", () => {
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  const { dataset } = document.documentElement;
  const other = (dataset.theme === "auto" ? system : dataset.theme) === "dark" ? "light" : "dark";
  dataset.theme = other === system ? "auto" : other;
  document.cookie = `theme=${dataset.theme}; path=/; max-age=${YEAR_SECONDS}; samesite=lax`;
});

onAction("unfold", (button) => {
  const isFolded = button.previousElementSibling.classList.toggle("folded");
  button.textContent = isFolded ? "Show all" : "Show less";
  button.ariaExpanded = !isFolded;
  if (isFolded) button.scrollIntoView({ block: "nearest" });
});

document.addEventListener("keydown", (event) => {
  if (event.key !== "Escape" || event.defaultPrevented || event.isComposing || document.querySelector("dialog[open]")) return;
  const close = document.querySelector("#side [data-close]");
  if (document.body.matches(".drawer-open")) setDrawer(false);
  else if (close) visit(close.href);
});

document.addEventListener("navigated", () => {
  setDrawer(false);
  const { here } = document.getElementById("main").dataset;
  for (const link of document.querySelectorAll("#places li a")) link.ariaCurrent = link.pathname === here ? "page" : null;
  const signIn = document.querySelector("[data-sign-in]");
  if (signIn) signIn.search = new URLSearchParams({ next: location.pathname });
});
