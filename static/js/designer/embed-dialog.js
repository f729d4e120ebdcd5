// The Embed dialog. It is outside the live form, and asks for a redraw when it has changed the draft.

import htmx from "../../vendor/htmx/htmx.esm.min.js";
import "../copy-button.js";
import { messages, parseProblem, showToast } from "../toast.js";

export function setUpEmbedDialog(liveForm) {
  const dialog = document.body.appendChild(Object.assign(document.createElement("dialog"), { className: "embed" }));
  dialog.setAttribute("aria-labelledby", "embed-title");

  async function openDialog() {
    await liveForm.flush();
    const control = document.getElementById("state-selected").value;
    // Behind a proxy, only the browser knows the address that people use.
    const query = new URLSearchParams({ server: location.origin, ...(control && { control }) });
    const response = await fetch(`${liveForm.form.getAttribute("action")}/embed?${query}`).catch(() => null);
    if (!response?.ok) return showToast(response ? parseProblem(await response.text()).detail : messages.offline);
    await htmx.swap({ text: await response.text(), target: dialog, sourceElement: dialog, swap: "innerHTML" });
    dialog.showModal();
  }

  function findUnsavedOrigins() {
    const field = dialog.open && dialog.querySelector("#allowed-origins");
    return field && field.value.trim() !== field.defaultValue ? field : null;
  }

  function closeDialog(event) {
    event.preventDefault();
    const field = findUnsavedOrigins();
    if (!field || confirm(field.dataset.discardQuestion)) dialog.close();
  }

  liveForm.form.addEventListener("click", ({ target }) => target.closest("#embed") && openDialog());
  dialog.addEventListener("click", (event) => event.target.closest("[data-close]") && closeDialog(event));
  dialog.addEventListener("cancel", closeDialog);
  dialog.addEventListener("keydown", (event) => {
    event.stopPropagation(); // the canvas's keys are not for here
    if (event.key === "Escape") closeDialog(event); // a browser does not let a second `cancel` be refused
  });
  dialog.addEventListener("input", ({ target }) => target.id === "allowed-origins" && dialog.querySelector(".badge--good")?.remove());
  addEventListener("beforeunload", (event) => findUnsavedOrigins() && event.preventDefault());
  dialog.addEventListener("close", () => liveForm.send());
}
