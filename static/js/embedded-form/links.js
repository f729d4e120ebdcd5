// Links in the frame. The browser would follow one with no token, so the form's own pages and files are fetched by script.

import { tellHost } from "./host.js";
import { goToPage } from "./isolation.js";

const FILE = /\/receipts\/\w+\/(pdf|files\/\w+)$/;

export function setUpLinks() {
  addEventListener("click", onClick, { capture: true });
}

function onClick(event) {
  const link = event.target.closest("a[href]:not([href^='#'], [target]), [data-close-receipt]");
  if (!link) return;
  const isOwn = link.origin === location.origin && `${link.pathname}/`.startsWith(`${location.pathname}/`);
  if (link.href && !isOwn) return Object.assign(link, { target: "_blank", rel: "noopener" });
  event.preventDefault();
  event.stopPropagation();
  if (!link.href) tellHost("left");
  else if (FILE.test(link.pathname)) download(link);
  else goToPage(link.pathname + link.search);
}

async function download(link) {
  if (link.ariaBusy) return;
  const { messages, parseProblem, showToast } = await import("../toast.js");
  link.ariaBusy = "true";
  const response = await fetch(link.href).catch(() => null);
  const content = await response?.blob().catch(() => null);
  link.ariaBusy = null;
  if (!content || !response.ok) return showToast(content ? parseProblem(await content.text()).detail : messages.offline);
  const [, name = ""] = response.headers.get("Content-Disposition").match(/.*(?:''|filename=")([^";]+)/) ?? [];
  Object.assign(document.createElement("a"), { href: URL.createObjectURL(content), download: decodeURIComponent(name) }).click();
}
