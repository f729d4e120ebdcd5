// Submits a filter form as soon as a choice changes, and leaves empty filters out of the URL.

let isUsingKeyboard = false; // arrow keys change a closed list at each step, so they wait for Enter

document.addEventListener("pointerdown", () => (isUsingKeyboard = false));

document.addEventListener("keydown", (event) => {
  if (!event.target.matches("[data-filters] select")) return;
  isUsingKeyboard = event.key !== "Enter";
  if (!isUsingKeyboard) event.target.form.requestSubmit();
});

document.addEventListener("change", ({ target }) => {
  if (target.matches("[data-filters] select") && !isUsingKeyboard) target.form.requestSubmit();
});

document.addEventListener("formdata", ({ target, formData }) => {
  if (!target.matches("[data-filters]")) return;
  for (const [name, value] of [...formData]) if (!value) formData.delete(name);
});
