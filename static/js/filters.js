// A form of filters applies a choice at once, and keeps only the filters that are set in its address.

let isBrowsing = false; // arrow keys change a closed list at each step, so they wait for Enter

document.addEventListener("pointerdown", () => (isBrowsing = false));

document.addEventListener("keydown", (event) => {
  if (event.key === "Escape") closePopups(null);
  if (!event.target.matches("[data-filters] select")) return;
  isBrowsing = event.key !== "Enter";
  if (!isBrowsing) event.target.form.requestSubmit();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-filters] select") && !isBrowsing) target.form.requestSubmit();
});

document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("[data-filters]")) return;
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});

document.addEventListener("click", ({ target }) => closePopups(target.closest(".popup")));

function closePopups(kept) {
  for (const popup of document.querySelectorAll(".popup[open]")) {
    if (popup === kept) continue;
    if (popup.contains(document.activeElement)) popup.firstElementChild.focus();
    popup.open = false;
  }
}
