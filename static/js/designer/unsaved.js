// Text that the server would not take stays in its field. It is offered again with each edit, and never lost unasked.

export function connectUnsaved(live) {
  const unsaved = () => [...live.form.querySelectorAll("[data-unsaved]")];
  let isDiscarding = false;

  live.addEventListener("command", (event) => {
    if (!unsaved().length || !live.isIdle) return;
    isDiscarding = confirm(live.form.dataset.discard);
    if (!isDiscarding) event.preventDefault();
  });

  live.addEventListener("sending", ({ detail: body }) => {
    const sent = new Set(body.keys());
    for (const field of isDiscarding ? [] : unsaved().flatMap((box) => [...box.querySelectorAll("[name]")])) {
      if (!sent.has(field.name)) body.append(field.name, field.type === "checkbox" && !field.checked ? "" : field.value);
    }
    isDiscarding = false;
  });

  live.addEventListener("refused", (event) => {
    if (event.detail.code !== "stale") return;
    event.preventDefault();
    document.getElementById("conflict").hidden = false;
  });
  // Its link reloads on purpose, so it needs no warning.
  document.querySelector("#conflict a").addEventListener("click", () => delete live.form.dataset.state);

  addEventListener("beforeunload", (event) => unsaved().length && event.preventDefault());
}
