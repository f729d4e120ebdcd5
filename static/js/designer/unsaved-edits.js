// Keeps text that the server rejected in its field, sends it again with each edit, and asks before discarding it.

export function setUpUnsavedEdits(liveForm) {
  const findUnsaved = () => [...liveForm.form.querySelectorAll("[data-unsaved]")];
  let isDiscarding = false;

  liveForm.addEventListener("command", (event) => {
    if (!findUnsaved().length || !liveForm.isIdle) return;
    isDiscarding = confirm(liveForm.form.dataset.discard);
    if (!isDiscarding) event.preventDefault();
  });

  liveForm.addEventListener("sending", ({ detail: body }) => {
    const sent = new Set(body.keys());
    for (const field of isDiscarding ? [] : findUnsaved().flatMap((box) => [...box.querySelectorAll("[name]")])) {
      if (!sent.has(field.name)) body.append(field.name, field.type === "checkbox" && !field.checked ? "" : field.value);
    }
    isDiscarding = false;
  });

  // A change whose answer was lost may have been saved, so what has changed the draft may be this page itself.
  let isAnswerLost = false;
  liveForm.addEventListener("rendered", () => (isAnswerLost = false));
  liveForm.addEventListener("failed", (event) => {
    isAnswerLost ||= !event.detail.code;
    if (event.detail.code !== "stale") return;
    event.preventDefault();
    const message = document.querySelector("#conflict span");
    if (isAnswerLost) message.textContent = message.dataset.afterOutage;
    document.getElementById("conflict").hidden = false;
  });
  // Its link reloads on purpose, so it needs no warning.
  document.querySelector("#conflict a").addEventListener("click", () => delete liveForm.form.dataset.state);

  addEventListener("beforeunload", (event) => findUnsaved().length && event.preventDefault());
}
