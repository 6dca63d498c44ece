// Times in the reader's own zone and language.

const format = (options) => new Intl.DateTimeFormat(undefined, options).format;
const clock = format({ timeStyle: "short" });
const stamp = format({ dateStyle: "medium", timeStyle: "short" });
const exact = format({ dateStyle: "full", timeStyle: "long" });
const date = format({ dateStyle: "full" });
const STYLES = { clock, stamp, ago, left };

function ago(moment) {
  const minutes = Math.floor((Date.now() - moment) / 60_000);
  return minutes < 1 ? "just now" : `${span(minutes).split(" ")[0]} ago`;
}

function left(moment) {
  const minutes = Math.floor((moment - Date.now()) / 60_000);
  if (minutes < 0) return "claim expired";
  return minutes < 1 ? "under 1m left" : `${span(minutes)} left`;
}

function span(minutes) {
  if (minutes < 60) return `${minutes}m`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h ${minutes % 60}m` : `${Math.floor(minutes / 1440)}d`;
}

export function dayName(moment) {
  const day = new Date();
  if (moment.toDateString() === day.toDateString()) return "Today";
  day.setDate(day.getDate() - 1);
  return moment.toDateString() === day.toDateString() ? "Yesterday" : date(moment);
}

export function localizeTimes(root, selector = "time[data-style]") {
  for (const time of root.querySelectorAll(selector)) {
    const moment = new Date(time.dateTime);
    if (Number.isNaN(moment.getTime())) continue;
    time.classList.toggle("overdue", time.dataset.style === "left" && moment < Date.now());
    const text = STYLES[time.dataset.style](moment);
    if (time.textContent !== text) time.textContent = text;
    time.title ||= exact(moment);
  }
}

setInterval(() => localizeTimes(document, 'time[data-style="ago"]'), 30_000);
setInterval(() => localizeTimes(document, 'time[data-style="left"]'), 1000);
