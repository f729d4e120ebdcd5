// Uploads a chosen or dropped file, and puts its document id into the control's field.

import { authHeaders } from "./document-viewer.js";
import { messages, parseProblem } from "./toast.js";

const pendingUploads = new Set();
const latestRequests = new WeakMap(); // each box's request

export function setUpUploads(liveForm) {
  const { form } = liveForm;
  const boxOf = (element) => element.closest("[data-upload]");

  form.addEventListener("change", ({ target }) => {
    if (target.type !== "file" || !target.files[0]) return;
    upload(liveForm, boxOf(target), target.files[0]);
    target.value = "";
  });
  form.addEventListener("click", ({ target }) => target.matches("[data-upload-remove]") && setDocumentId(liveForm, boxOf(target), ""));
  form.addEventListener("dragover", (event) => event.target.closest(".upload__drop") && event.preventDefault());
  form.addEventListener("drop", (event) => {
    if (!event.target.closest(".upload__drop") || !event.dataTransfer.files[0]) return;
    event.preventDefault();
    upload(liveForm, boxOf(event.target), event.dataTransfer.files[0]);
  });

  // Continue and Submit wait for the uploads, so that none is left out of a submission.
  liveForm.addEventListener("command", (event) => {
    if (!pendingUploads.size || !("default" in event.detail.dataset)) return;
    event.preventDefault();
    Promise.all(pendingUploads).then((stored) => stored.every(Boolean) && event.detail.click());
  });
}

/** Uploads `file`, which may be a promise, and resolves to whether it was stored. */
export function upload(liveForm, box, file) {
  const done = postFile(liveForm, box, file).finally(() => pendingUploads.delete(done));
  pendingUploads.add(done);
  return done;
}

async function postFile(liveForm, box, file) {
  const progress = document.createElement("progress");
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  const body = new FormData();
  body.append("file", await file);
  latestRequests.get(box)?.abort(); // or a slow file would replace one that was chosen after it
  latestRequests.set(box, request);
  request.open("POST", "/api/documents");
  for (const header of Object.entries(authHeaders())) request.setRequestHeader(...header);
  box.querySelector(".field__error")?.remove();
  request.upload.onprogress = ({ loaded, total }) => box.append(Object.assign(progress, { max: total, value: loaded }));
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(body);
  });
  progress.remove();
  if (latestRequests.get(box) !== request) return true;
  if (request.status === 201) {
    await setDocumentId(liveForm, box, JSON.parse(request.responseText).id);
    return true;
  }
  const problem = request.status ? parseProblem(request.responseText) : { detail: messages.offline };
  const textContent = problem.errors?.[0].message ?? problem.detail;
  await liveForm.flush(); // or the next redraw would take the message away at once
  box.append(Object.assign(document.createElement("p"), { className: "field__error", role: "alert", textContent }));
  return false;
}

function setDocumentId(liveForm, box, id) {
  const field = box.querySelector("[type=hidden]");
  const hasFocus = box.contains(document.activeElement);
  field.value = id;
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  return liveForm.flush().then(() => hasFocus && box.querySelector("input:not([type=hidden]), button.thumbnail")?.focus());
}
