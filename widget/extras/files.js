// Shows and downloads files that need the user's token. An image is drawn on a canvas, which a host's img-src cannot block.

import { button, element, icon, ICONS, setProps } from "../dom.js";
import { addStyles } from "../styles.js";
import { t } from "./i18n.js";

ICONS.download = "M12 15V3M21 15v4a2 2 0 0 1-2 2H5a2 2 0 0 1-2-2v-4M7 10l5 5 5-5";

addStyles(`
canvas { display: block; max-width: 100%; max-height: 240px; object-fit: contain; background: var(--shade); border-radius: 7px; }
.pictures canvas { max-width: 160px; height: 72px; }
.file { display: grid; justify-items: start; gap: 6px; }
.file button { display: flex; align-items: center; gap: 8px; text-align: start; }
`);

const fetchBlob = async (client, path) => (await client.request("GET", path)).blob();

export function imageCanvas(client, path, name) {
  const canvas = element("canvas", { role: "img", ariaLabel: name, width: 72, height: 72 });
  fetchBlob(client, path)
    .then(createImageBitmap)
    .then((bitmap) => Object.assign(canvas, { width: bitmap.width, height: bitmap.height }).getContext("2d").drawImage(bitmap, 0, 0))
    .catch(() => (canvas.hidden = true));
  return canvas;
}

export function fileDownload(chat, { id, name, kind }) {
  const { client } = chat.session;
  const path = `${chat.session.path}/files/${id}`;
  async function save() {
    // Without its type, so that opening the link's address can never run it as a page of the host site.
    const href = URL.createObjectURL(new Blob([await fetchBlob(client, path)], { type: "application/octet-stream" }));
    element("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
  const download = setProps(button(name, () => chat.attempt(save)), { ariaLabel: t("Download %(name)s", { name }) });
  download.prepend(icon("download"));
  return element("div", { className: "file" }, kind === "image" ? imageCanvas(client, path, name) : "", download);
}
