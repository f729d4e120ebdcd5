// Renders a D2 code block as a diagram. If that fails, it stays code.

import { button, element, iconButton, setProps } from "../dom.js";
import { addStyles } from "../styles.js";
import { addViewToggle, sandboxFrame } from "./code-view.js";
import { t } from "./i18n.js";

addStyles(`
.code > .enlarge { margin-left: 6px; }
.code:not(:has(> img)) > .enlarge { display: none; }
.enlarged { width: 100%; height: 100dvh; background: #fff; }
.enlarged > div { display: grid; height: 100%; overflow: auto; outline-offset: -2px; }
.enlarged img { margin: auto; }
.enlarged > .icon { position: absolute; top: 12px; right: 24px; }
`);

const MAX_SOURCE_LENGTH = 20_000;
const RENDER_TIMEOUT = 90_000; // the first diagram waits for D2 itself, which is 7 MB

let frame;
let frameLoaded;
let queue = Promise.resolve(); // D2 draws one at a time

export async function addView(block) {
  const status = block.appendChild(element("p", { className: "notice", content: t("Drawing the diagram…") }));
  try {
    if (block.source.length > MAX_SOURCE_LENGTH) throw new Error(`Its source is longer than ${MAX_SOURCE_LENGTH} characters.`);
    const svg = await (queue = queue.catch(() => {}).then(() => renderSvg(block)));
    // Not a blob's address, which has the host's origin if someone opens it in a tab.
    const image = element("img", { alt: t("Diagram. Its code describes it as text."), src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
    await image.decode();
    status.remove();
    addViewToggle(block, image, t("Show the diagram")).click();
    block.append(button(t("Enlarge the diagram"), () => enlarge(block, image), "switch enlarge"));
  } catch (error) {
    console.warn(`Formside: a diagram was not drawn: ${error.message}`);
    setProps(status, { content: t("This diagram could not be drawn.") });
  }
}

/** Shows a diagram at its full size, over the whole page. */
function enlarge(block, image) {
  const view = element("div", { role: "region", tabIndex: 0, ariaLabel: image.alt }, image.cloneNode());
  const dialog = element("dialog", { className: "enlarged", ariaLabel: image.alt }, view, iconButton("close", t("Close"), () => dialog.close(), "filled"));
  dialog.onkeydown = (event) => event.stopPropagation(); // Escape leaves the window around it open
  dialog.onclose = () => dialog.remove();
  block.appendChild(dialog).showModal();
}

function renderSvg(block) {
  if (!block.isConnected) return Promise.reject(new Error("Its conversation is no longer shown."));
  if (!frame?.isConnected) {
    frame = block.getRootNode().appendChild(setProps(sandboxFrame("diagram", "D2"), { hidden: true }));
    frameLoaded = new Promise((resolve, reject) => {
      frame.onload = () => setTimeout(resolve, 100); // a frame that was blocked loads too, as an error page
      document.addEventListener("securitypolicyviolation", ({ effectiveDirective, blockedURI }) => {
        if (effectiveDirective === "frame-src" && frame.src.startsWith(blockedURI)) reject(new Error("The page’s frame-src does not allow D2."));
      });
    });
  }
  return new Promise((resolve, reject) => {
    const { port1, port2 } = new MessageChannel();
    const timer = setTimeout(() => (frame.remove(), reject(new Error("D2 took too long."))), RENDER_TIMEOUT);
    port1.onmessage = ({ data: { svg, error } }) => {
      clearTimeout(timer);
      if (svg) resolve(svg);
      else reject(new Error(error));
    };
    frameLoaded.then(() => frame.contentWindow.postMessage(block.source, "*", [port2]), (blocked) => (clearTimeout(timer), reject(blocked)));
  });
}
