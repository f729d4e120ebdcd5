// Shortcuts of one key. None fires while the user is in a field or a dialog.

export function onShortcut(key, act) {
  document.addEventListener("keydown", (event) => {
    const isModified = event.ctrlKey || event.metaKey || event.altKey;
    const isTyping = event.composedPath().some((each) => each.matches?.("input, textarea, select, dialog, formside-chat"));
    if (event.key?.toLowerCase() !== key || isModified || isTyping || event.repeat) return;
    event.preventDefault();
    act();
  });
}
