// Choosing tasks by their titles. The form's own field keeps their ids, so drafts and refusals work as for any other.

import { element } from "./dom.js";
import { Listbox } from "./listbox.js";
import { request } from "./request.js";

const titles = new Map();

customElements.define("task-picker", class extends HTMLElement {
  #asked = 0;

  connectedCallback() {
    if (!this.field) this.#build();
    // After a draft has been put back.
    setTimeout(() => this.#showChosen());
  }

  #build() {
    const [field, search] = ([this.field, this.search] = this.querySelectorAll("input"));
    const list = Object.assign(element("ul", "options"), { id: `${search.id}-options`, role: "listbox", ariaLabel: "Matching tasks", hidden: true });
    Object.assign(search, { role: "combobox", ariaExpanded: "false" });
    search.setAttribute("aria-controls", list.id);
    field.hidden = true;
    search.before((this.chosen = element("ul", "chosen")));
    search.after(list);
    const listbox = (this.listbox = new Listbox(list, search, ({ id }) => {
      search.value = "";
      this.#choose("one" in this.dataset ? [id] : [...this.#ids(), id]);
    }));
    for (const event of ["input", "click"]) search.addEventListener(event, () => this.#find());
    search.addEventListener("blur", () => this.#offer([]));
    // Closing the list would move a button from under the pointer, and the click would miss it.
    field.form.addEventListener("mousedown", (event) => document.activeElement === search && event.target.closest(".button") && event.preventDefault());
    search.addEventListener("keydown", (event) => {
      if (listbox.handleKey(event)) return;
      if (event.key === "Escape") this.#offer([]);
      else if (event.key === "ArrowDown") this.#find();
      // It would send the form while a task is still being looked for.
      else if (event.key === "Enter") event.preventDefault();
    });
    field.form.addEventListener("reset", () => setTimeout(() => this.#showChosen()));
  }

  #ids() {
    return this.field.value.split(/[\s,]+/).filter(Boolean);
  }

  async #find() {
    const mine = ++this.#asked;
    const tasks = await lookUp({ q: this.search.value });
    if (mine !== this.#asked) return;
    const others = tasks.filter(({ id }) => id !== this.dataset.own && !this.#ids().includes(id));
    this.#offer(others);
    this.classList.toggle("no-match", !others.length);
  }

  #offer(tasks) {
    this.#asked += 1;
    this.classList.remove("no-match");
    this.listbox.show(tasks);
    this.search.ariaExpanded = tasks.length > 0;
    this.listbox.list.scrollIntoView({ block: "nearest" });
  }

  #choose(ids) {
    this.field.value = ids.sort().join(", ");
    this.field.dispatchEvent(new Event("input", { bubbles: true }));
    this.#offer([]);
    this.#showChosen();
  }

  async #showChosen() {
    const unknown = this.#ids().filter((id) => !titles.has(id));
    // A few at a time, as an address has a limit.
    for (let at = 0; at < unknown.length; at += 25) await lookUp({ ids: unknown.slice(at, at + 25) });
    this.chosen.replaceChildren(...this.#ids().map((id) => {
      const title = titles.get(id) ?? id;
      const onclick = () => this.#choose(this.#ids().filter((other) => other !== id));
      const item = element("li");
      item.append(element("bdi", "", title), Object.assign(element("button", "icon-button", "×"), { type: "button", ariaLabel: `Remove ${title}`, onclick }));
      return item;
    }));
  }
});

async function lookUp(query) {
  const { tasks } = await request(`/live/tasks?${new URLSearchParams(query)}`).catch(() => ({ tasks: [] }));
  for (const { id, label } of tasks) titles.set(id, label);
  return tasks;
}
