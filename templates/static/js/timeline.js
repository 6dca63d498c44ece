// A channel's messages or a thread's replies: following the newest and loading older ones.

import { morph, onAction, parse } from "./dom.js";
import { restoreEditors } from "./editor.js";
import { refresh } from "./live.js";
import { request } from "./request.js";
import { dayName } from "./times.js";
import { isPresent } from "./unread.js";

const AT_BOTTOM_PX = 40;
const SEEN_PX = 60;
const LOAD_AHEAD_PX = 500;
// A page that is open all day drops its oldest messages, and one that is scrolled up stops taking new ones.
const KEPT = 300;
const MOST = 1000;

class MessageTimeline extends HTMLElement {
  #isFollowing = true;
  #isBehind = false;
  #isLoadingOlder = false;
  #isSettling = false;
  #scrolledTo = 0;
  // The message that the reader is at, and how far from the top it is.
  #anchor = null;
  #resizes = new ResizeObserver(() => this.#returnToPlace());

  connectedCallback() {
    if (!this.list) this.#setUp();
    else this.#returnToPlace();
    this.#resizes.observe(this);
    this.#resizes.observe(this.list);
  }

  #setUp() {
    const { channel, thread, cursor, readThrough } = this.dataset;
    this.subject = new URLSearchParams(thread ? { thread } : { channel });
    this.cursor = Number(cursor);
    this.list = this.querySelector(".messages");
    this.older = this.querySelector(".older");
    this.newer = this.querySelector(".newer");
    this.unreadAfter = readThrough ? Number(readThrough) : Infinity;
    this.repliesReadThrough = new Map();

