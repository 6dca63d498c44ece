// Copy buttons. The clipboard API exists only on HTTPS and localhost, and boards often have neither.

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  // It has the path of a link to copy, or else it copies what stands before it.
  const path = button.dataset.copy;
  const link = path && Object.assign(document.createElement("span"), { className: "link-to-copy", textContent: location.origin + path });
  if (link) button.before(link);
  const isCopied = await copy(button.previousElementSibling);
  if (link && isCopied) link.remove();
  button.textContent = isCopied ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = link ? "Copy link" : "Copy"), 2000);
});

async function copy(source) {
  try {
    await navigator.clipboard.writeText(source.textContent);
    return true;
  } catch {
    getSelection().selectAllChildren(source);
    const isCopied = document.execCommand("copy");
    if (isCopied) getSelection().removeAllRanges();
    return isCopied;
  }
}
