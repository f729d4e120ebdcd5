// A D2 block becomes a picture. One that cannot be drawn stays code.

import { assign, element } from "../dom.js";
import { offer, sandbox } from "./showing.js";
import { t } from "./text.js";

const MAX_SOURCE = 20_000;
const PATIENCE = 90_000; // the first diagram waits for D2 itself, which is 7 MB

let frame;
let loaded;
let queue = Promise.resolve(); // D2 draws one at a time

export async function enrich(block) {
  const status = block.appendChild(element("p", { className: "notice", says: t("Drawing the diagram…") }));
  try {
    if (block.source.length > MAX_SOURCE) throw new Error(`It has over ${MAX_SOURCE} characters.`);
    const svg = await (queue = queue.catch(() => {}).then(() => draw(block)));
    // Not a blob's address, which has the host's origin if someone opens it in a tab.
    const image = element("img", { alt: t("Diagram. Its code says the same in words."), src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
    await image.decode();
    status.remove();
    offer(block, image, t("Show the diagram")).click();
  } catch (problem) {
    console.warn(`Formside: a diagram was not drawn: ${problem.message}`);
    assign(status, { says: t("This diagram could not be drawn.") });
  }
}

function draw(block) {
  if (!block.isConnected) return Promise.reject(new Error("Its conversation has gone."));
  if (!frame?.isConnected) {
    frame = block.getRootNode().appendChild(assign(sandbox("diagram", "D2"), { hidden: true }));
    loaded = new Promise((resolve, reject) => {
      frame.onload = () => setTimeout(resolve, 100); // a frame that was blocked loads too, as an error page
      document.addEventListener("securitypolicyviolation", ({ effectiveDirective, blockedURI }) => {
        if (effectiveDirective === "frame-src" && frame.src.startsWith(blockedURI)) reject(new Error("The page’s frame-src does not allow D2."));
      });
    });
  }
  return new Promise((resolve, reject) => {
    const { port1, port2 } = new MessageChannel();
    const timer = setTimeout(() => (frame.remove(), reject(new Error("D2 took too long."))), PATIENCE);
    port1.onmessage = ({ data: { svg, error } }) => {
      clearTimeout(timer);
      if (svg) resolve(svg);
      else reject(new Error(error));
    };
    loaded.then(() => frame.contentWindow.postMessage(block.source, "*", [port2]), (blocked) => (clearTimeout(timer), reject(blocked)));
  });
}
