// Warns before leaving a page on which an editor has changes that are not saved.

// Empty values are left out, since a list of rows grows an empty one by itself.
const readEntries = (form) => JSON.stringify([...new FormData(form)].filter(([, value]) => typeof value === "string" && value));

const editors = [...document.querySelectorAll("form[data-editor]")];
const saved = new Map(editors.map((form) => [form, "editedEarly" in form.dataset ? null : readEntries(form)]));

document.addEventListener("htmx:after:request", ({ target, detail }) => {
  const form = target.closest?.("form");
  if (detail.ctx.hx.redirect && saved.has(form)) saved.set(form, readEntries(form)); // it was saved, or deleted
});

addEventListener("beforeunload", (event) => {
  if ([...saved].some(([form, entries]) => form.isConnected && readEntries(form) !== entries)) event.preventDefault();
});
