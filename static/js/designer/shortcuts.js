// The designer's keyboard shortcuts. They are off in a text box, so Ctrl+Z there undoes the typing.

export function setUpShortcuts(liveForm) {
  const waiting = new Set(); // the commands of keys that were pressed before an earlier request was answered
  let queue = Promise.resolve();
  let duplicated;

  // A key that is pressed straight after Duplicate is meant for the copy, though the focus has not reached it yet.
  liveForm.addEventListener("sending", ({ detail: body }) => (duplicated = body.get("do") === "duplicate" && body.get("name")));
  liveForm.addEventListener("rendered", () => {
    const copy = document.getElementById("state-selected").value;
    for (const command of waiting) if (command.name === duplicated) Object.assign(command, { name: copy, focus: `select-${copy}` });
  });
  liveForm.addEventListener("failed", () => waiting.clear());

  document.addEventListener("keydown", (event) => {
    const isTyping = event.target.matches("textarea, input:not([type=checkbox]), formside-chat");
    const isReadOnly = document.getElementById("state-version").value || document.getElementById("change");
    const command = !isTyping && !isReadOnly && commandFor(event);
    if (!command) return;
    event.preventDefault();
    if (event.repeat && command.do === "remove") return; // held down, it would go on to the neighbours
    if (!liveForm.dispatchEvent(new CustomEvent("command", { cancelable: true, detail: event.target }))) return;
    waiting.add(command);
    queue = queue.then(() => liveForm.flush()).then(() => waiting.delete(command) && liveForm.send(command));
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
