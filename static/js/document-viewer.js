// <document-thumbnail>, and the page viewer that it opens. A link to a document's content opens the viewer too.

import { messages, parseProblem, showToast } from "./toast.js";

const viewer = document.getElementById("viewer");
const findInViewer = (selector) => viewer.querySelector(selector);
let current; // { id, name, count, number }

export function authHeaders() {
  const token = document.querySelector("[data-token]")?.dataset.token;
  return token ? { Authorization: `Bearer ${token}` } : {};
}

export async function fetchDocument(id, path) {
  const response = await fetch(`/api/documents/${id}${path}`, { headers: authHeaders() }).catch(() => null);
  if (!response?.ok) throw new Error(response ? parseProblem(await response.text()).detail : messages.offline);
  return response;
}

export const fetchObjectUrl = async (id, path) => URL.createObjectURL(await (await fetchDocument(id, path)).blob());

customElements.define(
  "document-thumbnail",
  class extends HTMLElement {
    async connectedCallback() {
      this.onclick = () => openViewer(this.getAttribute("document"));
      const src = await fetchObjectUrl(this.getAttribute("document"), "/pages/1?size=400").catch(() => null);
      if (src) Object.assign(this.querySelector("img"), { src, hidden: false });
    }
  },
);

async function openViewer(id) {
  try {
    const { name, pages } = await (await fetchDocument(id, "")).json();
    current = { id, name, count: pages };
  } catch (error) {
    return showToast(error.message);
  }
  findInViewer("h2").textContent = current.name;
  viewer.showModal();
  findInViewer(".viewer__page").focus(); // a frame on another site refuses `autofocus`
  showPage(1);
}

async function showPage(number) {
  if (number < 1 || number > current.count) return;
  const requested = (current = { ...current, number });
  const [progress, picture, failure] = findInViewer(".viewer__page").children;
  const caption = viewer.dataset.page.replace("{number}", number).replace("{count}", current.count);
  findInViewer("output").textContent = picture.alt = caption;
  findInViewer("[data-turn='-1']").ariaDisabled = number === 1;
  findInViewer("[data-turn='1']").ariaDisabled = number === current.count;
  [progress.hidden, picture.hidden, failure.hidden] = [false, true, true];
  const result = await fetchObjectUrl(current.id, `/pages/${number}?straight=true`).catch((error) => error);
  if (current !== requested) return;
  progress.hidden = true;
  URL.revokeObjectURL(picture.src);
  if (result instanceof Error) Object.assign(failure, { textContent: result.message, hidden: false });
  else Object.assign(picture, { src: result, hidden: false });
}

viewer.addEventListener("click", async ({ target }) => {
  const { turn, download, close } = target.closest("button")?.dataset ?? {};
  if (turn) showPage(current.number + Number(turn));
  if (close === "" || target === viewer) viewer.close();
  if (download !== "") return;
  const href = await fetchObjectUrl(current.id, "/content").catch((error) => showToast(error.message));
  if (href) Object.assign(document.createElement("a"), { href, download: current.name }).click();
});

viewer.addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft" || key === "ArrowRight") showPage(current.number + (key === "ArrowLeft" ? -1 : 1));
});

document.addEventListener(
  "click",
  (event) => {
    const id = event.target.closest("a")?.getAttribute("href")?.match(/^\/api\/documents\/(\w+)\/content$/)?.[1];
    if (!id) return;
    event.preventDefault();
    event.stopPropagation();
    openViewer(id);
  },
  { capture: true },
);
