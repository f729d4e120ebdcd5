// Continue and Submit wait for the uploads, and stop at one that failed, so that no file is left out unnoticed.

import { pendingUploads, setUpUploads } from "../upload.js";

export function setUpFormUploads(liveForm) {
  setUpUploads(liveForm);
  liveForm.addEventListener("command", async (event) => {
    if (!("default" in event.detail.dataset)) return;
    const failure = liveForm.form.querySelector(".upload__failure");
    if (pendingUploads.size) {
      event.preventDefault();
      const { send } = event.detail.dataset;
      await Promise.all(pendingUploads);
      if (event.detail.dataset.send === send) event.detail.click(); // or a notice has come meanwhile, to be read first
    } else if (failure) {
      event.preventDefault();
      await liveForm.send({ do: "go-to", page: failure.closest("[data-page]")?.dataset.page ?? "" });
      failure.querySelector("button").focus();
    }
  });
}
