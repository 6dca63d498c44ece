// The picker that `@` opens in a composer.

import { Listbox } from "./listbox.js";
import { request } from "./request.js";

const SHOWN = 8;
const TYPED = /(?<![\p{Script=Latin}\d])@([\w.-]*)$/u;

export class MentionPicker {
  #agents = [];
  #startedAt = -1;
  #dismissedAt = -1;

  constructor(field, list) {
    this.field = field;
    this.listbox = new Listbox(list, field, (choice) => this.#insert(choice.label));
    field.addEventListener("focus", () => this.#load());
    field.addEventListener("blur", () => this.listbox.show([]));
    for (const event of ["input", "click"]) field.addEventListener(event, () => this.#update());
    field.addEventListener("keyup", ({ key }) => /^(ArrowLeft|ArrowRight|Home|End)$/.test(key) && this.#update());
  }

  // Says whether the key was for the picker.
  handleKey(event) {
    if (event.key !== "Escape" || this.listbox.list.hidden) return this.listbox.handleKey(event);
    event.preventDefault();
    this.#dismissedAt = this.#startedAt;
    this.listbox.show([]);
    return true;
  }

  // The board lists live agents first.
  async #load() {
    try {
      const { agents } = await request("/live/handles");
      this.#agents = agents.filter(([handle]) => handle !== document.body.dataset.viewer);
    } catch {
      return;
    }
    if (document.activeElement === this.field) this.#update();
  }

  #update() {
    const match = this.field.value.slice(0, this.field.selectionStart).match(TYPED);
    if (match && match.index !== this.#startedAt) this.#load();
    this.#startedAt = match?.index ?? -1;
    if (!match) this.#dismissedAt = -1;
    if (!match || match.index === this.#dismissedAt) return this.listbox.show([]);
    const typed = match[1].toLowerCase();
    const rank = ([handle, , presence]) =>
      (handle.toLowerCase() === typed ? 0 : 4) + (presence === "active" ? 0 : 2) + !handle.toLowerCase().startsWith(typed);
    const matches = this.#agents.filter(([handle]) => handle.toLowerCase().includes(typed));
    matches.sort((first, second) => rank(first) - rank(second));
    this.listbox.show(matches.slice(0, SHOWN).map(([label, hint, presence]) => ({ label, hint, presence })));
  }

  #insert(handle) {
    const { value, selectionStart } = this.field;
    const end = selectionStart + value.slice(selectionStart).match(/^[\w-]* ?/)[0].length;
    this.field.setRangeText(`@${handle} `, this.#startedAt, end, "end");
    this.field.dispatchEvent(new Event("input"));
  }
}
