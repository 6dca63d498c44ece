// Following a run on its turn's page. The board holds each request until there is something new.

import { morph, parse } from "./dom.js";
import { request } from "./request.js";

const RETRY_MS = 1000;
const NEAR_THE_END_PX = 80;

class RunEvents extends HTMLElement {
  async connectedCallback() {
    this.querySelector(".later")?.remove();
    this.pair([...this.querySelectorAll(".tool_result")]);
    while (this.isConnected && !("whole" in this.dataset)) {
      try {
        // A browser has six connections to a host, which hidden tabs must not use up.
        if (document.hidden) await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
        else this.add(await request(`/live/turns/${this.dataset.turn}?cursor=${this.dataset.cursor}`));
      } catch {
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
      }
    }
  }

  add({ html, cursor, is_whole }) {
    if (!this.isConnected) return;
    const sheet = this.closest(".sheet");
    const isAtTheEnd = sheet.scrollTop > 0 && sheet.scrollHeight - sheet.scrollTop - sheet.clientHeight < NEAR_THE_END_PX;
    const [events, spending] = parse(html).children;
    const results = [...events.querySelectorAll(".tool_result")];
    this.querySelector(".run").append(...events.children);
    this.pair(results);
    morph(document.getElementById("spending"), spending);
    this.dataset.cursor = cursor;
    this.toggleAttribute("data-whole", is_whole);
    if (isAtTheEnd) sheet.scrollTop = sheet.scrollHeight;
  }

  // Calls that run side by side end in any order.
  pair(results) {
    const calls = new Map([...this.querySelectorAll(".tool_call")].map((call) => [call.dataset.call, call]));
    for (const result of results) {
      const call = result.dataset.call && calls.get(result.dataset.call);
      if (call && call.compareDocumentPosition(result) & Node.DOCUMENT_POSITION_FOLLOWING) call.after(result);
    }
  }
}

customElements.define("run-events", RunEvents);
