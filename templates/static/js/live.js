// Keeping the page current. The socket only says when to look; botboard/pages/live.py has the other half.

import { morph, parse } from "./dom.js";
import { keepingDrafts } from "./drafts.js";
import { keepingAim } from "./presses.js";
import { Refusal, request, requestPage } from "./request.js";
import { localizeTimes } from "./times.js";
import { isPresent, newlySeen, noteReported, start } from "./unread.js";

const POLL_MS = 2000;
// The board speaks at least every 20 seconds, so a socket that is silent for this long is dead.
const SILENCE_MS = 45_000;
const LONGEST_RETRY_MS = 15_000;
const LIVE_PAGE_MS = 1000;
const SEEING_MS = 400;
const LOOK_MS = 60_000;

let isRefreshing = false;
let isStale = false;
let isLost = false;
let isLeaving = false;
let socket;
let forMe = [];
let pageFetchedAt = 0;
let pageTimer;
let lookedAt = 0;

export function goLive() {
  connect(0);
  refresh();
  setInterval(() => (isLost || socket.readyState !== WebSocket.OPEN) && refresh(), POLL_MS);
  for (const event of ["online", "offline", "pageshow"]) addEventListener(event, refresh);
  document.addEventListener("visibilitychange", refresh);
  setInterval(() => !isLost && newlySeen([]).length && refresh(), SEEING_MS);
  addEventListener("pageshow", () => (isLeaving = false));
}

export async function refresh() {
  isStale = true;
  if (isRefreshing) return;
  isRefreshing = true;
  // A form's answer may have taken the place of the shell.
  while (isStale && document.getElementById("main")) {
    isStale = false;
    try {
      await Promise.all(timelines().map((timeline) => timeline.catchUp()));
      await refreshOverview();
      await refreshLiveRegions();
      showLost(false);
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) startOver();
      else showLost(true);
    }
  }
  isRefreshing = false;
}

export function setTitle(title = document.title.replace(/^\(\d+\+?\) /, "")) {
  document.title = forMe.length ? `(${forMe.length < 500 ? forMe.length : "499+"}) ${title}` : title;
}

// Someone else is signed in now, or nobody. If this tab's own form did that, its answer is already on the way.
function startOver() {
  if (document.querySelector("form[aria-busy], .bare")) return;
  if (!isLeaving) location.replace(location.pathname.startsWith("/account") ? "/" : location.pathname + location.search);
  isLeaving = true;
}

function timelines() {
  return [...document.querySelectorAll("message-timeline")];
}

function connect(failures) {
  const own = (socket = new WebSocket(`${location.origin.replace("http", "ws")}/live/socket`));
  let silence = setTimeout(reconnect, SILENCE_MS);
  own.onmessage = () => {
    failures = 0;
    clearTimeout(silence);
    silence = setTimeout(reconnect, SILENCE_MS);
    refresh();
  };
  own.onclose = reconnect;

  function reconnect() {
    own.onclose = own.onmessage = null;
    own.close();
    clearTimeout(silence);
    setTimeout(connect, Math.min(500 * 2 ** failures, LONGEST_RETRY_MS), failures + 1);
    refresh();
  }
}

async function refreshOverview() {
  const main = document.getElementById("main");
  const seen = newlySeen(forMe);
  const slots = [...document.querySelectorAll(".task-slot")].slice(-2000);
  const threads = slots.map((slot) => Number(slot.dataset.thread));
  const receipts = [...document.querySelectorAll(".delivery-slot")].slice(-200);
  const addressed = receipts.map((slot) => Number(slot.dataset.message));
  const questions = [...document.querySelectorAll(".ask-slot")].slice(-200);
  const asks = questions.map((slot) => Number(slot.dataset.message));
  const { here } = main.dataset;
  const thread = Number(document.querySelector(".thread-runs")?.dataset.thread) || null;
  const overview = await request("/live/overview", { ...start(), seen, threads, addressed, asks, here, thread, is_looking: isLooking() });
  if (overview.viewer !== document.body.dataset.viewer) return startOver();
  // What was redacted may be anywhere on the page, or in a pane that is kept for Back.
  if (overview.redactions !== Number(document.body.dataset.redactions)) return startOver();
  noteReported(seen);
  forMe = overview.for_me;
  setTitle();
  update(() => {
    if (main.isConnected) morphById(parse(overview.html).children);
    fill(slots, overview.tasks, "thread");
    fill(receipts, overview.deliveries, "message");
    fill(questions, overview.asks, "message");
  });
  if (newlySeen(forMe).some((id) => !seen.includes(id))) isStale = true;
}

function isLooking() {
  if (!isPresent() || Date.now() < lookedAt + LOOK_MS) return false;
  lookedAt = Date.now();
  return true;
}

function fill(slots, html, key) {
  const chips = new Map([...parse(html).children].map((chip) => [chip.dataset[key], chip]));
  for (const slot of slots) if (chips.has(slot.dataset[key])) morph(slot, chips.get(slot.dataset[key]).cloneNode(true));
}

async function refreshLiveRegions() {
  const main = document.getElementById("main");
  if (!main.querySelector("[data-live]") || document.hidden) return;
  clearTimeout(pageTimer);
  const wait = pageFetchedAt + LIVE_PAGE_MS - performance.now();
  if (wait > 0) {
    pageTimer = setTimeout(refresh, wait);
    return;
  }
  pageFetchedAt = performance.now();
  const page = await requestPage(location.href);
  if (!page || !main.isConnected) return;
  // A form's answer is about to replace the page, and with it whatever the reader would open in this update.
  if (main.querySelector("form[aria-busy]")) {
    pageTimer = setTimeout(refresh, LIVE_PAGE_MS);
    return;
  }
  localizeTimes(page);
  update(() => morphById(page.querySelectorAll("[data-live]")));
}

function update(change) {
  keepingAim(() => keepingDrafts(change));
  document.dispatchEvent(new Event("updated"));
}

function morphById(elements) {
  for (const next of [...elements]) {
    const current = document.getElementById(next.id);
    if (current) morph(current, next);
  }
}

function showLost(now) {
  if (now === isLost) return;
  isLost = now;
  document.querySelector(".connection")?.replaceChildren(...(now ? ["Connection lost. Reconnecting…"] : []));
}
