// The Embed dialog. It is outside the live form, and asks for a redraw when it has changed the draft.

import htmx from "../../vendor/htmx/htmx.esm.min.js";
import "../copy-button.js";
import { messages, parseProblem, showToast } from "../toast.js";

export function setUpEmbedDialog(liveForm) {
  const dialog = document.body.appendChild(Object.assign(document.createElement("dialog"), { className: "embed" }));
  dialog.setAttribute("aria-labelledby", "embed-title");

  async function openDialog() {
    await liveForm.flush();
    // Behind a proxy, only the browser knows the address that people use.
    const query = new URLSearchParams({ server: location.origin, control: document.getElementById("state-selected").value });
    const response = await fetch(`${liveForm.form.getAttribute("action")}/embed?${query}`).catch(() => null);
    if (!response?.ok) return showToast(response ? parseProblem(await response.text()).detail : messages.offline);
    await htmx.swap({ text: await response.text(), target: dialog, sourceElement: dialog, swap: "innerHTML" });
    dialog.showModal();
  }

  liveForm.form.addEventListener("click", ({ target }) => target.closest("#embed") && openDialog());
  dialog.addEventListener("click", ({ target }) => target.closest("[data-close]") && dialog.close());
  dialog.addEventListener("keydown", (event) => event.stopPropagation()); // the canvas's keys are not for here
  dialog.addEventListener("close", () => liveForm.send());
}
