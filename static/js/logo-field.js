// Uploads a chosen logo, and puts its id into the hidden field beside it.

import { postFile } from "./post-file.js";
import { parseProblem } from "./toast.js";

let latestUpload;

function setLogo(box, id) {
  const field = box.querySelector("[type=hidden]");
  field.value = id;
  field.dispatchEvent(new Event("input", { bubbles: true }));
}

document.addEventListener("change", async ({ target }) => {
  const box = target.closest("[data-logo-field]");
  if (!box || !target.files?.[0]) return;
  const [progress, error] = box.querySelectorAll("progress, [role=alert]");
  const upload = (latestUpload = postFile("/api/brand/logos", target.files[0], progress));
  target.value = error.textContent = "";
  progress.hidden = false;
  const request = await upload;
  if (upload !== latestUpload) return; // a later file has taken its place
  progress.hidden = true;
  const reply = parseProblem(request.responseText);
  if (request.status === 201) setLogo(box, reply.id);
  else error.textContent = reply.errors?.[0].message ?? reply.detail;
});

document.addEventListener("click", ({ target }) => {
  if (!target.matches("[data-remove-logo]")) return;
  const box = target.closest("[data-logo-field]");
  box.querySelector("[type=file]").focus();
  setLogo(box, "");
});
