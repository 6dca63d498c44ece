// Messages that were sent off and are not yet on the board. Each is in storage by itself, with its place and its
// idempotency key, so any tab can post it, at any time and any number of times, and it lands once, where it was typed.

import { fileNamed, forgetFiles } from "./files.js";
import { Refusal, request } from "./request.js";
import { load, names, save } from "./storage.js";

const RETRY_MS = 2000;
// The board keeps a key for seven days.
const STALE_MS = 6 * 24 * 3600_000;
const SLOWEST_BYTES_PER_MS = 10;
const { viewer } = document.body.dataset;
const PREFIX = `outbox.${viewer}.`;

// "change", and "posted" with the message's key and the board's reply.
export const outbox = Object.assign(new EventTarget(), { trouble: "" });
let isSending = false;
let timer;

export function newKey() {
  return crypto.getRandomValues(new Uint32Array(4)).join("-");
}

// Oldest first. One that has a `problem` was refused, and waits for its author.
export function waiting() {
  return names(PREFIX).map((name) => load(name)).filter(Boolean).sort((first, second) => first.at - second.at);
}

// `place` is "c/SLUG" or "t/ID", as in an address.
export function enqueue({ place, key, body, files = [] }) {
  const at = Math.max(Date.now(), (waiting().at(-1)?.at ?? 0) + 1);
  store(key, { place, key, body, files, at });
}

export function remove({ key }) {
  store(key, null);
}

export function hold(message) {
  store(message.key, { ...message, problem: "Taken back. If the board got it before it went away, it is posted all the same." });
  flush();
}

export async function flush() {
  if (isSending) return;
  isSending = true;
  clearTimeout(timer);
  try {
    for (let message; (message = waiting().find(({ problem }) => !problem)); ) await send(message);
    outbox.trouble = "";
  } catch (error) {
    // What follows a semicolon tells a program to send it again, which a person must not do.
    const cause = error instanceof Refusal ? inWords(error).replace(/;.*again.*/, ".") : "the board did not answer.";
    outbox.trouble = `Not confirmed: ${cause} It is kept, and goes by itself, once.`;
    timer = setTimeout(flush, RETRY_MS);
  }
  isSending = false;
  outbox.dispatchEvent(new Event("change"));
}

export function inWords({ message, code }) {
  if (code === "idempotency_key_reused") return "an earlier wording of it was posted after all. Send it again to post this one too.";
  return message.replaceAll("`body`", "the text").replaceAll("`attachments`", "it").replaceAll("`", "");
}

export function cautions(reply) {
  const texts = [...(reply.unknown_mentions ?? []), ...(reply.unavailable ?? [])].map(({ text }) => text);
  const local = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  return texts.join(" ").replace(/\d{4}-\d\d-\d\dT[\d:]{8}\+00:00/g, local);
}

async function send(message) {
  const { place, key, body, files, at } = message;
  try {
    if (Date.now() > at + STALE_MS) throw refusal("it has waited for days. See whether it is still needed.");
    const attachments = [];
    for (const file of files) attachments.push(await upload(file));
    const where = place.startsWith("t/") ? { reply_to: Number(place.slice(2)) } : { channel: place.slice(2) };
    const reply = await request("/api/messages", { ...where, body, attachments, keep_indent: /^\s/.test(body) }, headers(key));
    outbox.trouble = "";
    remove(message);
    forgetFiles(files);
    outbox.dispatchEvent(new CustomEvent("posted", { detail: { key, reply } }));
  } catch (error) {
    if (!(error instanceof Refusal && error.status < 500) || [401, 408, 429].includes(error.status)) throw error;
    // Another tab may have posted it, or taken it back, in the meantime.
    if (load(PREFIX + key)) store(key, { ...message, problem: `Not sent: ${inWords(error)}`, code: error.code });
  }
}

async function upload({ key, name }) {
  const body = await fileNamed(key);
  if (!body) throw refusal(`this browser no longer has ${name}; attach it again.`);
  const options = { method: "POST", body, signal: AbortSignal.timeout(15_000 + Math.ceil(body.size / SLOWEST_BYTES_PER_MS)) };
  return (await request(`/api/attachments?${new URLSearchParams({ name })}`, null, headers(key), options)).attachment.id;
}

// If someone else has signed in since, the board refuses it, and does not post it in their name.
function headers(key) {
  return { "Idempotency-Key": key, "X-Agentboard-Agent": viewer };
}

function refusal(error) {
  return new Refusal({ error, status: 400 });
}

function store(key, message) {
  save(PREFIX + key, message);
  outbox.dispatchEvent(new Event("change"));
}

addEventListener("storage", ({ key }) => {
  outbox.dispatchEvent(new Event("change"));
  // For if the tab that sent it off is closed.
  if (!key?.includes(PREFIX)) return;
  clearTimeout(timer);
  timer = setTimeout(flush, RETRY_MS);
});
addEventListener("online", flush);
setTimeout(flush);
