// Shows a document's page with quotes highlighted. It has inline styles, so that it can be placed outside the chat too.

import { element } from "../dom.js";
import { t } from "./i18n.js";

const IMAGE_SIZE = 1600;
const MARGIN = 0.003; // around a quote, in fractions of the page

let cached; // { path, bitmap }: one quote after another is usually on one page

function withStyle(node, style) {
  Object.assign(node.style, style);
  return node;
}

function loadBitmap(client, path) {
  if (cached?.path !== path) cached = { path, bitmap: client.request("GET", path).then((response) => response.blob()).then(createImageBitmap) };
  return cached.bitmap;
}

function quoteMark([left, top, right, bottom], isChosen) {
  const inset = [top, 1 - right, 1 - bottom, left].map((edge) => `${(edge - MARGIN) * 100}%`).join(" ");
  const style = { position: "absolute", inset, background: "#ffe99a", mixBlendMode: "multiply", borderRadius: "3px", outline: isChosen ? "2px solid #d97706" : "" };
  return withStyle(element("mark", { ariaCurrent: isChosen }), style);
}

export function pageView(client, chosen, others) {
  const { document, page, box, quote } = chosen;
  const status = withStyle(element("p", { role: "status", content: t("Loading the page…") }), { margin: "16px", color: "#5d6877" });
  const view = withStyle(element("div", { className: "page", role: "region", tabIndex: 0, ariaLabel: t("Page %(page)s, with “%(quote)s” marked", { page, quote }) }, status), {
    position: "relative",
    height: "var(--formside-page-height, 220px)",
    overflow: "auto",
    scrollbarWidth: "thin",
    background: "#f4f5f7",
    border: "1px solid #e1e4e9",
    borderRadius: "7px",
  });

  function drawPage(bitmap) {
    const canvas = withStyle(element("canvas", { width: bitmap.width, height: bitmap.height, ariaHidden: "true" }), { display: "block", width: "100%", maxHeight: "none", borderRadius: "0" });
    canvas.getContext("2d").drawImage(bitmap, 0, 0);
    const marks = [...others.filter((each) => each.box && `${each.box}` !== `${box}`).map((each) => quoteMark(each.box, false)), quoteMark(box, true)];
    const sheet = withStyle(element("div", {}, canvas, ...marks), { position: "relative", minWidth: "520px" });
    view.replaceChildren(sheet);
    const [left, top, right, bottom] = box;
    const centreOffset = (from, to, length, viewport) => Math.min(from * length - 12, ((from + to) * length - viewport) / 2);
    view.scrollTo(centreOffset(left, right, sheet.clientWidth, view.clientWidth), centreOffset(top, bottom, sheet.clientHeight, view.clientHeight));
  }

  loadBitmap(client, `documents/${document}/pages/${page}?size=${IMAGE_SIZE}&straight=true`).then(drawPage, (error) => {
    cached = null;
    status.textContent = error.message;
  });
  return view;
}
