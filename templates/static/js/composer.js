// The field that a message is written in, with its files, and above it what still waits to be posted.
// Its draft is in storage, so that it outlives a reload and is the same in every tab.

import { button, element } from "./dom.js";
import { openEditor } from "./editor.js";
import { fileNamed, forgetFiles, keepFile } from "./files.js";
import { visit } from "./navigation.js";
import { cautions, enqueue, flush, hold, newKey, outbox, remove, waiting } from "./outbox.js";
import { load, save } from "./storage.js";
import { fitHeight, onEnter } from "./writing.js";

const MOST_FILES = 10;
const THUMBNAIL_PX = 80;

class MessageComposer extends HTMLElement {
  #whileConnected;
  #problem = "";
  #shown = {};
  #sent = new Set();

  connectedCallback() {
    if (!this.field) this.#setUp();
    this.#whileConnected = new AbortController();
    const { signal } = this.#whileConnected;
    outbox.addEventListener("change", () => this.#show(), { signal });
    outbox.addEventListener("posted", ({ detail }) => this.#sent.delete(detail.key) && this.#onPosted(detail.reply), { signal });
    for (const name of ["dragover", "dragleave", "drop"]) this.parentElement.addEventListener(name, (event) => this.#onDrag(event), { signal });
    this.#show();
  }

  disconnectedCallback() {
    this.#whileConnected.abort();
  }

  #setUp() {
    this.timeline = this.parentElement.querySelector("message-timeline");
    // The one on the home page has no timeline, and its place can change under its draft.
    this.name = `draft.${document.body.dataset.viewer}.${this.timeline ? this.place : "home"}`;
    this.field = this.querySelector("textarea");
    // An earlier release kept these in the draft.
    const { waiting: earlier = [], taken, ...draft } = this.#draft;
    for (const message of earlier) enqueue({ ...message, place: this.place });
    this.#draft = { ...draft, text: this.field.value || draft.text, key: taken?.key ?? draft.key };

    this.field.addEventListener("input", () => this.#update({ text: this.field.value }));
    this.field.addEventListener("paste", (event) => {
      // A copy from a spreadsheet comes as text and as a picture of it.
      const { files, types } = event.clipboardData;
      if (!files.length || (types.includes("text/plain") && types.includes("text/html"))) return;
      event.preventDefault();
      this.#attach(files);
    });
    onEnter(this.field, this.querySelector(".options"), () => this.#send());
    this.querySelector(".send").onclick = () => this.#send();
    const picker = this.querySelector("[type=file]");
    this.querySelector(".attach").onclick = () => picker.click();
    picker.onchange = () => {
      this.#attach(picker.files);
      picker.value = "";
    };
  }

  get place() {
    const { channel, thread } = this.dataset;
    return thread ? `t/${thread}` : `c/${channel}`;
  }

  // Its key comes with its first letter, so two tabs that send it at once send one message.
  get #draft() {
    return { text: "", files: [], key: newKey(), ...load(this.name) };
  }

  set #draft(draft) {
    save(this.name, draft.text || draft.files.length ? draft : null);
  }

  #update(changes) {
    this.#draft = { ...this.#draft, ...changes };
    this.#show();
  }

  #send() {
    const { text, files, key } = this.#draft;
    const body = text.trimEnd().toWellFormed();
    this.#problem = "";
    this.querySelector(".caution").replaceChildren();
    this.#sent.add(key);
    if (body || files.length) enqueue({ place: this.place, key, body, files });
    this.#update({ text: "", files: [] });
    this.field.focus();
    flush();
  }

