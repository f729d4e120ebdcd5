// A control for several files. They are uploaded in turn, and each one that is left out is named, with the reason.

import { listDocumentIds, postFile, setDocumentIds, showFailures, trackUpload } from "../upload.js";
import { liveForm } from "./main.js";

const batches = new WeakMap(); // of each box that is uploading

liveForm.form.addEventListener("files", (event) => {
  const { target: box, detail: files } = event;
  if (!box.dataset.maxFiles) return;
  event.preventDefault();
  if (batches.has(box)) return batches.get(box).push(...files);
  batches.set(box, files);
  trackUpload(addFiles(box, files).finally(() => batches.delete(box)));
});

async function addFiles(box, files) {
  const failures = [];
  for (const file of files) {
    const isFull = listDocumentIds(box).length >= Number(box.dataset.maxFiles);
    const { id, failure } = isFull ? { failure: box.dataset.limit } : await postFile(liveForm, box, file);
    if (id) await setDocumentIds(liveForm, box, [...listDocumentIds(box), id]);
    else failures.push(`${file.name}: ${failure}`);
  }
  if (failures.length) showFailures(box, failures);
}
