// Fills in and shows fields according to another field's value.
//
// <select data-fills> copies its option's data into the fields of the same names.
// <fieldset data-shown-for="NAME=a,b"> shows while that field holds one of those values.

function updateDependentFields(form, changed) {
  const fills = changed?.matches("[data-fills]") ? changed.selectedOptions[0].dataset : {};
  for (const [name, value] of Object.entries(fills)) {
    for (const field of form.querySelectorAll(`[name="${name}"]`)) field.value = value;
  }
  for (const part of form.querySelectorAll("[data-shown-for]")) {
    const [name, values] = part.dataset.shownFor.split("=");
    part.hidden = part.disabled = !values.split(",").includes(form.elements[name].value);
  }
}

for (const form of document.forms) {
  updateDependentFields(form, form.querySelector("[data-fills]"));
  form.addEventListener("change", ({ target }) => updateDependentFields(form, target));
}