  #attach(files) {
    const most = Number(this.dataset.megabytes);
    this.#problem = "";
    for (const file of files) {
      const own = { key: newKey(), name: file.name || "pasted" };
      if (file.size > most * 1e6) this.#problem += `${own.name} is over the ${most} MB that a file may have. `;
      else if (this.#draft.files.length === MOST_FILES) this.#problem = `A message takes ${MOST_FILES} files.`;
      else {
        keepFile(own.key, file).catch(() => this.#detach(own, `${own.name} cannot be read. Is it a folder?`));
        this.#update({ files: [...this.#draft.files, own] });
      }
    }
    this.#show();
    this.field.focus();
  }

  #detach(file, problem = "") {
    this.#problem = problem;
    forgetFiles([file]);
    this.#update({ files: this.#draft.files.filter(({ key }) => key !== file.key) });
  }

  #onDrag(event) {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    this.classList.toggle("dropping", event.type === "dragover");
    if (event.type === "drop") this.#attach(event.dataTransfer.files);
  }

  #onPosted(reply) {
    this.timeline?.follow();
    const [text, line] = [cautions(reply), this.querySelector(".caution")];
    if (text) line.textContent = `${text} `;
    if (reply.unknown_mentions) line.append(button("Edit the message", () => this.#mend(reply.message.id), "link"));
    if (!this.field.value) this.dispatchEvent(new CustomEvent("posted", { bubbles: true, detail: reply }));
  }

  async #mend(id) {
    const find = () => document.querySelector(`message-timeline .message[data-key="${id}"]`);
    this.querySelector(".caution").replaceChildren();
    if (!find()) await visit(`/t/${id}`);
    openEditor(find());
  }

  #takeBack(message) {
    this.#problem = message.problem;
    // The board has something under a key that it calls reused.
    const key = message.code === "idempotency_key_reused" ? newKey() : message.key;
    this.#draft = { text: message.body, files: message.files, key };
    remove(message);
  }

  #show() {
    const { text, files } = this.#draft;
    const all = waiting();
    const own = all.filter(({ place }) => place === this.place);
    // Only into an empty field, so that it is never run together with the next message.
    const refused = !text && !files.length && own.find(({ problem }) => problem);
    if (refused) return this.#takeBack(refused);
    if (this.field.value !== text) this.field.value = text;
    fitHeight(this.field);
    const [line, problem] = [this.querySelector(".problem"), this.#problem || (own.length ? outbox.trouble : "")];
    if (line.textContent !== problem) line.textContent = problem;
    this.#fill(".files", files, (file) => this.#chip(file));
    const rows = all.filter((message) => own.includes(message) || message.problem || outbox.trouble);
    this.#fill(".waiting", rows.map((message) => ({ ...message, trouble: outbox.trouble })), (message) => this.#row(message));
  }

  #fill(selector, items, make) {
    const state = JSON.stringify(items);
    if (state !== this.#shown[selector]) this.querySelector(selector).replaceChildren(...items.map(make));
    this.#shown[selector] = state;
  }

  #chip(file) {
    const chip = element("li");
    const detach = Object.assign(button("×", () => this.#detach(file), "icon-button"), { ariaLabel: `Remove ${file.name}` });
    chip.append(element("bdi", "", file.name), detach);
    // On a canvas, since the page may load images from the board alone.
    fileNamed(file.key).then((blob) => createImageBitmap(blob, { resizeHeight: THUMBNAIL_PX })).then((image) => {
      const canvas = Object.assign(element("canvas"), { width: image.width, height: image.height });
      canvas.getContext("2d").drawImage(image, 0, 0);
      chip.prepend(canvas);
    }, () => {});
    return chip;
  }

  #row(message) {
    const { place, body, files, problem, trouble } = message;
    const row = element("li");
    row.append(element("b", "", problem ? "Not sent" : trouble ? "Waiting" : "Sending"), element("bdi", "", body || files[0].name));
    const name = place.startsWith("t/") ? `thread ${place.slice(2)}` : `#${place.slice(2)}`;
    if (place !== this.place) row.append(Object.assign(element("a", "", `in ${name}`), { href: `/${place}` }));
    else if (problem) row.append(element("span", "why", `${problem} It comes back when the field is empty.`));
    else if (trouble) row.append(button("Take back", () => hold(message), "link"));
    return row;
  }
}

customElements.define("message-composer", MessageComposer);
