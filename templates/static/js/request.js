// Calling the board.

const TIMEOUT_MS = 15_000;

// The board answered, and said no. Any other error means that it did not answer.
export class Refusal extends Error {
  constructor({ error, status, code }) {
    super(error);
    Object.assign(this, { status, code });
  }
}

export async function request(path, body, headers = {}, options = {}) {
  const sending = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(path, { ...sending, headers, signal: AbortSignal.timeout(TIMEOUT_MS), ...options });
  const reply = await response.json();
  if (!response.ok) throw new Refusal(reply);
  return reply;
}

// Null for anything that is not a page, such as /agents.md.
export async function requestPage(url, headers = {}) {
  const response = await fetch(url, { headers, signal: AbortSignal.timeout(TIMEOUT_MS) });
  if (response.status > 500) throw new Error("a proxy answered in the board's place");
  if (!response.headers.get("Content-Type")?.startsWith("text/html")) return null;
  return new DOMParser().parseFromString(await response.text(), "text/html");
}
