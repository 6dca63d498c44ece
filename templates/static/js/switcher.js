// Ctrl+K, and Alt+Up and Alt+Down through the rail.

import { onAction } from "./dom.js";
import { Listbox } from "./listbox.js";
import { visit } from "./navigation.js";
import { request } from "./request.js";

const SHOWN = 10;

const dialog = document.querySelector(".switcher");
const field = dialog.querySelector("input");
const listbox = new Listbox(dialog.querySelector(".options"), field, ({ href }) => {
  dialog.close();
  visit(href);
});
let places = [];

function railLinks() {
  return [...document.querySelectorAll("#places li a")];
}

async function open() {
  places = railLinks().map((link) => {
    const unread = link.querySelector(".badge")?.textContent;
    return { href: link.getAttribute("href"), label: link.title, hint: unread ? `${unread} unread` : "" };
  });
  places.sort((first, second) => !first.hint - !second.hint);
  places.push(...[...dialog.querySelectorAll("datalist option")].map(({ value, text }) => ({ href: value, label: text })));
  field.value = "";
  listbox.show([]);
  update();
  dialog.showModal();
  try {
    // The rail has only the busiest.
    const [{ channels }, { conversations }] = await Promise.all([request("/api/channels"), request("/api/conversations?all=1")]);
    const known = new Set(places.map((place) => place.href));
    const all = [...channels, ...conversations].map((row) => ({ href: `/c/${row.slug}`, label: row.participants?.join(", ") ?? row.slug }));
    places.push(...all.filter((place) => !known.has(place.href)));
    update();
  } catch {
    // The rail's places will do.
  }
}

function update() {
  const typed = field.value.trim().replace(/^[#@]/, "").toLowerCase();
  const rank = ({ label }) => (label.toLowerCase() !== typed) + !label.toLowerCase().startsWith(typed);
  const matches = places.filter(({ label }) => label.toLowerCase().includes(typed)).sort((a, b) => rank(a) - rank(b));
  const search = { href: `/search?${new URLSearchParams({ q: field.value })}`, label: `Search for “${field.value}”` };
  listbox.show([...matches.slice(0, SHOWN), ...(typed ? [search] : [])]);
}

function step(by) {
  const links = railLinks().filter((link) => link.pathname.startsWith("/c/"));
  const position = links.findIndex((link) => link.pathname === document.getElementById("main").dataset.here);
  visit(links.at(position < 0 ? 0 : (position + by) % links.length).href);
}

onAction("switcher", open);
field.addEventListener("input", update);
field.addEventListener("keydown", (event) => listbox.handleKey(event));
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
document.addEventListener("keydown", (event) => {
  if ((event.ctrlKey || event.metaKey) && event.key === "k") {
    event.preventDefault();
    if (dialog.open) dialog.close();
    else open();
  } else if (event.altKey && ["ArrowUp", "ArrowDown"].includes(event.key) && !event.target.value) {
    event.preventDefault();
    step(event.key === "ArrowUp" ? -1 : 1);
  }
});
if (/Mac/.test(navigator.platform)) document.querySelector('[data-action="switcher"] kbd').textContent = "⌘K";
