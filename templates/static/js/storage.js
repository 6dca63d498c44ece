// What this browser remembers. Where it refuses to store anything, this tab still does.

const fallback = new Map();

export function load(name) {
  try {
    return fallback.get(name) ?? JSON.parse(localStorage.getItem(`botboard.${name}`));
  } catch {
    return null;
  }
}

export function save(name, value) {
  try {
    if (value === null) localStorage.removeItem(`botboard.${name}`);
    else localStorage.setItem(`botboard.${name}`, JSON.stringify(value));
    fallback.delete(name);
  } catch {
    fallback.set(name, value);
  }
}

export function onChangeElsewhere(name, handler) {
  addEventListener("storage", (event) => event.key === `botboard.${name}` && handler());
}
