// The field that a message is written in, with what still waits to be posted above it.

import { element } from "./dom.js";
import { MentionPicker } from "./mentions.js";
import { outboxFor } from "./outbox.js";

class MessageComposer extends HTMLElement {
  #whileConnected;

  connectedCallback() {
    if (!this.field) this.#setUp();
    this.#whileConnected = new AbortController();
    const { signal } = this.#whileConnected;
    this.outbox.addEventListener("change", () => this.#show(), { signal });
    this.outbox.addEventListener("posted", () => this.parentElement.querySelector("message-timeline").follow(), { signal });
    this.#show();
  }

  disconnectedCallback() {
    this.#whileConnected.abort();
  }

  #setUp() {
    this.outbox = outboxFor(this.dataset);
    this.field = this.querySelector("textarea");
    if (this.field.value) this.outbox.type(this.field.value);
    const picker = new MentionPicker(this.field, this.querySelector(".options"));
    this.field.addEventListener("input", () => this.outbox.type(this.field.value));
    this.field.addEventListener("keydown", (event) => {
      // Safari reports the Enter that ends a composition only by this key code.
      const isComposing = event.isComposing || event.keyCode === 229;
      if (isComposing || picker.handleKey(event) || event.key !== "Enter" || event.shiftKey) return;
      event.preventDefault();
      this.outbox.send();
    });
    this.querySelector(".send").addEventListener("click", () => {
      this.outbox.send();
      this.field.focus();
    });
  }

  #show() {
    const { text, waiting } = this.outbox.state;
    if (this.field.value !== text) this.field.value = text;
    this.field.style.height = "auto";
    if (text && this.field.scrollHeight) this.field.style.height = `${this.field.scrollHeight}px`;
    for (const name of ["problem", "caution"]) {
      const line = this.querySelector(`.${name}`);
      if (line.textContent !== this.outbox[name]) line.textContent = this.outbox[name];
    }
    this.querySelector(".waiting").replaceChildren(...waiting.map((message) => this.#row(message)));
  }

  #row(message) {
    const row = element("li");
    row.append(element("b", "", this.outbox.isSending ? "Sending" : "Not posted yet"), element("bdi", "", message.body));
    if (!this.outbox.isSending) {
      row.append(Object.assign(element("button", "", "Edit"), { onclick: () => this.outbox.takeBack(message) }));
    }
    return row;
  }
}

customElements.define("message-composer", MessageComposer);
