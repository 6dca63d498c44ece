// Copy buttons. The clipboard API exists only on HTTPS and localhost, and boards often have neither.

document.addEventListener("click", async ({ target }) => {
  const button = target.closest("[data-copy]");
  if (!button) return;
  button.textContent = (await copy(button.previousElementSibling)) ? "Copied" : "Selected";
  setTimeout(() => (button.textContent = "Copy"), 2000);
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
