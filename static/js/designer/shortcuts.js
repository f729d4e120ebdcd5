// The designer's keyboard shortcuts. They are off in a text box, so Ctrl+Z there undoes the typing.

export function setUpShortcuts(liveForm) {
  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("textarea, input:not([type=checkbox])");
    const isReadOnly = document.getElementById("state-version").value;
    const command = !isTyping && !isReadOnly && commandFor(event);
    if (!command) return;
    event.preventDefault();
    if (liveForm.dispatchEvent(new CustomEvent("command", { cancelable: true, detail: event.target }))) liveForm.send(command);
  });
}

function commandFor({ key, target, ctrlKey, metaKey, shiftKey, altKey }) {
  const name = target.dataset.selects ?? target.closest("[data-name]")?.dataset.name;
  const letter = (ctrlKey || metaKey) && key.toLowerCase();
  if (letter === "z") return { do: shiftKey ? "redo" : "undo" };
  if (letter === "y") return { do: "redo" };
  if (!name) return null;
  if (letter === "d") return { do: "duplicate", name };
  if (key === "Delete") return { do: "remove", name };
  if (altKey && (key === "ArrowUp" || key === "ArrowDown")) {
    return { do: "step", name, direction: key === "ArrowUp" ? "up" : "down", focus: target.id };
  }
  return null;
}
