// Shows the errors of a failed htmx request, beside the fields that they name.

import "../vendor/htmx/htmx.esm.min.js";
import { showTabOf } from "./tabs.js";
import { messages, parseProblem, showToast } from "./toast.js";

function errorElement(className, text) {
  const element = Object.assign(document.createElement("p"), { className, textContent: text, role: "alert" });
  element.dataset.refusal = "";
  return element;
}

export function clearErrors(form) {
  for (const old of form?.querySelectorAll("[data-refusal]") ?? []) old.remove();
  for (const field of form?.querySelectorAll("[aria-invalid]") ?? []) field.ariaInvalid = null;
}

export function showErrors(form, problem) {
  if (!form) return showToast(problem.detail);

  const formErrors = problem.errors ? [] : [problem.detail];
  for (const { path, message } of problem.errors ?? []) {
    const row = path.match(/\[(\d+)\]/)?.[1] ?? 0; // `inputs[2].name` is the third field named `inputs.name`
    const findFields = (name) => form.querySelectorAll(`.field [name="${CSS.escape(name)}"]:enabled`);
    const field = findFields(path)[0] ?? findFields(path.replace(/\[\d+\]/, ""))[row];
    if (field) {
      showTabOf(field);
      field.ariaInvalid = "true";
      field.closest(".field").append(errorElement("field__error", message));
    } else {
      formErrors.push(path ? `${path}: ${message}` : message);
    }
  }
  if (formErrors.length) {
    form.prepend(errorElement("banner banner--bad", formErrors.slice(0, 10).join(" ")));
    form.firstElementChild.scrollIntoView({ block: "nearest" });
  }
  form.querySelector("[aria-invalid]")?.focus();
}

const formOf = (target) => target.closest?.("form:not(#live)");

document.addEventListener("htmx:before:request", ({ target }) => clearErrors(formOf(target)));
document.addEventListener("htmx:response:error", ({ target, detail }) => showErrors(formOf(target), parseProblem(detail.ctx.text)));
document.addEventListener("htmx:error", () => showToast(messages.offline));
