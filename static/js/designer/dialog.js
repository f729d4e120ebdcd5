// The dialog for a chat's tools. The server draws it; searching and filtering only hide its lines.

export function connectDialog(live) {
  function filter() {
    const [search, shown] = ["tool-search", "tool-filter"].map((id) => document.getElementById(id)?.value.trim().toLowerCase());
    const lines = [...live.form.querySelectorAll("[data-tool]")];
    for (const line of lines) {
      line.hidden = !line.dataset.tool.toLowerCase().includes(search) || Boolean(shown && shown !== line.dataset.ticked);
    }
    if (lines.length) document.getElementById("no-tool-found").hidden = lines.some((line) => !line.hidden);
  }

  live.addEventListener("drawn", filter);
  live.form.addEventListener("input", ({ target }) => target.closest("#tool-finder") && filter());
  addEventListener("keydown", (event) => {
    if (event.key === "Escape" && !event.defaultPrevented) document.getElementById("close-dialog")?.click();
  });
}
