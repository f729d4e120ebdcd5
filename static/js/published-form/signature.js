// A signature is drawn, or typed for those who use a keyboard. Either way it is stored as a picture.

import { upload } from "../upload.js";

const inked = new WeakSet(); // pads with a signature that is not stored yet

export function connectSignatures(live) {
  const { form } = live;
  const padOf = (element) => element.closest(".signature");

  function keep(pad) {
    if (!inked.delete(pad)) return pad.querySelector("input").focus();
    const picture = new Promise((resolve) => pad.querySelector("canvas").toBlob(resolve));
    const file = picture.then((blob) => new File([blob], "signature.png"));
    upload(live, pad.closest("[data-upload]"), file).then((isStored) => isStored || inked.add(pad));
  }

  form.addEventListener("pointerdown", (event) => {
    if (event.target.matches(".signature canvas") && !event.target.closest(":disabled")) draw(event);
  });
  form.addEventListener("input", ({ target }) => padOf(target) && write(padOf(target), target.value));
  form.addEventListener("keydown", ({ target, key }) => key === "Enter" && target.matches(".signature input") && keep(padOf(target)));
  form.addEventListener("click", ({ target }) => {
    if (target.dataset.signature === "keep") keep(padOf(target));
    if (target.dataset.signature === "clear") write(padOf(target), (padOf(target).querySelector("input").value = ""));
  });
  // Someone who has signed and goes on to something else has not forgotten to sign.
  for (const type of ["pointerdown", "focusin"]) {
    const keepOthers = ({ target }) => form.querySelectorAll(".signature").forEach((pad) => !pad.contains(target) && inked.has(pad) && keep(pad));
    document.addEventListener(type, keepOthers, { capture: true });
  }
}

function draw(start) {
  const canvas = start.target;
  const pen = Object.assign(canvas.getContext("2d"), { lineWidth: 4, lineCap: "round", lineJoin: "round" });
  const scale = canvas.width / canvas.clientWidth;
  const follow = ({ offsetX, offsetY }) => {
    pen.lineTo(offsetX * scale, offsetY * scale);
    pen.stroke();
  };
  inked.add(canvas.closest(".signature"));
  pen.beginPath();
  follow(start);
  canvas.setPointerCapture(start.pointerId);
  canvas.onpointermove = follow;
  canvas.onlostpointercapture = () => (canvas.onpointermove = null);
}

function write(pad, name) {
  const canvas = pad.querySelector("canvas");
  const pen = Object.assign(canvas.getContext("2d"), { font: "italic 96px Georgia, serif", textBaseline: "middle" });
  pen.clearRect(0, 0, canvas.width, canvas.height);
  pen.fillText(name, 40, canvas.height / 2, canvas.width - 80);
  if (name.trim()) inked.add(pad);
  else inked.delete(pad);
}
