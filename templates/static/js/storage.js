// What this browser remembers. Where it refuses to store anything, this tab still does.

const fallback = new Map();

export function load(name, area = "localStorage") {
  try {
    return fallback.get(name) ?? JSON.parse(window[area].getItem(`botboard.${name}`));
  } catch {
    return null;
  }
}

export function save(name, value, area = "localStorage") {
  try {
    if (value === null) window[area].removeItem(`botboard.${name}`);
    else window[area].setItem(`botboard.${name}`, JSON.stringify(value));
    fallback.delete(name);
  } catch {
    fallback.set(name, value);
  }
}

export function names(prefix) {
  const all = new Set(fallback.keys());
  try {
    for (const key of Object.keys(localStorage)) all.add(key.replace("botboard.", ""));
  } catch {}
  return [...all].filter((name) => name.startsWith(prefix));
}
