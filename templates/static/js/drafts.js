// What was typed in a form and is not yet on the board. It is kept for this tab, through reloads and live updates.

import { element } from "./dom.js";
import { load, save } from "./storage.js";

const FORMS = 'form[method="post"]';
// Hidden fields that say how the form found its subject, and not which one it is about.
const CIRCUMSTANCES = new Set(["at", "base_revision", "head", "next", "path", "revision", "version", "was"]);
const TEXT = "textarea, input:not([type]), [type=text], [type=number], [type=url]";

const known = new WeakSet();
const keys = new WeakMap();

export function identity(form) {
  const subject = [...form.elements].filter((field) => field.type === "hidden" && !CIRCUMSTANCES.has(field.name));
  return [form.getAttribute("action") ?? location.pathname, ...subject.map((field) => field.value)].join(" ");
}

// The same until the board has answered, so that sending the form again cannot act twice.
export function keyFor(form) {
  if (!keys.has(form)) keys.set(form, crypto.getRandomValues(new Uint32Array(4)).join("-"));
  saveDraft(form);
  return keys.get(form);
}

export function saveDraft(form, { isAnswered = false } = {}) {
  if (isAnswered) keys.delete(form);
  const own = fields(form);
  if (!own.some((field) => field.matches(TEXT)) && !form.querySelector("[data-was]")) return;
  const values = { ...draftOf(form)?.values };
  for (const field of own) delete values[field.name];
  for (const { name } of own.filter(isChanged)) values[name] = own.filter((field) => field.name === name).flatMap(chosen);
  const was = [...form.querySelectorAll("[data-was] input")].map((field) => field.value);
  const isEmpty = !Object.keys(values).length;
  form.toggleAttribute("data-draft", !isEmpty);
  store(form, isEmpty ? null : { values, was, key: keys.get(form) });
}

export function forgetDraft(form) {
  keys.delete(form);
  store(form, null);
  form.removeAttribute("data-draft");
  form.querySelector('[data-keep="draft"]')?.remove();
}

export function restoreDrafts() {
  for (const form of document.querySelectorAll(FORMS)) {
    const draft = !known.has(form) && draftOf(form);
    known.add(form);
    if (draft) restore(form, draft);
  }
}

// Runs a live update. What was typed in a form that it takes away is shown, so that it can be used elsewhere.
export function keepingDrafts(update) {
  const typedIn = [...document.querySelectorAll("form[data-draft]:not([aria-busy])")];
  update();
  restoreDrafts();
  const present = new Set([...document.querySelectorAll("form[data-draft]")].map(identity));
  for (const form of typedIn.filter((own) => !own.isConnected && !present.has(identity(own)))) {
    const text = fields(form).filter((field) => field.matches(TEXT) && isChanged(field)).map((field) => field.value).join("\n\n");
    if (!text) continue;
    const notice = element("div", "card");
    const dismiss = Object.assign(element("button", "button", "Dismiss"), { onclick: () => notice.remove() });
    notice.append(element("p", "", "That changed while you were writing. You had typed:"), element("pre", "as-typed", text), dismiss);
    document.querySelector(".notices").append(notice);
  }
}

function restore(form, { values, was, key }) {
  const own = fields(form).filter((field) => field.name in values);
  if (!own.length) return;
  for (const field of own) {
    const wanted = values[field.name];
    if (field.options) for (const option of field.options) option.selected = wanted.includes(option.value);
    else if (isTick(field)) field.checked = wanted.includes(field.value);
    else field.value = wanted[own.filter(({ name }) => name === field.name).indexOf(field)] ?? "";
    for (let part = field; (part = part.parentElement.closest("details")); ) part.open = true;
  }
  // The draft was begun on those values, so a change since then is a conflict.
  const marks = [...form.querySelectorAll("[data-was] input")];
  const current = marks.map((mark) => mark.value);
  if (marks.length === was.length) marks.forEach((mark, index) => (mark.value = was[index]));
  if (key) keys.set(form, key);
  form.toggleAttribute("data-draft", true);
  const note = element("p", "hint", "This is what you had typed. ");
  note.dataset.keep = "draft";
  note.append(Object.assign(element("button", "link", "Discard it"), { type: "button", onclick: discard }));
  form.append(note);

  function discard() {
    forgetDraft(form);
    form.reset();
    marks.forEach((mark, index) => (mark.value = current[index]));
  }
}

function fields(form) {
  return [...form.elements].filter((field) => field.name && !field.matches("button, [type=hidden], [type=password], [type=file], [data-secret]"));
}

function isTick(field) {
  return field.matches("[type=checkbox], [type=radio]");
}

function isChanged(field) {
  if (isTick(field)) return field.checked !== field.defaultChecked;
  if (!field.options) return field.value !== field.defaultValue;
  const preset = [...field.options].filter((option) => option.defaultSelected);
  if (!preset.length && !field.multiple) return field.selectedIndex > 0;
  return [...field.options].some((option) => option.selected !== option.defaultSelected);
}

function chosen(field) {
  if (field.options) return [...field.selectedOptions].map((option) => option.value);
  return isTick(field) && !field.checked ? [] : [field.value];
}

function draftOf(form) {
  return load(nameOf(form), "sessionStorage");
}

function store(form, draft) {
  save(nameOf(form), draft, "sessionStorage");
}

function nameOf(form) {
  return `form.${document.body.dataset.viewer ?? ""}.${identity(form)}`;
}

document.addEventListener("input", ({ target }) => target.form?.matches(FORMS) && saveDraft(target.form));
document.addEventListener("navigated", restoreDrafts);
restoreDrafts();
