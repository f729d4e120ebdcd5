// Shows whether the draft is saved. A style that read the form's own state would restyle the whole canvas at each key.

export function setUpSaveState(liveForm) {
  function show() {
    const whenIdle = document.getElementById("conflict").hidden ? "idle" : "conflict";
    document.getElementById("save-state")?.setAttribute("data-saving", liveForm.form.dataset.state ?? whenIdle);
  }

  new MutationObserver(show).observe(liveForm.form, { attributeFilter: ["data-state"] });
  liveForm.addEventListener("rendered", show);
}
