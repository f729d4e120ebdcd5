// Searches and filters the dialog of a chat's tools. The server renders its rows, and this only hides them.

export function setUpToolDialog(liveForm) {
  function filterTools() {
    const [search, shown] = ["tool-search", "tool-filter"].map((id) => document.getElementById(id)?.value.trim().toLowerCase());
    const rows = [...liveForm.form.querySelectorAll("[data-tool]")];
    for (const row of rows) {
      row.hidden = !row.dataset.tool.toLowerCase().includes(search) || Boolean(shown && shown !== row.dataset.ticked);
    }
    if (rows.length) document.getElementById("no-tool-found").hidden = rows.some((row) => !row.hidden);
  }

  liveForm.addEventListener("rendered", filterTools);
  liveForm.form.addEventListener("input", ({ target }) => target.closest("#tool-finder") && filterTools());
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.defaultPrevented) document.getElementById("close-dialog")?.click();
  });
}
