// A document's page with quotes marked on it. It carries its own styles, so that it can stand outside the chat too.

import { element } from "../dom.js";
import { t } from "./text.js";

const SIZE = 1600;
const MARGIN = 0.003; // around a quote, in fractions of the page

let latest; // { path, bitmap }: one quote after another is usually on one page

function styled(node, style) {
  Object.assign(node.style, style);
  return node;
}

function load(client, path) {
  if (latest?.path !== path) latest = { path, bitmap: client.request("GET", path).then((response) => response.blob()).then(createImageBitmap) };
  return latest.bitmap;
}

function mark([left, top, right, bottom], isChosen) {
  const inset = [top, 1 - right, 1 - bottom, left].map((edge) => `${(edge - MARGIN) * 100}%`).join(" ");
  const look = { position: "absolute", inset, background: "#ffe99a", mixBlendMode: "multiply", borderRadius: "3px", outline: isChosen ? "2px solid #d97706" : "" };
  return styled(element("mark", { ariaCurrent: isChosen }), look);
}

export function pageView(client, chosen, others) {
  const { document, page, box, quote } = chosen;
  const status = styled(element("p", { role: "status", says: t("Loading the page…") }), { margin: "16px", color: "#5d6877" });
  const view = styled(element("div", { className: "page", role: "region", tabIndex: 0, ariaLabel: t("Page %(page)s, with “%(quote)s” marked", { page, quote }) }, status), {
    position: "relative",
    height: "var(--formside-page-height, 220px)",
    overflow: "auto",
    scrollbarWidth: "thin",
    background: "#f4f5f7",
    border: "1px solid #e1e4e9",
    borderRadius: "7px",
  });

  function show(bitmap) {
    const canvas = styled(element("canvas", { width: bitmap.width, height: bitmap.height, ariaHidden: "true" }), { display: "block", width: "100%", maxHeight: "none", borderRadius: "0" });
    canvas.getContext("2d").drawImage(bitmap, 0, 0);
    const marks = [...others.filter((each) => each.box && `${each.box}` !== `${box}`).map((each) => mark(each.box, false)), mark(box, true)];
    const sheet = styled(element("div", {}, canvas, ...marks), { position: "relative", minWidth: "520px" });
    view.replaceChildren(sheet);
    const [left, top, right, bottom] = box;
    const centred = (from, to, length, room) => Math.min(from * length - 12, ((from + to) * length - room) / 2);
    view.scrollTo(centred(left, right, sheet.clientWidth, view.clientWidth), centred(top, bottom, sheet.clientHeight, view.clientHeight));
  }

  load(client, `documents/${document}/pages/${page}?size=${SIZE}&straight=true`).then(show, (problem) => {
    latest = null;
    status.textContent = problem.message;
  });
  return view;
}
