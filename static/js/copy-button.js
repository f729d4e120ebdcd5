// The copy button beside a token, link or snippet.

import { messages, showToast } from "./toast.js";

// Behind a proxy, only the browser knows the address that people use.
export function completeOwnAddresses() {
  for (const link of document.querySelectorAll("[data-own-address]")) link.value = new URL(link.value, location.href);
}

document.addEventListener("htmx:after:swap", completeOwnAddresses);

document.addEventListener("click", async ({ target }) => {
  const field = target.closest("[data-copy]")?.previousElementSibling;
  if (!field) return;
  field.select(); // all that can be done without HTTPS
  if (navigator.clipboard) {
    await navigator.clipboard.writeText(field.value);
    showToast(messages.copied);
  }
});
