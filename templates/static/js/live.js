// Keeping the page current while it is shown. The socket only says when to look; botboard/pages/nudges.py is its other end.

import { morph, parse } from "./dom.js";
import { keepingDrafts } from "./drafts.js";
import { keepingAim } from "./presses.js";
import { Refusal, request, requestPage } from "./request.js";
import { localizeTimes } from "./times.js";
import { isPresent, newlySeen, noteReported, start } from "./unread.js";

const POLL_MS = 2000;
// A tab with no socket is in no round, so it rests this many times as long as its last look took.
const POLL_REST = 20;
const LONGEST_POLL_MS = 10_000;
// The board speaks at least every 30 seconds, so a socket that is silent for this long is dead.
const SILENCE_MS = 45_000;
const LONGEST_RETRY_MS = 15_000;
const LIVE_PAGE_MS = 1000;
const SEEING_MS = 400;
const LOOK_MS = 60_000;
// In place of a count of changes: no answer that another tab got will do.
const NOW = Infinity;

// A hidden tab asks the board nothing, so the count in its title comes from one that is shown.
const otherTabs = new BroadcastChannel("for me");

let isLost = false;
let isLeaving = false;
let socket;
let socketTimer;
let forMe = [];
let pageFetchedAt = 0;
let pageTimer;
let lookedAt = 0;
// The most of the board's changes that the page may have had.
let shownAsOf = 0;
let isRoundComing = false;
let isAsking = false;
// The count as of which the live regions are to be fetched, if they are.
let pageIsDue = null;

const catchUp = oneAtATime((asOf) => Promise.all(timelines().map((timeline) => timeline.catchUp(headersFor(asOf)))));
const look = oneAtATime(async (asOf) => {
  isAsking = true;
  await refreshOverview(asOf).finally(() => (isAsking = false));
  await refreshLiveRegions();
  showLost(false);
});

export function goLive() {
  followVisibility();
  setTimeout(poll, POLL_MS);
  for (const event of ["online", "offline", "pageshow"]) addEventListener(event, refresh);
  document.addEventListener("visibilitychange", followVisibility);
  document.addEventListener("navigated", sendInterests);
  otherTabs.onmessage = ({ data }) => document.hidden && data.viewer === document.body.dataset.viewer && showForMe(data.ids);
  // The round that new messages bring about takes along what was seen.
  setInterval(() => !isLost && newlySeen([]).length && !isRoundComing && !isAsking && look(NOW), SEEING_MS);
  addEventListener("pageshow", () => (isLeaving = false));
}

export async function refresh() {
  pageIsDue = NOW;
  if (await catchUp(NOW)) await look(NOW);
}

// Calls that come while it runs are met by one more run. Each is told whether the board answered.
function oneAtATime(work) {
  let running = Promise.resolve();
  let next = null;
  async function run() {
    const { asOf } = next;
    next = null;
    // A form's answer may have taken the place of the shell.
    if (document.hidden || !document.getElementById("main")) return false;
    try {
      await work(asOf);
      return true;
    } catch (error) {
      if (error instanceof Refusal && error.status === 401) startOver();
      else showLost(true);
      return false;
    }
  }
  return (asOf) => {
    if (!next) running = running.then(run);
    next = { asOf: Math.max(asOf, next?.asOf ?? 0) };
    return running;
  };
}

// An answer that tabs share must be no older than what this one shows already.
function headersFor(asOf) {
  if (asOf !== NOW) shownAsOf = Math.max(asOf, shownAsOf);
  return { "Live-Update": asOf === NOW ? "now" : shownAsOf };
}

async function poll() {
  const began = performance.now();
  if (isLost || socket?.readyState !== WebSocket.OPEN) await refresh();
  setTimeout(poll, Math.min(Math.max(POLL_MS, POLL_REST * (performance.now() - began)), isLost ? POLL_MS : LONGEST_POLL_MS));
}

function followVisibility() {
  hangUp();
  if (!document.hidden) {
    connect(0);
  } else if (newlySeen([]).length) {
    // The tab may be closing.
    const seen = newlySeen([]);
    request("/live/overview", { ...start(), seen }, {}, { keepalive: true }).then(() => noteReported(seen), () => {});
  }
}

export function setTitle(title = document.title.replace(/^\(\d+\+?\) /, "")) {
  document.title = forMe.length ? `(${forMe.length < 500 ? forMe.length : "499+"}) ${title}` : title;
}

