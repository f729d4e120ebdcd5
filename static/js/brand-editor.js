// The editor of the workspace's brand: keeps the colour's picker and its code in step, and redraws the preview.

import htmx from "../vendor/htmx/htmx.esm.min.js";
import "./logo-field.js";

const DEBOUNCE_DELAY = 150;

const [form, picker, code, preview] = ["brand-form", "colour-picker", "color", "brand-preview"].map((id) => document.getElementById(id));
let timer;

async function redraw() {
  const asked = timer;
  const response = await fetch("/admin/brand/preview", { method: "POST", body: new URLSearchParams(new FormData(form)) }).catch(() => null);
  const text = response?.ok && (await response.text()); // a half-typed setting keeps the last preview, and Save explains it
  if (text && asked === timer) htmx.swap({ text, target: preview, sourceElement: preview, swap: "innerMorph" });
}

form.addEventListener("input", ({ target }) => {
  if (target === picker) code.value = picker.value;
  if (target === code && /^\s*#?[\da-f]{6}\s*$/i.test(code.value)) picker.value = code.value = `#${code.value.trim().slice(-6)}`;
  clearTimeout(timer);
  timer = setTimeout(redraw, DEBOUNCE_DELAY);
});
// Saving would otherwise leave out a logo that is still on its way.
form.addEventListener("htmx:before:request", (event) => form.querySelector("progress:not([hidden])") && event.preventDefault());
