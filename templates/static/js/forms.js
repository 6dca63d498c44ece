// Sending every form that changes something: once, and without leaving the page until the board has taken it.

import { element, morph } from "./dom.js";
import { forgetDraft, keyFor, saveDraft } from "./drafts.js";
import { doubleClickIsOver, holdUnderPointer } from "./presses.js";
import { localizeTimes } from "./times.js";

const TIMEOUT_MS = 60_000;
const UNCONFIRMED = "Not confirmed: the board did not answer. Nothing that you typed is lost. Try again; it will not be done twice.";

// How an answer reaches the screen. The shell puts its own ways here.
export const screen = {
  async go(address) {
    await doubleClickIsOver();
    await leave(address);
  },
  show: showBare,
};

// Loads a whole page, or this one again. Until it is there the form stays busy, so no live update reloads this one over it.
export function leave(address) {
  if (address) location.assign(address);
  else location.reload();
  return new Promise((resolve) => addEventListener("pageshow", resolve, { once: true }));
}

export function showBare(page) {
  document.title = page.title;
  document.body = page.body;
}

document.addEventListener("submit", async (event) => {
  const { target: form, submitter } = event;
  if (form.getAttribute("method") !== "post" || event.defaultPrevented) return;
  event.preventDefault();
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  clearProblem(form);
  try {
    await send(form, submitter);
  } catch {
    showProblem(form, [UNCONFIRMED]);
  }
  form.ariaBusy = null;
  holdUnderPointer();
});

// As in a one-line field, whose paste would lose its line breaks.
document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || event.keyCode === 229 || !event.target.matches("[data-enter-sends]")) return;
  event.preventDefault();
  event.target.form.requestSubmit(event.target.form.querySelector("button"));
});

async function send(form, submitter) {
  const response = await fetch(submitter?.getAttribute("formaction") ?? form.getAttribute("action") ?? location.href, {
    method: "POST",
    body: new URLSearchParams(new FormData(form, submitter)),
    headers: { "Idempotency-Key": keyFor(form) },
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  localizeTimes(page);
  if (!response.ok) return refuse(form, page, response.status);
  forgetDraft(form);
  form.closest(":popover-open")?.hidePopover();
  if (response.status === 204) await screen.go(response.headers.get("Location"));
  else {
    screen.show(page);
    history.replaceState(null, "", page.documentElement.dataset.address || location.href);
  }
  form.reset();
}

function refuse(form, page, status) {
  const { refusal } = page.documentElement.dataset;
  if (!refusal) throw new Error("something else answered in the board's place");
  for (const next of page.querySelectorAll("[data-was]")) {
    const current = document.getElementById(next.id);
    if (current && (form.contains(current) || !current.closest("form"))) morph(current, next, { isRefusal: true });
  }
  saveDraft(form, { isAnswered: status < 500 });
  const sentence = new DOMParser().parseFromString(refusal, "text/html").body;
  const [field] = [sentence, form].flatMap((part) => [...part.querySelectorAll("[data-field]")]).map((name) => label(form, name)).filter(Boolean);
  const problem = showProblem(form, [...sentence.childNodes]);
  if (field) field.ariaInvalid = "true";
  // After a conflict, one more Enter in the field would replace the other's change unread.
  (field && status !== 409 ? field : problem).focus();
}

// Calls a field what its form calls it.
function label(form, name) {
  const field = [...form.elements].find((own) => own.name === name.dataset.field && own.type !== "hidden" && own.type !== "submit");
  const words = field?.ariaLabel ?? [...(field?.labels[0]?.childNodes ?? [])].map((node) => node.textContent.trim()).find(Boolean);
  if (words && words.length < 30) name.textContent = words;
  return field;
}

function showProblem(form, sentence) {
  const problem = Object.assign(element("p", "problem"), { role: "alert", tabIndex: -1 });
  problem.dataset.keep = "problem";
  problem.append(...sentence);
  // A live update may have taken the form away meanwhile.
  (form.isConnected ? form : document.querySelector(".notices")).prepend(problem);
  if (!form.isConnected) problem.onclick = () => problem.remove();
  problem.scrollIntoView({ block: "nearest" });
  return problem;
}

function clearProblem(form) {
  for (const old of document.querySelectorAll('[data-keep="problem"]')) old.remove();
  for (const field of form.elements) field.ariaInvalid = null;
}
