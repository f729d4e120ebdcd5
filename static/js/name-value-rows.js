// Keeps an empty row at the end of a list of names and values.

document.addEventListener("input", ({ target }) => {
  const row = target.closest(".pairs__row");
  if (!row || row.nextElementSibling?.matches(".pairs__row")) return;
  const next = row.cloneNode(true);
  for (const field of next.children) field.value = "";
  row.after(next);
});
