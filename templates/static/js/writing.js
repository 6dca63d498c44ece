// What the composer's field and the editor's have in common.

import { MentionPicker } from "./mentions.js";

export function onEnter(field, people, handler) {
  const picker = new MentionPicker(field, people);
  field.addEventListener("keydown", (event) => {
    // Safari reports the Enter that ends a composition only by this key code.
    const isComposing = event.isComposing || event.keyCode === 229;
    if (isComposing || picker.handleKey(event) || event.key !== "Enter" || event.shiftKey) return;
    event.preventDefault();
    handler();
  });
}

export function fitHeight(field) {
  field.style.height = "auto";
  if (field.value && field.scrollHeight) field.style.height = `${field.scrollHeight + field.offsetHeight - field.clientHeight}px`;
}
