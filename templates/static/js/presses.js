// A press acts on what was seen. A control that has just come under the pointer takes none for a moment.

import { identity } from "./drafts.js";

const DOUBLE_CLICK_MS = 600;
const FINGER_PX = 16;

const timers = new WeakMap();
let last = { at: -Infinity };
let hasSent = false;

export function doubleClickIsOver() {
  return new Promise((resolve) => setTimeout(resolve, remaining()));
}

// For when a form's answer has been shown, as the second click of a double click may still be to come.
export function holdUnderPointer() {
  if (remaining() <= 0) return;
  for (const control of document.querySelectorAll("a[href], button, summary, label:has([type=checkbox], [type=radio])")) {
    if (overlap(control.getBoundingClientRect(), last)) hold(control, remaining());
  }
}

// Runs a live update, which may put a button where another was.
export function keepingAim(update) {
  const before = buttons();
  update();
  for (const now of buttons()) {
    const replaced = before.filter((old) => overlap(old.box, now.box));
    const hasStayed = replaced.some((old) => old.meaning === now.meaning && Math.abs(old.box.top - now.box.top) < FINGER_PX);
    if (!hasStayed && replaced.some((old) => old.meaning !== now.meaning)) hold(now.button, DOUBLE_CLICK_MS);
  }
}

function buttons() {
  return [...document.querySelectorAll('form[method="post"] button')]
    .map((button) => ({ button, box: button.getBoundingClientRect() }))
    .filter(({ box }) => box.height && box.bottom > 0 && box.top < innerHeight)
    .map((own) => ({ ...own, meaning: [identity(own.button.form), own.button.form.elements.head?.value, own.button.value].join(" ") }));
}

function hold(control, milliseconds) {
  control.ariaDisabled = "true";
  clearTimeout(timers.get(control));
  timers.set(control, setTimeout(() => (control.ariaDisabled = null), milliseconds));
}

function overlap(first, second) {
  return first.left < second.right && second.left < first.right && first.top < second.bottom && second.top < first.bottom;
}

function remaining() {
  return last.at + DOUBLE_CLICK_MS - performance.now();
}

addEventListener(
  "click",
  (event) => {
    // The keyboard's clicks have no count, and cannot miss.
    if (!event.detail) return;
    // A mouse's own count holds however slow the machine is, or the reader's double click.
    hasSent &&= event.detail > 1 && event.pointerType !== "touch";
    if (hasSent || event.target.closest('[aria-disabled="true"]')) {
      event.preventDefault();
      event.stopPropagation();
    }
    const { clientX: x, clientY: y } = event;
    last = { at: performance.now(), left: x - FINGER_PX, right: x + FINGER_PX, top: y - FINGER_PX, bottom: y + FINGER_PX };
  },
  true,
);

addEventListener("submit", ({ target }) => (hasSent = target.getAttribute("method") === "post"));
