// Starts Fill from document, by the form's button or when a file is added, and has the form redrawn until it has ended.

import { showToast } from "../toast.js";
import { pendingUploads } from "../upload.js";

const POLL_DELAY = 2000; // a fill that fails, or that another tab began, raises no event here

/** What the server says of the Copilot's files and proposals. */
export const readReview = (liveForm) => ({ documents: [], marks: [], fills: [], due: {}, ...JSON.parse(liveForm.effects.review ?? "{}") });

export function setUpFilling(liveForm) {
  const tried = new Set(); // a fill that was refused waits for the user
  let isStarting = false;
  let isReset = false; // a new chat has read no file, but none has been added
  let timer;

  async function fill(name) {
    isStarting = true;
    await customElements.whenDefined("formside-chat");
    const chat = document.getElementById(`field-${name}`);
    const isStarted = await chat.fill().finally(() => (isStarting = false));
    if (isStarted) return;
    showToast(document.getElementById("review-texts")?.dataset.refused);
    chat.dispatchEvent(new Event("fill-refused", { bubbles: true }));
  }

  async function update() {
    clearTimeout(timer);
    if (readReview(liveForm).isWaiting) timer = setTimeout(() => liveForm.send().then((problem) => problem && !problem.status && update()), POLL_DELAY);
    await Promise.all(pendingUploads);
    const { due, isWaiting } = readReview(liveForm);
    if (!isWaiting && !isStarting && !Object.keys(due).length) tried.clear(); // the same files are due again when another is removed
    for (const [name, files] of Object.entries(due)) {
      if (isStarting || pendingUploads.size || tried.has(`${name} ${files}`)) continue;
      tried.add(`${name} ${files}`);
      if (!isReset) fill(name);
    }
    isReset = false;
  }

  liveForm.form.addEventListener("click", ({ target }) => {
    const name = target.closest("[data-fill]")?.dataset.fill;
    if (!name || isStarting) return;
    document.getElementById("review").focus();
    fill(name);
  });
  liveForm.form.addEventListener("formside-reset", () => (isReset = true));
  liveForm.addEventListener("rendered", update);
  update();
}
