// Takes a result away when its input changes, or is sent again.
//
// <form data-results="ID ID"> names the elements that hold what was worked out from its fields. So can a part of a form.

const outdated = new WeakSet(); // results whose input has changed since they were asked for

function clearResults(source) {
  for (let part = source.closest?.("[data-results]"); part; part = part.parentElement.closest("[data-results]")) {
    for (const id of part.dataset.results.split(" ")) {
      document.getElementById(id).replaceChildren();
      outdated.add(document.getElementById(id));
    }
  }
}

document.addEventListener("input", ({ target }) => {
  clearResults(target);
  const field = target.closest("form:not(#live) .field");
  for (const refusal of field?.querySelectorAll("[data-refusal]") ?? []) refusal.remove();
  for (const refused of field?.querySelectorAll("[aria-invalid]") ?? []) refused.ariaInvalid = null;
});

document.addEventListener("htmx:before:request", ({ target, detail: { ctx } }) => {
  if (target.closest?.("[data-results]")?.dataset.results.split(" ").includes(ctx.target?.id)) ctx.target.replaceChildren();
  outdated.delete(ctx.target);
});

// An answer that arrives after its input has changed is not shown either.
document.addEventListener("htmx:before:swap", (event) => outdated.has(event.detail.ctx.target) && event.preventDefault());
