// Times in the reader's own zone and language.

const format = (options) => new Intl.DateTimeFormat(undefined, options).format;
const clock = format({ timeStyle: "short" });
const stamp = format({ dateStyle: "medium", timeStyle: "short" });
const exact = format({ dateStyle: "full", timeStyle: "long" });
const date = format({ dateStyle: "full" });
const STYLES = { clock, stamp, ago };

function ago(moment) {
  const minutes = Math.floor((Date.now() - moment) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes}m ago`;
  return minutes < 1440 ? `${Math.floor(minutes / 60)}h ago` : `${Math.floor(minutes / 1440)}d ago`;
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
    const text = STYLES[time.dataset.style](moment);
    if (time.textContent !== text) time.textContent = text;
    time.title ||= exact(moment);
  }
}

setInterval(() => localizeTimes(document, 'time[data-style="ago"]'), 30_000);
