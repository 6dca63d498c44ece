// Putting the server's HTML on the page.

import { localizeTimes } from "./times.js";

// The reader or a script set these, so the server's HTML says nothing about them. Nor does it about a [data-keep].
const OWN_ATTRIBUTES = new Set(["open", "aria-busy", "aria-disabled", "aria-invalid", "data-draft"]);

export function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  localizeTimes(template.content);
  return template.content;
}

export function element(tag, className = "", text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function button(text, onclick, className = "") {
  return Object.assign(element("button", className, text), { type: "button", onclick });
}

// Calls the handler for a click on anything marked data-action="name".
export function onAction(name, handler) {
  document.addEventListener("click", (event) => {
    const target = event.target.closest(`[data-action="${name}"]`);
    if (target) handler(target);
  });
}

// Makes `current` look like `next` by touching only what differs, so that focus, selection and scrolling survive.
export function morph(current, next, { isRefusal = false } = {}) {
  if (current.nodeType !== Node.ELEMENT_NODE) {
    if (current.nodeValue !== next.nodeValue) current.nodeValue = next.nodeValue;
    return;
  }
  // The reader opens and closes these, and <details>.
  if (current.matches(".message > .body, .unfold")) return;
  // A page comes with these empty, and live.js fills them.
  if (next.matches(":is(.task-slot, .delivery-slot, .ask-slot):empty")) return;
  // An edit is judged against what its form showed when it was begun.
  if (!isRefusal && current.matches("form[data-draft]:has([data-was])")) return;
  for (const { name } of [...current.attributes]) if (!OWN_ATTRIBUTES.has(name) && !next.hasAttribute(name)) current.removeAttribute(name);
  for (const { name, value } of next.attributes) if (current.getAttribute(name) !== value) current.setAttribute(name, value);

  const wanted = [...next.childNodes];
  const wantedKeys = new Set(wanted.map(keyOf));
  const spare = new Map();
  for (const child of [...current.childNodes]) {
    const key = keyOf(child);
    if (child.dataset?.keep) continue;
    if (!wantedKeys.has(key)) child.remove();
    else if (spare.has(key)) spare.get(key).push(child);
    else spare.set(key, [child]);
  }
  let position = current.firstChild;
  for (const child of wanted) {
    while (position?.dataset?.keep) position = position.nextSibling;
    const match = spare.get(keyOf(child))?.shift();
    if (match) morph(match, child, { isRefusal });
    if (match && match === position) position = position.nextSibling;
    else current.insertBefore(match ?? child, position);
  }
  for (const leftover of [...spare.values()].flat()) leftover.remove();
}

function keyOf(node) {
  return `${node.nodeName} ${node.dataset?.key ?? (node.id || node.classList?.[0] || "")}`;
}
