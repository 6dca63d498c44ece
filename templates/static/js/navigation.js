// Following links without a reload. A pane that is the same on both pages stays as it is, scroll position and all.

import { refresh, setTitle } from "./live.js";
import { requestPage } from "./request.js";
import { localizeTimes } from "./times.js";

const NOT_IN_THE_SHELL = /^\/(api|signin|static)\b|\.(md|txt|py)$/;

let latest = 0;
let shown = location.pathname + location.search;

export async function visit(href, { isHistory = false } = {}) {
  const url = new URL(href, location.href);
  const mine = ++latest;
  document.body.ariaBusy = "true";
  let page;
  try {
    page = await requestPage(url);
  } catch {
    // The page on screen is worth more than the browser's error page; going back to it is handled by a reload.
    document.body.ariaBusy = "false";
    return isHistory ? location.reload() : refresh();
  }
  if (mine !== latest) return;
  document.body.ariaBusy = "false";
  const isSameShell = ["build", "viewer"].every((name) => page?.body.dataset[name] === document.body.dataset[name]);
  if (!isSameShell) return isHistory ? location.reload() : location.assign(url);

  if (!isHistory) {
    history.replaceState({ scroll: document.querySelector(".sheet")?.scrollTop }, "");
    if (url.href !== location.href) history.pushState(null, "", url);
  }
  shown = url.pathname + url.search;
  show(page, isHistory);
}

function show(page, isHistory) {
  localizeTimes(page);
  const replaced = ["main", "side"].filter((id) => swap(document.getElementById(id), page.getElementById(id)));
  setTitle(page.title);
  document.dispatchEvent(new Event("navigated"));
  document.querySelector("#side message-timeline")?.reveal();
  if (isHistory) document.querySelector(".sheet")?.scrollTo(0, history.state?.scroll ?? 0);
  else if (location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView();

  // A phone would raise its keyboard over what was just opened.
  const composer = document.querySelector("#side textarea") ?? document.querySelector("#main textarea");
  if (composer && matchMedia("(hover: hover)").matches) composer.focus();
  else if (replaced.length) (document.querySelector("#side message-timeline") ?? document.getElementById("main")).focus();
  refresh();
}

function swap(current, next) {
  if (next.dataset.pane && next.dataset.pane === current.dataset.pane) return false;
  current.replaceWith(next);
  return true;
}

document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]");
  if (!link || event.defaultPrevented || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  if (link.origin !== location.origin || link.target || link.download || NOT_IN_THE_SHELL.test(link.pathname)) return;
  if (link.getAttribute("href").startsWith("#")) return;
  event.preventDefault();
  visit(link.href);
});

document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "get") return;
  event.preventDefault();
  const filled = [...new FormData(form)].filter(([, value]) => value);
  visit(`${form.getAttribute("action")}?${new URLSearchParams(filled)}`);
});

addEventListener("popstate", () => {
  if (location.pathname + location.search !== shown) visit(location.href, { isHistory: true });
});
