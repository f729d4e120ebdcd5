// Uploads a chosen or dropped file, and puts its document id into the control's field.

import { authHeaders } from "./document-viewer.js";
import { messages, parseProblem } from "./toast.js";

export const pendingUploads = new Set();
const latestRequests = new WeakMap(); // each box's request
const statuses = new Map(); // by field name: the progress bar or the failure, for when its box is drawn anew

const fieldOf = (box) => box.querySelector("[type=hidden]");
const statusOf = (box) => box.querySelector(".upload__status");
export const listDocumentIds = (box) => fieldOf(box).value.split(" ").filter(Boolean);

export function setUpUploads(liveForm) {
  const { form } = liveForm;
  const boxOf = (element) => element.closest("[data-upload]");

  // A box for several files takes them itself, and cancels the event.
  function takeFiles(box, [...files]) {
    if (box.dispatchEvent(new CustomEvent("files", { bubbles: true, cancelable: true, detail: files }))) upload(liveForm, box, files[0]);
  }

  form.addEventListener("change", ({ target }) => {
    if (target.type !== "file" || !target.files[0] || !boxOf(target)) return;
    takeFiles(boxOf(target), target.files);
    target.value = "";
  });
  form.addEventListener("click", ({ target }) => {
    if (target.matches("[data-upload-remove]")) removeDocument(liveForm, boxOf(target), target.dataset.uploadRemove);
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
    takeFiles(boxOf(event.target), event.dataTransfer.files);
  });

  liveForm.addEventListener("rendered", () => {
    for (const box of statuses.size ? form.querySelectorAll("[data-upload]") : []) {
      const status = statuses.get(fieldOf(box).name);
      if (!status || box.contains(status)) continue;
      status.role = null; // it has been announced
      statusOf(box).replaceChildren(status);
    }
  });
  addEventListener("beforeunload", (event) => pendingUploads.size && event.preventDefault());
}

/** Shows an element under a box until it is replaced, or nothing for null. */
export function showStatus(box, status) {
  const { name } = fieldOf(box);
  statuses.get(name)?.remove();
  statuses.set(name, status);
  if (status) statusOf(box).append(status);
}

/** Uploads `file`, which may be a promise, and resolves to whether it was stored. */
export function upload(liveForm, box, file) {
  return trackUpload(
    postFile(liveForm, box, file).then(async ({ id, failure }) => {
      if (failure) showFailures(box, [failure]);
      if (id) await setDocumentIds(liveForm, box, [id]);
      return !failure;
    }),
  );
}

/** Has the form wait for this work before it goes on. */
export function trackUpload(work) {
  const done = work.finally(() => pendingUploads.delete(done));
  pendingUploads.add(done);
  return done;
}

/** Resolves to the document's `id`, or to a `failure`, or to neither if a later file has taken its place. */
export async function postFile(liveForm, box, file) {
  const progress = Object.assign(document.createElement("progress"), { ariaLabel: (await file).name });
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
  if (latestRequests.get(box) !== request) return {};
  showStatus(box, null);
  if (request.status === 201) {
    const { id, type } = JSON.parse(request.responseText);
    const isAllowed = (box.dataset.types ?? "").split(" ").some((start) => type.startsWith(start));
    return isAllowed ? { id } : { failure: box.dataset.refusal };
  }
  const problem = request.status ? parseProblem(request.responseText) : { detail: messages.offline };
  return { failure: problem.errors?.[0].message ?? problem.detail };
}

export function showFailures(box, reasons) {
  const dismissLabel = box.dataset.upload;
  const failure = Object.assign(document.createElement("div"), { className: "upload__failure", role: "alert" });
  failure.append(Object.assign(document.createElement("p"), { className: "field__error", innerText: reasons.join("\n") }));
  if (dismissLabel) {
    const button = Object.assign(document.createElement("button"), { type: "button", className: "button", textContent: dismissLabel });
    button.dataset.uploadDismiss = "";
    failure.append(button);
  }
  showStatus(box, failure);
}

function removeDocument(liveForm, box, id) {
  return setDocumentIds(liveForm, box, listDocumentIds(box).filter((each) => each !== id));
}

export async function setDocumentIds(liveForm, box, ids) {
  const field = fieldOf(box);
  const hadFocus = box.contains(document.activeElement);
  field.value = ids.join(" ");
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  await liveForm.flush();
  const hasMovedOn = document.activeElement !== document.body && !box.contains(document.activeElement);
  if (hadFocus && !hasMovedOn) focusInside(box);
}

const focusInside = (box) => box.querySelector("input:not([type=hidden]), button.thumbnail")?.focus();
