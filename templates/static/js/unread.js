// How far this browser has read: a cursor for each channel that it opened, and one for all the others.

import { load, save } from "./storage.js";

export function cursors() {
  const saved = load("read");
  if (Number.isInteger(saved?.since) && saved.seen) return saved;
  return markAllRead(Number(document.body.dataset.cursor));
}

export function readThrough(channel) {
  const { since, seen } = cursors();
  return Object.hasOwn(seen, channel) ? seen[channel] : since;
}

// Says whether that was news.
export function markRead(channel, through) {
  if (through <= readThrough(channel)) return false;
  const { since, seen } = cursors();
  save("read", { since, seen: { ...seen, [channel]: through } });
  return true;
}

export function markAllRead(through) {
  const fresh = { since: through, seen: {} };
  save("read", fresh);
  return fresh;
}

// Cursors beyond the newest message are from another board that had this address.
export function forgetBeyond(newest, { since, seen }) {
  if (Math.max(since, ...Object.values(seen)) > newest) markAllRead(newest);
}
