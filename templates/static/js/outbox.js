// What was typed for one channel or thread and is not yet on the board. It is all in storage, so that it outlives a
// reload and is the same in every tab. Each message keeps the key that it was first sent under, so that sending it
// again cannot post it twice.

import { Refusal, request } from "./request.js";
import { load, onChangeElsewhere, save } from "./storage.js";

const outboxes = new Map();

export function outboxFor({ channel, thread }) {
  const name = `draft.${document.body.dataset.viewer}.${thread ? `t/${thread}` : `c/${channel}`}`;
  if (!outboxes.has(name)) outboxes.set(name, new Outbox(name, thread ? { reply_to: Number(thread) } : { channel }));
  return outboxes.get(name);
}

class Outbox extends EventTarget {
  isSending = false;
  problem = "";
  caution = "";

  constructor(name, place) {
    super();
    Object.assign(this, { name, place });
    onChangeElsewhere(name, () => this.dispatchEvent(new Event("change")));
  }

  // `text` is in the field, `waiting` was sent off with Enter, and `taken` was taken back from there into the field.
  get state() {
    return { text: "", waiting: [], taken: null, ...load(this.name) };
  }

  type(text) {
    this.#update({ text });
  }

  async send() {
    const { text, waiting, taken } = this.state;
    const body = text.trim().toWellFormed();
    const key = taken?.body === body ? taken.key : crypto.getRandomValues(new Uint32Array(4)).join("-");
    const wasSending = this.isSending;
    Object.assign(this, { isSending: true, problem: "", caution: "" });
    this.#update({ text: "", taken: null, waiting: body ? [...waiting, { key, body }] : waiting });
    if (wasSending) return;
    try {
      for (let message; (message = this.state.waiting[0]); ) {
        const reply = await request("/api/messages", { ...this.place, body: message.body }, { "Idempotency-Key": message.key });
        this.caution = reply.unavailable?.map(({ text }) => text).join(" ") ?? this.caution;
        this.#update({ waiting: this.#without(message) });
        this.dispatchEvent(new Event("posted"));
      }
    } catch (error) {
      this.problem =
        error instanceof Refusal
          ? `Not sent: ${error.message.replaceAll("`", "")}`
          : "Not confirmed: the board did not answer. Press Enter to send it again; it will not be posted twice.";
      if (this.state.waiting.length === 1 && !this.state.text) this.takeBack(this.state.waiting[0]);
    }
    this.isSending = false;
    this.#update({});
  }

  takeBack(message) {
    this.#update({ text: `${message.body}\n${this.state.text}`.trim(), taken: message, waiting: this.#without(message) });
  }

  #without({ key }) {
    return this.state.waiting.filter((other) => other.key !== key);
  }

  #update(changes) {
    const state = { ...this.state, ...changes };
    save(this.name, state.text || state.waiting.length ? state : null);
    this.dispatchEvent(new Event("change"));
  }
}
