// Images that wait in the composer. Each is uploaded as soon as it is chosen, pasted or dropped.

import { request } from "./api.js";
import { element, iconButton } from "./dom.js";
import { t } from "./text.js";

const MAX_IMAGES = 4;

export class Attachments {
  element = element("div", { className: "pictures waiting" });
  #uploads = new Map(); // a promise of the id, by the box that shows it
  #token;
  #onTrouble;

  constructor(token, onTrouble) {
    this.#token = token;
    this.#onTrouble = onTrouble;
  }

  choose() {
    const input = element("input", { type: "file", multiple: true, accept: "image/png,image/jpeg,image/gif,image/webp,image/tiff" });
    input.onchange = () => this.add(input.files);
    input.click();
  }

  add(files) {
    this.#onTrouble(null);
    for (const file of files) {
      if (this.#uploads.size === MAX_IMAGES) return this.#onTrouble(new Error(t("A message can have up to 4 images.")));
      const box = element("div", {}, element("progress", { ariaLabel: t("Please wait") }), iconButton("close", t("Remove the image"), () => this.#remove(box)));
      this.element.append(box);
      this.#uploads.set(box, this.#upload(file, box));
    }
  }

  /** Their ids, once they are stored. If one was refused, there are none to send. */
  async ids() {
    const ids = await Promise.all(this.#uploads.values());
    return ids.includes(null) ? null : ids;
  }

  clear() {
    for (const box of [...this.#uploads.keys()]) this.#remove(box);
  }

  async #upload(file, box) {
    const body = new FormData();
    body.append("file", file);
    try {
      const { id, type } = await (await request(this.#token, "POST", "documents", body)).json();
      if (!type.startsWith("image/")) throw new Error(t("Attach an image, not a PDF."));
      box.firstChild.replaceWith(thumbnail(this.#token, id, file.name));
      return id;
    } catch (problem) {
      this.#remove(box);
      this.#onTrouble(problem);
      return null;
    }
  }

  #remove(box) {
    this.#uploads.delete(box);
    box.remove();
  }
}

export function thumbnail(token, id, name = t("Image")) {
  const picture = element("img", { alt: name });
  request(token, "GET", `documents/${id}/pages/1?size=320`)
    .then(async (response) => (picture.src = URL.createObjectURL(await response.blob())))
    .catch(() => {}); // its name still shows
  return picture;
}
