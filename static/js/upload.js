// Stores a chosen or dropped file, and puts its id into the control's field.

import { authorization } from "./documents.js";
import { messages, problemOf } from "./feedback.js";

const underWay = new Set();
const latest = new WeakMap(); // each box's request

export function connectUploads(live) {
  const { form } = live;
  const boxOf = (element) => element.closest("[data-upload]");

  form.addEventListener("change", ({ target }) => {
    if (target.type !== "file" || !target.files[0]) return;
    upload(live, boxOf(target), target.files[0]);
    target.value = "";
  });
  form.addEventListener("click", ({ target }) => target.matches("[data-upload-remove]") && fill(live, boxOf(target), ""));
  form.addEventListener("dragover", (event) => event.target.closest(".upload__drop") && event.preventDefault());
  form.addEventListener("drop", (event) => {
    if (!event.target.closest(".upload__drop") || !event.dataTransfer.files[0]) return;
    event.preventDefault();
    upload(live, boxOf(event.target), event.dataTransfer.files[0]);
  });

  // Going on waits for the files, so that none is left out of a submission.
  live.addEventListener("command", (event) => {
    if (!underWay.size || !("default" in event.detail.dataset)) return;
    event.preventDefault();
    Promise.all(underWay).then((stored) => stored.every(Boolean) && event.detail.click());
  });
}

/** `file` may be a promise. Gives whether it was stored. */
export function upload(live, box, file) {
  const done = store(live, box, file).finally(() => underWay.delete(done));
  underWay.add(done);
  return done;
}

async function store(live, box, file) {
  const progress = document.createElement("progress");
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  const body = new FormData();
  body.append("file", await file);
  latest.get(box)?.abort(); // or a slow file would replace one that was chosen after it
  latest.set(box, request);
  request.open("POST", "/api/documents");
  for (const header of Object.entries(authorization())) request.setRequestHeader(...header);
  box.querySelector(".field__error")?.remove();
  request.upload.onprogress = ({ loaded, total }) => box.append(Object.assign(progress, { max: total, value: loaded }));
  await new Promise((resolve) => {
    request.onloadend = resolve;
    request.send(body);
  });
  progress.remove();
  if (latest.get(box) !== request) return true;
  if (request.status === 201) {
    await fill(live, box, JSON.parse(request.responseText).id);
    return true;
  }
  const problem = request.status ? problemOf(request.responseText) : { detail: messages.offline };
  const textContent = problem.errors?.[0].message ?? problem.detail;
  await live.settled(); // or the next redraw would take the message away at once
  box.append(Object.assign(document.createElement("p"), { className: "field__error", role: "alert", textContent }));
  return false;
}

function fill(live, box, id) {
  const field = box.querySelector("[type=hidden]");
  const hasFocus = box.contains(document.activeElement);
  field.value = id;
  for (const type of ["input", "change"]) field.dispatchEvent(new Event(type, { bubbles: true }));
  return live.settled().then(() => hasFocus && box.querySelector("input:not([type=hidden]), button.thumbnail")?.focus());
}
