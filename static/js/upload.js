// Uploads a chosen or dropped file, and puts its document id into the control's field.

import { authHeaders } from "./document-viewer.js";
import { messages, parseProblem } from "./toast.js";

export const pendingUploads = new Set();
const latestRequests = new WeakMap(); // each box's request
const statuses = new Map(); // by field name: the progress bar or the failure, which a redraw would take away

const fieldOf = (box) => box.querySelector("[type=hidden]");

export function setUpUploads(liveForm) {
  const { form } = liveForm;
  const boxOf = (element) => element.closest("[data-upload]");

  form.addEventListener("change", ({ target }) => {
    if (target.type !== "file" || !target.files[0]) return;
    upload(liveForm, boxOf(target), target.files[0]);
    target.value = "";
  });
  form.addEventListener("click", ({ target }) => {
    if (target.matches("[data-upload-remove]")) setDocumentId(liveForm, boxOf(target), "");
    if (!target.matches("[data-upload-dismiss]")) return;
    const box = boxOf(target);
    showStatus(box, null);
    box.dispatchEvent(new Event("dismissed", { bubbles: true }));
    focusInside(box);
  });
  form.addEventListener("dragover", (event) => event.target.closest(".upload__drop") && event.preventDefault());
  form.addEventListener("drop", (event) => {
    if (!event.target.closest(".upload__drop") || !event.dataTransfer.files[0]) return;
    event.preventDefault();
    upload(liveForm, boxOf(event.target), event.dataTransfer.files[0]);
  });

  liveForm.addEventListener("rendered", () => {
    for (const box of form.querySelectorAll("[data-upload]")) {
      const status = statuses.get(fieldOf(box).name);
      if (!status || box.contains(status)) continue;
      status.role = null; // it has been announced
      box.append(status);
    }
  });
  addEventListener("beforeunload", (event) => pendingUploads.size && event.preventDefault());
}

/** Shows an element under a box until it is replaced, or nothing for null. */
export function showStatus(box, status) {
  const { name } = fieldOf(box);
  statuses.get(name)?.remove();
  statuses.set(name, status);
  if (status) box.append(Object.assign(status, { id: `${name}-status` })); // with an id, no redraw morphs it into something else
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
  request.open("POST", `/api/documents?form=${liveForm.form.dataset.form ?? ""}`); // so that it is deleted with its form
  for (const header of Object.entries(authHeaders())) request.setRequestHeader(...header);
  showStatus(box, progress);
  request.upload.onprogress = ({ loaded, total }) => Object.assign(progress, { max: total, value: loaded });
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(body);
  });
  if (latestRequests.get(box) !== request) return true;
  if (request.status === 201) {
    showStatus(box, null);
    await setDocumentId(liveForm, box, JSON.parse(request.responseText).id);
    return true;
  }
  const problem = request.status ? parseProblem(request.responseText) : { detail: messages.offline };
  showStatus(box, renderFailure(problem.errors?.[0].message ?? problem.detail, box.dataset.upload));
  return false;
}

function renderFailure(message, dismissLabel) {
  const failure = Object.assign(document.createElement("div"), { className: "upload__failure", role: "alert" });
  failure.append(Object.assign(document.createElement("p"), { className: "field__error", textContent: message }));
  if (dismissLabel) {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "button", textContent: dismissLabel });
    button.dataset.uploadDismiss = "";
    failure.append(button);
  }
  return failure;
}

function setDocumentId(liveForm, box, id) {
  const field = fieldOf(box);
  const hasFocus = box.contains(document.activeElement);
  field.value = id;
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  return liveForm.flush().then(() => hasFocus && focusInside(box));
}

const focusInside = (box) => box.querySelector("input:not([type=hidden]), button.thumbnail")?.focus();
