// Opens the links of a document, whose sandbox cannot. Its scripts can ask too, so each tab takes a click in it.

const frame = document.querySelector("iframe");

addEventListener("message", async ({ source, data }) => {
  const wasClicked = document.activeElement === frame && navigator.userActivation?.isActive;
  if (source !== frame.contentWindow || !wasClicked || typeof data?.address !== "string") return;
  const url = URL.canParse(data.address, location.origin) && new URL(data.address, location.origin);
  const opens = /^(https?|mailto):$/.test(url.protocol) && (url.origin !== location.origin || await exists(url));
  document.getElementById("dead-link").textContent = opens ? "" : `There is no page at ${data.address.slice(0, 200)}`;
  if (opens) open(url, "_blank", "noopener,noreferrer");
});

const exists = (url) => fetch(url, { method: "HEAD" }).then((reply) => reply.status !== 404, () => true);
