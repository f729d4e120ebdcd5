// The signature pad. A signature is drawn, or typed by those who use a keyboard, and is stored as an image.

import { showStatus, upload } from "../upload.js";
import { liveForm } from "./main.js";

const unsavedPads = new WeakSet(); // pads with a signature that is not stored yet

setUpSignatures();

function setUpSignatures() {
  const { form } = liveForm;
  const padOf = (element) => element.closest(".signature");

  function saveSignature(pad) {
    if (!unsavedPads.delete(pad)) return pad.querySelector("input").focus();
    const picture = new Promise((resolve) => pad.querySelector("canvas").toBlob(resolve));
    const file = picture.then((blob) => new File([blob], "signature.png"));
    upload(liveForm, pad.closest("[data-upload]"), file).then((isStored) => isStored || unsavedPads.add(pad));
  }

  form.addEventListener("pointerdown", (event) => {
    if (event.target.matches(".signature canvas") && !event.target.closest(":disabled")) startStroke(event);
  });
  form.addEventListener("input", ({ target }) => padOf(target) && drawTypedName(padOf(target), target.value));
  form.addEventListener("keydown", ({ target, key }) => key === "Enter" && target.matches(".signature input") && saveSignature(padOf(target)));
  form.addEventListener("click", ({ target }) => {
    if (target.dataset.signature === "keep") saveSignature(padOf(target));
    if (target.dataset.signature === "clear") clearPad(padOf(target));
  });
  // A signature whose upload failed is tried again when the pad is left, unless the user has gone on without it.
  form.addEventListener("dismissed", ({ target }) => target.querySelectorAll(".signature").forEach(clearPad));
  // Leaving a signed pad saves it, so that a signature is not lost for want of a click.
  const findUnsaved = () => [...form.querySelectorAll(".signature")].filter((pad) => unsavedPads.has(pad));
  const saveOthers = ({ target }) => findUnsaved().forEach((pad) => pad.closest("[data-upload]").contains(target) || saveSignature(pad));
  for (const type of ["pointerdown", "focusin"]) document.addEventListener(type, saveOthers, { capture: true });
  document.addEventListener("visibilitychange", () => document.hidden && findUnsaved().forEach(saveSignature));
  addEventListener("beforeunload", (event) => findUnsaved().length && event.preventDefault());
}

function clearPad(pad) {
  drawTypedName(pad, (pad.querySelector("input").value = ""));
  showStatus(pad.closest("[data-upload]"), null);
}

function startStroke(start) {
  const canvas = start.target;
  const context = Object.assign(canvas.getContext("2d"), { lineWidth: 4, lineCap: "round", lineJoin: "round" });
  const scale = canvas.width / canvas.clientWidth;
  const extendStroke = ({ offsetX, offsetY }) => {
    context.lineTo(offsetX * scale, offsetY * scale);
    context.stroke();
  };
  unsavedPads.add(canvas.closest(".signature"));
  context.beginPath();
  extendStroke(start);
  canvas.setPointerCapture(start.pointerId);
  canvas.onpointermove = extendStroke;
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
}

function drawTypedName(pad, name) {
  const canvas = pad.querySelector("canvas");
  const context = Object.assign(canvas.getContext("2d"), { font: "italic 96px Georgia, serif", textBaseline: "middle" });
  context.clearRect(0, 0, canvas.width, canvas.height);
  context.fillText(name, 40, canvas.height / 2, canvas.width - 80);
  if (name.trim()) unsavedPads.add(pad);
  else unsavedPads.delete(pad);
}