function showForMe(ids) {
  forMe = ids;
  setTitle();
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
  socket = new WebSocket(`${location.origin.replace("http", "ws")}/live/socket`);
  socketTimer = setTimeout(reconnect, SILENCE_MS);
  socket.onopen = sendInterests;
  socket.onmessage = ({ data }) => {
    failures = 0;
    clearTimeout(socketTimer);
    socketTimer = setTimeout(reconnect, SILENCE_MS);
    hear(...data.split(" "));
  };
  socket.onclose = reconnect;

  function reconnect() {
    hangUp();
    socketTimer = setTimeout(connect, Math.min(500 * 2 ** failures, LONGEST_RETRY_MS), failures + 1);
    refresh();
  }
}

function hangUp() {
  clearTimeout(socketTimer);
  // The board may count anew by the time that it is back.
  shownAsOf = 0;
  isRoundComing = false;
  if (!socket) return;
  socket.onclose = socket.onmessage = null;
  // Closing one that is still opening is an error in the console.
  if (socket.readyState === WebSocket.CONNECTING) socket.onopen = ({ target }) => target.close();
  else socket.close();
  socket = null;
}

function sendInterests() {
  if (socket?.readyState !== WebSocket.OPEN) return;
  const subjects = timelines().map(({ dataset }) => dataset);
  const channels = subjects.filter(({ thread }) => !thread).map(({ channel }) => channel);
  const threads = subjects.filter(({ thread }) => thread).map(({ thread }) => Number(thread));
  socket.send(JSON.stringify({ channels, threads, shows_runs: followed().includes("runs") }));
}

function followed() {
  return ["time", ...(document.getElementById("main")?.dataset.follows.split(" ") ?? [])];
}

function hear(word, count, ...kinds) {
  if (count === undefined) refresh();
  else if (word === "messages") takeMessages(Number(count), kinds.includes("round"));
  else takeRound(Number(count), kinds);
}

async function takeMessages(asOf, isComing) {
  isRoundComing = isComing;
  const before = timelines().map(({ list }) => list.lastElementChild);
  if (!(await catchUp(asOf))) return setTimeout(refresh, POLL_MS);
  // Their chips and receipts come with the next round, unless that has overtaken them.
  if (!isRoundComing && timelines().some(({ list }) => !before.includes(list.lastElementChild))) look(asOf);
}

async function takeRound(asOf, kinds) {
  isRoundComing = false;
  if (followed().some((kind) => kinds.includes(kind))) pageIsDue = Math.max(pageIsDue, asOf);
  if (kinds.includes("edits") || kinds.includes("time")) await catchUp(asOf);
  look(asOf);
}

async function refreshOverview(asOf) {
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
  const glance = { ...start(), seen, threads, addressed, asks, here, thread, is_looking: isLooking() };
  const overview = await request("/live/overview", glance, headersFor(asOf));
  if (overview.viewer !== document.body.dataset.viewer) return startOver();
  // What was redacted may be anywhere on the page, or in a pane that is kept for Back.
  if (overview.redactions !== Number(document.body.dataset.redactions)) return startOver();
  if (asOf === NOW) shownAsOf = overview.changes;
  noteReported(seen);
  showForMe(overview.for_me);
  otherTabs.postMessage({ viewer: overview.viewer, ids: forMe });
  update(() => {
    if (main.isConnected) morphById(parse(overview.html).children);
    fill(slots, overview.tasks, "thread");
    fill(receipts, overview.deliveries, "message");
    fill(questions, overview.asks, "message");
  });
  if (newlySeen(forMe.filter((id) => !seen.includes(id))).some((id) => forMe.includes(id))) look(asOf);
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
  if (!main.querySelector("[data-live]") || pageIsDue === null || document.hidden) return;
  const wait = pageFetchedAt + LIVE_PAGE_MS - performance.now();
  if (wait > 0) return lookLater(wait);
  const asOf = pageIsDue;
  pageIsDue = null;
  pageFetchedAt = performance.now();
  const page = await requestPage(location.href, headersFor(asOf));
  if (!page || !main.isConnected) return;
  if (asOf === NOW) shownAsOf = Math.max(shownAsOf, Number(page.body.dataset.changes ?? 0));
  // A form's answer is about to replace the page, and with it whatever the reader would open in this update.
  if (main.querySelector("form[aria-busy]")) {
    pageIsDue = NOW;
    return lookLater(LIVE_PAGE_MS);
  }
  localizeTimes(page);
  update(() => morphById(page.querySelectorAll("[data-live]")));
}

function lookLater(milliseconds) {
  clearTimeout(pageTimer);
  pageTimer = setTimeout(() => pageIsDue !== null && look(pageIsDue), milliseconds);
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
