// The entry script of ordinary pages: loads their shared behaviours, and confirms a save with a toast.

import "./copy-button.js";
import "./dependent-fields.js";
import "./document-viewer.js";
import "./filters.js";
import "./name-value-rows.js";
import "./form-errors.js";
import "./checkboxes.js";
import "./local-time.js";
import "./old-results.js";
import "./popups.js";
import "./time-fields.js";
import "./unsaved-changes.js"; // after the scripts that fill in fields
import { messages, showToast } from "./toast.js";

function showSavedToast() {
  if (location.hash !== "#saved") return;
  history.replaceState(null, "", location.pathname);
  showToast(messages.saved);
}

showSavedToast();
// On a phone, a row of tabs can be wider than the screen.
for (const tab of document.querySelectorAll(".page > .tabs [aria-current]")) {
  tab.parentElement.scrollLeft = tab.offsetLeft - (innerWidth - tab.offsetWidth) / 2;
}
// Saving on the page that it leads back to changes only the hash, which loads nothing.
addEventListener("hashchange", () => location.hash === "#saved" && location.reload());
// The hash stays if the user turned that reload down, to keep other changes.
document.addEventListener("htmx:before:request", () => location.hash === "#saved" && history.replaceState(null, "", location.pathname));
