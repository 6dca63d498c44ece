// Writing a message. A draft is kept until the board has acknowledged it, and with it the key that it was sent
// under, so that sending it again after a failure or a reload cannot post it twice.

import { MentionPicker } from "./mentions.js";
import { Refusal, request } from "./request.js";
import { load, save } from "./storage.js";

class MessageComposer extends HTMLElement {
  #attempt = null;
  #queued = [];

  connectedCallback() {
    const { channel, thread } = this.dataset;
    this.place = thread ? { reply_to: Number(thread) } : { channel };
    this.draftName = `draft.${document.body.dataset.viewer}.${thread ? `t/${thread}` : `c/${channel}`}`;
    this.field = this.querySelector("textarea");
    this.problem = this.querySelector(".problem");
    const picker = new MentionPicker(this.field, this.querySelector(".options"));

    const draft = load(this.draftName);
    this.field.value = draft?.text ?? this.field.value;
    this.#attempt = draft?.attempt ?? null;
    this.#fit();

    this.field.addEventListener("input", () => this.#keep());
    this.field.addEventListener("keydown", (event) => {
      // Safari reports the Enter that ends a composition only by this key code.
      const isComposing = event.isComposing || event.keyCode === 229;
      if (isComposing || picker.handleKey(event) || event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      this.#send();
    });
    this.querySelector(".send").addEventListener("click", () => {
      this.#send();
      this.field.focus();
    });
  }

  // The text stays in the field until it is acknowledged, so a quick typist's next messages line up behind it.
  async #send() {
    this.#queued.push(this.field.value);
    if (this.#queued.length > 1) return;
    this.ariaBusy = "true";
    try {
      while (this.#queued.length) {
        const text = this.#queued[0];
        if (text.trim()) await this.#post(text);
        const without = (typed) => (typed.startsWith(text) ? typed.slice(text.length) : typed);
        this.#queued = this.#queued.slice(1).map(without);
        this.#remove(text, without);
      }
    } catch (error) {
      this.#queued = [];
      this.problem.textContent =
        error instanceof Refusal
          ? `Not sent: ${error.message.replaceAll("`", "")}`
          : "Not confirmed: the board did not answer. Send it again; it will not be posted twice.";
    }
    this.ariaBusy = "false";
  }

  async #post(text) {
    const body = text.trim().toWellFormed();
    if (this.#attempt?.body !== body) this.#attempt = { body, key: crypto.getRandomValues(new Uint32Array(4)).join("-") };
    this.#keep();
    await request("/api/messages", { ...this.place, body }, { "Idempotency-Key": this.#attempt.key });
    this.#attempt = null;
    this.problem.textContent = "";
    this.parentElement?.querySelector("message-timeline").follow();
  }

  #remove(text, without) {
    // The reader may have left and come back, and then another composer holds this draft.
    const twin = [...document.querySelectorAll("message-composer")].find((other) => other.draftName === this.draftName);
    const holder = twin ?? this;
    if (!twin) this.field.value = load(this.draftName)?.text ?? text;
    holder.field.value = without(holder.field.value);
    holder.#attempt = null;
    holder.#keep();
  }

  #keep() {
    save(this.draftName, this.field.value ? { text: this.field.value, attempt: this.#attempt } : null);
    this.#fit();
  }

  #fit() {
    this.field.style.height = "auto";
    if (this.field.value && this.field.scrollHeight) this.field.style.height = `${this.field.scrollHeight}px`;
  }
}

customElements.define("message-composer", MessageComposer);
