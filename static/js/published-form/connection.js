// Tells the user that the connection has dropped and that they can type on, and then when all is saved again.

import { showToast } from "../toast.js";

const RETRY_DELAY = 3000;
const TIMEOUT = 30_000;

export function setUpConnection(liveForm) {
  const notice = document.getElementById("offline");
  const { typing, pressing, back } = notice.dataset;
  const isOffline = () => !notice.hidden;
  let timer;

  function show(text) {
    notice.hidden = !liveForm.form.toggleAttribute("data-offline", Boolean(text));
    if (notice.textContent !== text) notice.textContent = text;
  }

  // With nothing to save, this still finds out what became of a Submit whose answer was lost.
  const tryAgain = () => isOffline() && liveForm.isIdle && liveForm.send();

  liveForm.timeout = TIMEOUT;
  liveForm.addEventListener("failed", (event) => {
    if (event.detail.code) return show(""); // the server has answered
    event.preventDefault();
    show(event.detail.wasCommand || notice.textContent.includes(pressing) ? `${typing} ${pressing}` : typing);
    clearTimeout(timer);
    timer = setTimeout(tryAgain, RETRY_DELAY);
  });
  liveForm.addEventListener("rendered", () => {
    if (!isOffline()) return;
    show("");
    if (!liveForm.isClosed) showToast(back);
  });
  addEventListener("online", () => isOffline() && liveForm.send());
}
