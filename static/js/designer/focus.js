// Keeps the keyboard's place when a command takes away what had the focus, or when undo changes the selection.

export function setUpFocus(liveForm) {
  let command;

  liveForm.addEventListener("sending", ({ detail: body }) => (command = body.get("do")));
  liveForm.addEventListener("rendered", () => {
    const isLost = document.activeElement === document.body;
    const isLeftBehind = ["undo", "redo"].includes(command) && document.activeElement.matches(".frame__select");
    if (!command || !(isLost || isLeftBehind)) return;
    const selected = liveForm.form.querySelector(".frame--selected > .frame__select");
    (selected ?? liveForm.form.querySelector(".tab[aria-current]")).focus();
  });
}
