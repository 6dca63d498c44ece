// Editing one's own message where it stands. What is typed is kept for this tab, with the wording that it began from.

import { button, element, onAction } from "./dom.js";
import { refresh } from "./live.js";
import { cautions, inWords } from "./outbox.js";
import { Refusal, request } from "./request.js";
import { load, save } from "./storage.js";
import { fitHeight, onEnter } from "./writing.js";

const nameOf = (id) => `edit.${document.body.dataset.viewer}.${id}`;
const draftOf = (id) => load(nameOf(id), "sessionStorage");

export async function openEditor(message) {
  if (!message || message.querySelector(".editor textarea")) return;
  const id = message.dataset.key;
  try {
    const body = draftOf(id) ? "" : await bodyOf(id);
    show(message, draftOf(id) ?? { text: body, was: body }).focus();
  } catch {
    note(message, "problem", "It cannot be edited now, since the board did not answer.");
  }
}

export function restoreEditors(timeline) {
  for (const opener of timeline.querySelectorAll('[data-action="edit"]')) {
    const message = opener.closest(".message");
    const draft = !message.querySelector(".editor") && draftOf(message.dataset.key);
    // A root is on the page twice while its thread is open.
    if (draft && !document.querySelector(`.message[data-key="${message.dataset.key}"] .editor textarea`)) show(message, draft);
  }
}

async function bodyOf(id) {
  return (await request(`/api/messages/${id}`)).message.body;
}

function show(message, draft) {
  const id = message.dataset.key;
  const editor = attach(message);
  const field = Object.assign(element("textarea"), { value: draft.text, dir: "auto", ariaLabel: `Edit #${id}` });
  const people = Object.assign(element("ul", "options"), { id: `people-${id}`, role: "listbox", ariaLabel: "Agents to mention", hidden: true });
  const problem = Object.assign(element("p", "problem"), { role: "alert" });
  const saving = button("Save", submit, "button primary");
  const keep = (own) => save(nameOf(id), own, "sessionStorage");
  editor.append(field, people, problem, saving, button("Cancel", close, "button"));
  fitHeight(field);
  onEnter(field, people, submit);
  field.oninput = () => {
    keep(Object.assign(draft, { text: field.value }));
    fitHeight(field);
  };
  field.addEventListener("keydown", (event) => {
    if (event.key !== "Escape" || event.defaultPrevented || event.isComposing) return;
    // It must close neither the thread, nor an editor that has something to lose.
    event.preventDefault();
    if (field.value === draft.was) close();
  });
  return field;

  function close() {
    keep(null);
    editor.remove();
    message.querySelector('[data-action="edit"]')?.focus();
  }

  async function submit() {
    if (field.readOnly) return;
    field.readOnly = true;
    try {
      const reply = await request(`/api/messages/${id}`, { body: field.value.toWellFormed(), old_body: draft.was }, {}, { method: "PATCH" });
      close();
      if (cautions(reply)) note(message, "caution", cautions(reply));
      refresh();
    } catch (error) {
      problem.textContent = `Not saved: ${error instanceof Refusal ? inWords(error) : "the board did not answer. Save it again."}`;
      const now = error.status === 409 ? await bodyOf(id).catch(() => draft.was) : draft.was;
      if (now !== draft.was) {
        problem.replaceChildren("It was edited elsewhere since you began, and now reads:", element("q", "", now));
        saving.textContent = "Replace it with mine";
        keep(Object.assign(draft, { was: now }));
      }
    }
    field.readOnly = false;
  }
}

function note(message, kind, text) {
  attach(message).append(Object.assign(element("p", kind, text), { role: "status" }));
}

function attach(message) {
  const editor = element("div", "editor");
  editor.dataset.keep = "editor";
  message.querySelector(".editor")?.remove();
  message.querySelector(".byline").after(editor);
  return editor;
}

onAction("edit", (opener) => openEditor(opener.closest(".message")));
// With no pointer to hover, a message's buttons are behind this one.
onAction("message-actions", (opener) => (opener.ariaExpanded = opener.ariaExpanded !== "true"));
