// Which messages the reader has seen: those that are on screen while someone is at the page.

import { load, save } from "./storage.js";

// A tab that is left open in front all night sees nothing.
const PRESENT_MS = 120_000;
const REPORTED_AT_ONCE = 500;

const reported = new Set();
const unreported = new Set();
let touchedAt = Date.now();

for (const event of ["pointermove", "pointerdown", "keydown", "wheel", "focus"]) {
  addEventListener(event, () => (touchedAt = Date.now()), { passive: true });
}

export function isPresent() {
  return !document.hidden && Date.now() < touchedAt + PRESENT_MS;
}

// Those that the board has not been told of, even if they have left the screen since. An edit can make one unread again.
export function newlySeen(forMe) {
  if (isPresent() && document.body.dataset.viewer) {
    const ids = [...document.querySelectorAll("message-timeline")].flatMap((timeline) => timeline.showing());
    for (const id of ids) if (!reported.has(id) || forMe.includes(id)) unreported.add(id);
  }
  return [...unreported].slice(0, REPORTED_AT_ONCE);
}

export function noteReported(ids) {
  for (const id of ids) {
    reported.add(id);
    unreported.delete(id);
  }
  if (document.body.dataset.viewer) save("read", null);
}

// From where on a person reads, if this is their first visit. An earlier release kept that in the browser.
export function start() {
  const { since, seen } = load("read") ?? {};
  return Number.isInteger(since) ? { since, marks: seen } : { since: Number(document.body.dataset.cursor) };
}
