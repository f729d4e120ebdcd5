// A receipt: its private link, closing it on a shared computer, and its place in the browser's history.

import { completeOwnAddresses } from "../copy-button.js";
import { messages, showToast } from "../toast.js";

completeOwnAddresses();

document.addEventListener("click", async ({ target }) => {
  const path = target.closest("[data-close-receipt]")?.dataset.closeReceipt;
  if (!path) return;
  const response = await fetch(`${path}/close`, { method: "POST" }).catch(() => null);
  if (response?.ok) location.replace(path);
  else showToast(messages.offline);
});

// After a reload, the entries before this one are still the steps of the form.
if (!document.getElementById("live")) addEventListener("popstate", () => location.reload());

/** Gives a submitted form its receipt's address, and leads there from a page whose form has been sent already. */
export function setUpReceipt(liveForm) {
  const showAddress = () => liveForm.effects.receipt && history.replaceState({ ...history.state, isReceipt: true }, "", liveForm.effects.receipt);
  liveForm.addEventListener("rendered", showAddress);
  liveForm.addEventListener("rendered", completeOwnAddresses);
  addEventListener("popstate", (event) => {
    if (liveForm.isClosed || !event.state?.isReceipt) return showAddress();
    event.stopImmediatePropagation(); // Forward, from a new form: this entry is not one of its steps
    location.reload();
  });
  document.addEventListener("language", () => liveForm.effects.receipt && setTimeout(() => location.reload())); // once the address has the language

  const notice = document.getElementById("sent-already");
  liveForm.addEventListener("failed", (event) => {
    if (!["submitted", "not_returned"].includes(event.detail.code)) return;
    event.preventDefault();
    notice.querySelector("span").textContent = event.detail.detail;
    notice.hidden = false;
  });
  notice.querySelector("button").addEventListener("click", () => liveForm.send({ do: "receipt" }));
}
