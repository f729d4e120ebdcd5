// The Embed dialog. It is outside the live form, and asks for a redraw when it has changed the draft.

import htmx from "../../vendor/htmx/htmx.esm.min.js";
import "../copying.js";
import { messages, problemOf, toast } from "../feedback.js";

export function connectEmbedding(live) {
  const dialog = document.body.appendChild(Object.assign(document.createElement("dialog"), { className: "embed" }));
  dialog.setAttribute("aria-labelledby", "embed-title");

  async function open() {
    await live.settled();
    // Behind a proxy, only the browser knows the address that people use.
    const query = new URLSearchParams({ server: location.origin, control: document.getElementById("state-selected").value });
    const response = await fetch(`${live.form.getAttribute("action")}/embed?${query}`).catch(() => null);
    if (!response?.ok) return toast(response ? problemOf(await response.text()).detail : messages.offline);
    await htmx.swap({ text: await response.text(), target: dialog, sourceElement: dialog, swap: "innerHTML" });
    dialog.showModal();
  }

  live.form.addEventListener("click", ({ target }) => target.closest("#embed") && open());
  dialog.addEventListener("click", ({ target }) => target.closest("[data-close]") && dialog.close());
  dialog.addEventListener("keydown", (event) => event.stopPropagation()); // the canvas's keys are not for here
  dialog.addEventListener("close", () => live.send());
}
