// A list of options that a text field steers with the keyboard.

import { element } from "./dom.js";

export class Listbox {
  #choices = [];
  #index = 0;

  constructor(list, field, onChoose) {
    Object.assign(this, { list, field, onChoose });
    // Keeps the focus in the field.
    list.addEventListener("mousedown", (event) => event.preventDefault());
    list.addEventListener("click", ({ target }) => {
      const index = [...list.children].indexOf(target.closest("li"));
      if (index >= 0) onChoose(this.#choices[index]);
    });
  }

  // Each choice is {label, hint, presence?}. The selection stays on its label, should the list change under it.
  show(choices) {
    const selected = this.#index && this.#choices[this.#index]?.label;
    this.#choices = choices;
    this.list.hidden = !choices.length;
    this.list.replaceChildren(...choices.map((choice, index) => this.#option(choice, index)));
    this.#select(Math.max(0, choices.findIndex((choice) => choice.label === selected)));
  }

  // Says whether the key was for the list.
  handleKey(event) {
    const count = this.#choices.length;
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const isChoosing = ["Enter", "Tab"].includes(event.key) && !event.shiftKey;
    if (!count || event.isComposing || !(step || isChoosing)) return false;
    event.preventDefault();
    if (step) this.#select((this.#index + step + count) % count);
    else this.onChoose(this.#choices[this.#index]);
    return true;
  }

  #option({ label, hint, presence }, index) {
    const option = Object.assign(element("li"), { id: `${this.list.id}-${index}`, role: "option" });
    if (presence) option.append(element("span", `dot ${presence}`));
    option.append(element("bdi", "", label), element("bdi", "hint", hint));
    return option;
  }

  #select(index) {
    this.#index = index;
    for (const [position, option] of [...this.list.children].entries()) option.ariaSelected = position === index;
    if (this.#choices.length) this.field.setAttribute("aria-activedescendant", this.list.children[index].id);
    else this.field.removeAttribute("aria-activedescendant");
  }
}
