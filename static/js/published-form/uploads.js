// Continue and Submit wait for the uploads, and stop at one that failed, so that no file is left out unnoticed.
// Of several files that are given to a repeat's row at once, each further one gets a new row.

import { showToast } from "../toast.js";
import { pendingUploads, setUpUploads, trackUpload, upload } from "../upload.js";

export function setUpFormUploads(liveForm) {
  liveForm.form.addEventListener("change", ({ target }) => target.type === "file" && addRowsFor(liveForm, target, target.files));
  liveForm.form.addEventListener("drop", ({ target, dataTransfer }) => addRowsFor(liveForm, target.closest(".upload__drop")?.querySelector("input"), dataTransfer.files));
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

function addRowsFor(liveForm, chooser, [, ...files]) {
  if (!chooser?.multiple || !files.length || chooser.closest("[data-max-files]")) return;
  const repeat = chooser.closest(".repeat");
  const column = chooser.closest("[data-upload]").querySelector("[type=hidden]").name.split("@")[0];
  const listFields = () => [...repeat.querySelectorAll(`[name^="${column}@"]`)];

  async function addRows() {
    const uploads = [];
    for (const [position, file] of files.entries()) {
      const count = listFields().length;
      await liveForm.send({ do: "add-row", control: repeat.dataset.repeat, keep_focus: "true" });
      if (listFields().length === count) {
        showToast(repeat.dataset.leftOut.replace("{files}", () => files.slice(position).map(({ name }) => name).join(", ")));
        break;
      }
      uploads.push(upload(liveForm, listFields().at(-1).closest("[data-upload]"), file));
    }
    await Promise.all(uploads);
  }

  trackUpload(addRows());
}
