// Following links without a reload. A pane that is the same on both pages stays as it is, scroll position and all.

import { leave, screen, showBare } from "./forms.js";
import { refresh, setTitle } from "./live.js";
import { requestPage } from "./request.js";
import { localizeTimes } from "./times.js";

const NOT_IN_THE_SHELL = /^\/(api|signin|static|documents)\b|\.(md|txt|py|csv)$/;

const RETRY_MS = 1000;
const PANES_KEPT = 5;

// The channels that were left last, as they were, for Back.
const leftPanes = new Map();
let latest = 0;
let shown = location.pathname + location.search;

export async function visit(href, { isHistory = false, isAnswer = false } = {}) {
  const url = new URL(href, location.href);
  const mine = ++latest;
  document.body.ariaBusy = "true";
  let page;
  while (page === undefined && mine === latest) {
    try {
      page = await requestPage(url);
    } catch {
      // The page on screen is worth more than the browser's error page, so it stays until the board is back.
      refresh();
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }
  if (mine !== latest) return;
  document.body.ariaBusy = "false";
  const isSamePage = url.pathname + url.search === shown;
  const isSameShell = ["build", "viewer", "redactions"].every((name) => page?.body.dataset[name] === document.body.dataset[name]);
  if (!isSameShell) return leave(isHistory || isSamePage ? null : url);

  if (!isHistory) {
    history.replaceState({ scroll: document.querySelector(".sheet")?.scrollTop }, "");
    if (url.href !== location.href) history.pushState(null, "", url);
  }
  shown = url.pathname + url.search;
  show(page, isHistory, isAnswer && isSamePage);
}

function show(page, isHistory, isInPlace) {
  localizeTimes(page);
  const scroll = document.querySelector(".sheet")?.scrollTop;
  const replaced = ["main", "side"].filter((id) => swap(document.getElementById(id), page.getElementById(id), isHistory));
  setTitle(page.title);
  document.dispatchEvent(new Event("navigated"));
  document.querySelector("#side message-timeline")?.reveal();
  if (isHistory) document.querySelector(".sheet")?.scrollTo(0, history.state?.scroll ?? 0);
  else if (isInPlace) document.querySelector(".sheet")?.scrollTo(0, scroll);
  else if (location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView();

  // A phone would raise its keyboard over what was just opened.
  const composer = document.querySelector(".thread textarea") ?? document.querySelector("#main message-composer textarea");
  const askedFor = document.querySelector("#main textarea[autofocus]");
  if (askedFor) askedFor.focus();
  else if (composer && matchMedia("(hover: hover)").matches) composer.focus();
  else if (replaced.length) (document.querySelector(".thread message-timeline") ?? document.getElementById("main")).focus();
  refresh();
}

function swap(current, next, isHistory) {
  const [from, to] = [current, next].map((pane) => pane.dataset.pane && `${pane.id} ${pane.dataset.pane}`);
  if (to && to === from) return false;
  current.replaceWith((isHistory && leftPanes.get(to)) || next);
  leftPanes.delete(to);
  if (from && current.id === "main") leftPanes.set(from, current);
  if (leftPanes.size > PANES_KEPT) leftPanes.delete(leftPanes.keys().next().value);
  return true;
}

screen.go = (address) => visit(address, { isAnswer: true });
screen.show = (page) => (page.getElementById("main") ? show(page, false, true) : showBare(page));

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.defaultPrevented || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  // By attribute, since a link in a picture has other properties.
  const href = link.getAttribute("href");
  const url = new URL(href, location.href);
  if (url.origin !== location.origin || link.hasAttribute("target") || NOT_IN_THE_SHELL.test(url.pathname) || href[0] === "#") return;
  event.preventDefault();
  visit(url);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.getAttribute("method") === "post" || event.defaultPrevented) return;
  event.preventDefault();
  const filled = [...new FormData(form)].filter(([, value]) => value);
  visit(`${form.getAttribute("action")}?${new URLSearchParams(filled)}`);
});

addEventListener("popstate", () => {
  latest += 1;
  document.body.ariaBusy = "false";
  if (location.pathname + location.search !== shown) visit(location.href, { isHistory: true });
});
