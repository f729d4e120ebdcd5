// <input data-all="NAME"> ticks every box of that name in its fieldset.
// <select data-among="NAME"> offers only what is ticked under that name.

const boxesOf = (all) => [...all.closest("fieldset").querySelectorAll(`[name="${all.dataset.all}"]`)];

function update() {
  for (const all of document.querySelectorAll("[data-all]")) {
    all.checked = boxesOf(all).every((box) => box.checked);
    all.indeterminate = !all.checked && boxesOf(all).some((box) => box.checked);
  }
  for (const select of document.querySelectorAll("[data-among]")) {
    const ticked = new FormData(select.form).getAll(select.dataset.among);
    for (const option of select.options) option.hidden = option.disabled = !ticked.includes(option.value);
    if (!ticked.includes(select.value)) select.value = ticked[0] ?? "";
  }
}

document.addEventListener("change", ({ target }) => {
  if (target.dataset.all) for (const box of boxesOf(target)) box.checked = target.checked;
  update();
});
update();
