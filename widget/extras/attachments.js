// Uploads and shows a prompt's attachments. Each is uploaded as soon as it is chosen, pasted or dropped.

import { element, icon, iconButton, ICONS } from "../dom.js";
import { addStyles } from "../styles.js";
import { imageCanvas } from "./files.js";
import { t } from "./i18n.js";

const MAX_FILES = 4;

ICONS.file = "M15 2H6a2 2 0 0 0-2 2v16a2 2 0 0 0 2 2h12a2 2 0 0 0 2-2V7zM14 2v4a2 2 0 0 0 2 2h4M16 13H8M16 17H8";

addStyles(`
.document { display: flex; align-items: center; gap: 8px; max-width: 220px; padding: 8px 12px; font-size: 13px; > span { overflow: hidden; text-overflow: ellipsis; white-space: nowrap; } }
.user .document { align-self: end; border: 1px solid var(--border); border-radius: 8px; }
.user .part { order: -1; }
.waiting:empty { display: none; }
.waiting > div { position: relative; display: grid; place-items: center; min-width: 72px; height: 74px; border: 1px solid var(--border); border-radius: 8px; }
.waiting progress { width: 56px; accent-color: var(--link); }
.waiting .icon { position: absolute; top: -6px; right: -6px; width: 24px; height: 24px; border-radius: 50%; }
`);

function thumbnail(client, { id, type, name }) {
  if (type?.startsWith("image/")) return imageCanvas(client, `documents/${id}/pages/1?size=320`, name);
  return element("span", { className: "document", title: name }, icon("file"), element("span", { content: name }));
}

export async function render(box, { attachments }, { session: { client } }) {
  const files = await Promise.all(attachments.map((id) => client.json("GET", `documents/${id}`).catch(() => ({ name: t("A file") }))));
  box.replaceChildren(element("p", { className: "row pictures" }, ...files.map((file) => thumbnail(client, file))));
}

const instances = new WeakMap(); // by chat

export function attachFiles(chat, files) {
  if (!instances.has(chat)) instances.set(chat, new PendingAttachments(chat));
  instances.get(chat).add(files);
  return instances.get(chat);
}

class PendingAttachments {
  #element = element("div", { className: "row pictures waiting" });
  #uploads = new Map(); // a promise of the id, by the box that shows it
  #chat;

  constructor(chat) {
    this.#chat = chat;
    chat.composer.element.prepend(this.#element);
  }

  add(files) {
    this.#chat.showError(null);
    for (const file of files) {
      if (this.#uploads.size === MAX_FILES) return this.#chat.showError(new Error(this.#chat.translate(t("A message can have up to 4 files."))));
      const box = element("div", {}, element("progress", { ariaLabel: t("Please wait") }), iconButton("close", t("Remove %(name)s", { name: file.name }), () => this.#remove(box), "filled"));
      this.#element.append(box);
      this.#uploads.set(box, this.#upload(file, box));
    }
  }

  /** Waits for the uploads and returns their document ids, or null if one failed. */
  async ids() {
    const ids = await Promise.all(this.#uploads.values());
    return ids.includes(null) ? null : ids;
  }

  clear() {
    for (const box of [...this.#uploads.keys()]) this.#remove(box);
  }

  async #upload(file, box) {
    const { client, opening } = this.#chat.session;
    const body = new FormData();
    body.append("file", file);
    try {
      const place = new URLSearchParams(["form", "control"].map((name) => [name, this.#chat.host.getAttribute(name) ?? ""]));
      const stored = await client.json("POST", `documents?${place}`, body);
      if (!opening.takesFiles && !stored.type.startsWith("image/")) throw new Error(this.#chat.translate(t("Attach an image. This chat takes no other files.")));
      box.firstChild.replaceWith(thumbnail(client, stored));
      return stored.id;
    } catch (error) {
      this.#remove(box);
      this.#chat.showError(error);
      return null;
    }
  }

  #remove(box) {
    if (box.matches(":focus-within")) this.#chat.composer.focus();
    this.#uploads.delete(box);
    box.remove();
  }
}
