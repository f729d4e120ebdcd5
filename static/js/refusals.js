// Shows why the server refused an htmx request, beside the fields that it names.

import "../vendor/htmx/htmx.esm.min.js";
import { messages, problemOf, toast } from "./feedback.js";
import { reveal } from "./tabs.js";

function note(className, text) {
  const element = Object.assign(document.createElement("p"), { className, textContent: text, role: "alert" });
  element.dataset.refusal = "";
  return element;
}

export function clearRefusal(form) {
  for (const old of form?.querySelectorAll("[data-refusal]") ?? []) old.remove();
  for (const field of form?.querySelectorAll("[aria-invalid]") ?? []) field.ariaInvalid = null;
}

export function showRefusal(form, problem) {
  if (!form) return toast(problem.detail);

  const unplaced = problem.errors ? [] : [problem.detail];
  for (const { path, message } of problem.errors ?? []) {
    const row = path.match(/\[(\d+)\]/)?.[1] ?? 0; // `inputs[2].name` is the third field named `inputs.name`
    const named = (name) => form.querySelectorAll(`.field [name="${CSS.escape(name)}"]:enabled`);
    const field = named(path)[0] ?? named(path.replace(/\[\d+\]/, ""))[row];
    if (field) {
      reveal(field);
      field.ariaInvalid = "true";
      field.closest(".field").append(note("field__error", message));
    } else {
      unplaced.push(path ? `${path}: ${message}` : message);
    }
  }
  if (unplaced.length) {
    form.prepend(note("banner banner--bad", unplaced.slice(0, 10).join(" ")));
    form.firstElementChild.scrollIntoView({ block: "nearest" });
  }
  form.querySelector("[aria-invalid]")?.focus();
}

const formOf = (target) => target.closest?.("form:not(#live)");

document.addEventListener("htmx:before:request", ({ target }) => clearRefusal(formOf(target)));
document.addEventListener("htmx:response:error", ({ target, detail }) => showRefusal(formOf(target), problemOf(detail.ctx.text)));
document.addEventListener("htmx:error", () => toast(messages.offline));
