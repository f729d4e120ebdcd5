// Shows why the server refused an htmx request, beside the fields that it names.

import "../vendor/htmx/htmx.esm.min.js";
import { messages, problemOf, toast } from "./feedback.js";

function note(className, text) {
  const element = Object.assign(document.createElement("p"), { className, textContent: text, role: "alert" });
  element.dataset.refusal = "";
  return element;
}

document.addEventListener("htmx:before:request", ({ target }) => {
  const form = target.closest?.("form:not(#live)");
  for (const old of form?.querySelectorAll("[data-refusal]") ?? []) old.remove();
  for (const field of form?.querySelectorAll("[aria-invalid]") ?? []) field.ariaInvalid = null;
});

document.addEventListener("htmx:response:error", ({ target, detail }) => {
  const problem = problemOf(detail.ctx.text);
  const form = target.closest("form:not(#live)");
  if (!form) return toast(problem.detail);

  const unplaced = problem.errors ? [] : [problem.detail];
  for (const { path, message } of problem.errors ?? []) {
    const field = form.querySelector(`.field [name="${CSS.escape(path)}"]:enabled`);
    if (field) {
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
});

document.addEventListener("htmx:error", () => toast(messages.offline));