    this.addEventListener("scroll", () => this.#onScroll(), { passive: true });
    this.older.addEventListener("click", (event) => {
      event.preventDefault();
      this.#loadOlder();
    });
    this.newer.addEventListener("click", () => this.follow());
    restoreEditors(this);
    this.#decorate();
    this.#returnToPlace();
    this.reveal();
    // What the reader clicks stays where it is, whether it unfolds or its thread opens and narrows the list.
    this.addEventListener("click", ({ target }) => {
      this.#noteScrolling();
      const item = target.closest(".messages > li");
      if (item) this.#anchor = { item, offset: item.offsetTop - this.scrollTop };
      if (!target.closest(".unfold, summary")) return;
      this.#isFollowing = false;
      setTimeout(() => (this.#isFollowing = this.#isAtBottom()));
    });
  }

  disconnectedCallback() {
    this.#resizes.disconnect();
  }

  // Goes to the message that the address names, if this is its thread.
  reveal() {
    const target = this.dataset.thread && this.#find(this.dataset.focus || location.hash.match(/^#m(\d+)$/)?.[1]);
    if (!target) return;
    target.classList.add("focused");
    this.#scrollTo(target.offsetTop - this.clientHeight / 4);
    this.#noteAnchor();
    // Whether this is the end shows only once the list has caught up.
    this.#isFollowing = false;
    this.#isSettling = true;
  }

  follow() {
    this.#isFollowing = true;
    this.newer.hidden = true;
    this.#scrollTo(this.scrollHeight);
    refresh();
  }

  // The ids of the messages on screen, but for those of which only an edge is.
  showing() {
    const frame = this.getBoundingClientRect();
    const isShown = ({ top, bottom, height }) => height && Math.min(bottom, frame.bottom) - Math.max(top, frame.top) >= Math.min(height, SEEN_PX) - 1;
    return [...this.querySelectorAll(".message")].filter((item) => isShown(item.getBoundingClientRect())).map((item) => Number(item.dataset.key));
  }

  showFirstUnread() {
    const first = this.querySelector(".first-unread") ?? this.list.firstElementChild;
    this.#isFollowing = false;
    this.#scrollTo(first.offsetTop - this.clientHeight / 4);
    this.#noteAnchor();
    if (!first.matches(".first-unread")) this.#loadOlder();
  }

  // Only live.js calls this, and never twice at once, so each id beyond the cursor is added exactly once.
  async catchUp(headers) {
    this.#isBehind = true;
    while (this.#isBehind && this.isConnected && (this.#isFollowing || this.list.children.length < MOST)) {
      const changes = await request(`/live/newer?${this.subject}&since=${this.cursor}&edits=${this.editCursor ?? ""}`, null, headers);
      if (changes.cursor < this.cursor) return location.reload();
      this.#noteScrolling();
      this.cursor = changes.cursor;
      this.editCursor = changes.edits;
      this.#isBehind = changes.has_more;
      this.#apply(parse(changes.added), parse(changes.replied_to), parse(changes.edited));
      restoreEditors(this);
    }
    if (this.#isSettling) this.#isFollowing = !this.#isBehind && this.#isAtBottom();
    this.#isSettling = false;
    if (this.#isBehind) this.newer.hidden = false;
    else if (this.dataset.channel && this.#isFollowing && this.clientHeight && isPresent()) this.#noteWatched();
    this.#decorate();
  }

  #apply(added, repliedTo, edited) {
    this.#keepingPlace(() => {
      for (const root of [...repliedTo.children]) {
        const summary = this.#find(root.dataset.key)?.querySelector(".replies");
        if (summary) morph(summary, root.querySelector(".replies"));
      }
      for (const next of [...edited.children]) {
        const current = this.#find(next.dataset.key) ?? added.querySelector(`.message[data-key="${next.dataset.key}"]`);
        next.classList.toggle("focused", Boolean(current?.matches(".focused")));
        if (current) morph(current, next);
      }
      if (!added.children.length) return;
      this.#isFollowing ||= !this.list.children.length && !this.#isSettling;
      this.newer.hidden = this.#isFollowing;
      this.list.append(...added.children);
      while (this.#isFollowing && this.list.children.length > KEPT) {
        this.list.firstElementChild.remove();
        this.older.hidden = false;
      }
    });
  }

  #noteWatched() {
    // What arrives while the reader is watching needs no "New" line.
    if (this.lineAfter === undefined) this.watchedThrough = this.cursor;
  }

  async #loadOlder() {
    if (this.#isLoadingOlder || this.older.hidden) return;
    this.#isLoadingOlder = true;
    try {
      const first = this.list.firstElementChild;
      const page = await request(`/live/older?${this.subject}&before=${first.dataset.key}`);
      // The top was trimmed in the meantime, so this page would leave a gap.
      if (first !== this.list.firstElementChild) return;
      this.#isFollowing &&= this.#isAtBottom();
      this.#keepingPlace(() => {
        this.list.prepend(...parse(page.added).children);
        this.older.hidden = !page.has_more;
      });
      refresh();
    } catch {
      refresh();
    } finally {
      this.#isLoadingOlder = false;
    }
  }

  #keepingPlace(change) {
    this.#noteScrolling();
    change();
    this.#decorate();
    this.#returnToPlace();
  }

  #returnToPlace() {
    if (!this.clientHeight) return;
    const top = this.#isFollowing ? this.scrollHeight : this.#anchor && this.#anchor.item.offsetTop - this.#anchor.offset;
    // Setting it, even to what it is, would stop a flick on a phone.
    if (top !== null && Math.abs(top - this.scrollTop) >= 1) this.#scrollTo(top);
  }

  #noteAnchor() {
    const item = [...this.list.children].find((one) => one.offsetTop + one.offsetHeight > this.scrollTop);
    this.#anchor = item ? { item, offset: item.offsetTop - this.scrollTop } : null;
  }

  #onScroll() {
    const wasFollowing = this.#isFollowing;
    const wentUp = this.scrollTop < this.#scrolledTo;
    this.#noteScrolling();
    if (wentUp && Math.abs(this.scrollTop - this.older.offsetTop) < LOAD_AHEAD_PX) this.#loadOlder();
    if (this.#isFollowing && !wasFollowing) refresh();
  }

  // Also called before a change, since the event for the reader's last scroll may not have come yet.
  #noteScrolling() {
    if (!this.clientHeight || this.scrollTop === this.#scrolledTo) return;
    this.#scrolledTo = this.scrollTop;
    this.#noteAnchor();
    this.#isFollowing = this.#isAtBottom();
    if (this.#isFollowing) this.newer.hidden = true;
  }

  #isAtBottom() {
    return this.scrollHeight - this.scrollTop - this.clientHeight < AT_BOTTOM_PX;
  }

  #scrollTo(top) {
    this.scrollTop = top;
    this.#scrolledTo = this.scrollTop;
  }

  #find(id) {
    return id && this.querySelector(`.message[data-key="${id}"]`);
  }

  #decorate() {
    const openThread = document.querySelector("message-timeline[data-thread]")?.dataset.thread;
    const isWatching = this.#isFollowing && isPresent() && "watchedThrough" in this;
    const newAfter = this.watchedThrough ?? this.unreadAfter;
    if (!isWatching && Number(this.list.lastElementChild?.dataset.key) > newAfter) this.lineAfter ??= newAfter;
    let dayBefore = this.dataset.thread && dayOf(this.querySelector(".root .message"));
    // With older messages still to load, the first one here may not be the first that is new.
    let keyBefore = this.older.hidden ? 0 : Infinity;
    for (const message of this.list.children) {
      const { key } = message.dataset;
      message.classList.toggle("first-unread", keyBefore <= this.lineAfter && Number(key) > this.lineAfter);
      keyBefore = Number(key);
      const day = dayOf(message);
      const divider = [day !== dayBefore && day, message.matches(".first-unread") && "New"].filter(Boolean).join(" · ");
      if (!divider) delete message.dataset.divider;
      else if (message.dataset.divider !== divider) message.dataset.divider = divider;
      dayBefore = day;

      const lastReply = Number(message.querySelector("[data-last]")?.dataset.last);
      if (key === openThread) this.repliesReadThrough.set(key, lastReply);
      message.classList.toggle("has-new-replies", lastReply > (this.repliesReadThrough.get(key) || this.unreadAfter));
    }
  }
}

function dayOf(message) {
  return dayName(new Date(message.querySelector("time").dateTime));
}

onAction("first-unread", () => document.querySelector("#main message-timeline").showFirstUnread());
customElements.define("message-timeline", MessageTimeline);
