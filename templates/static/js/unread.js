// Which messages the reader has seen: those that are on screen while someone is at the page.

import { load, save } from "./storage.js";

// A tab that is left open in front all night sees nothing.
const PRESENT_MS = 120_000;

const reported = new Set();
let touchedAt = Date.now();

for (const event of ["pointermove", "pointerdown", "keydown", "wheel", "focus"]) {
  addEventListener(event, () => (touchedAt = Date.now()), { passive: true });
}

export function isPresent() {
  return !document.hidden && Date.now() < touchedAt + PRESENT_MS;
}

// Those that the board has not been told of. An edit can make one of them unread again.
export function newlySeen(forMe) {
  if (!isPresent() || !document.body.dataset.viewer) return [];
  const ids = [...document.querySelectorAll("message-timeline")].flatMap((timeline) => timeline.showing());
  return [...new Set(ids)].filter((id) => !reported.has(id) || forMe.includes(id));
}

export function noteReported(ids) {
  for (const id of ids) reported.add(id);
  if (document.body.dataset.viewer) save("read", null);
}

// From where on a person reads, if this is their first visit. An earlier release kept that in the browser.
export function start() {
  const { since, seen } = load("read") ?? {};
  return Number.isInteger(since) ? { since, marks: seen } : { since: Number(document.body.dataset.cursor) };
}
