// Keeps "select all" checkboxes and dependent lists in step with a group of checkboxes.
//
// <input data-all="NAME"> ticks every box of that name in its fieldset.
// <select data-among="NAME"> offers only what is ticked under that name.

const checkboxesOf = (selectAll) => [...selectAll.closest("fieldset").querySelectorAll(`[name="${selectAll.dataset.all}"]`)];

function syncWithCheckboxes() {
  for (const selectAll of document.querySelectorAll("[data-all]")) {
    selectAll.checked = checkboxesOf(selectAll).every((box) => box.checked);
    selectAll.indeterminate = !selectAll.checked && checkboxesOf(selectAll).some((box) => box.checked);
  }
  for (const select of document.querySelectorAll("[data-among]")) {
    const checked = new FormData(select.form).getAll(select.dataset.among);
    for (const option of select.options) option.hidden = option.disabled = !checked.includes(option.value);
    if (!checked.includes(select.value)) select.value = checked[0] ?? "";
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset.all) for (const box of checkboxesOf(target)) box.checked = target.checked;
  syncWithCheckboxes();
});
syncWithCheckboxes();
