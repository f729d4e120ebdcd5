// <document-thumbnail>, and the page viewer that it opens. A link to a document's content opens the viewer too.

import { messages, problemOf, toast } from "./feedback.js";

const viewer = document.getElementById("viewer");
const part = (selector) => viewer.querySelector(selector);
let shown; // { id, name, count, number }

export function authorization() {
  const token = document.querySelector("[data-token]")?.dataset.token;
  return token ? { Authorization: `Bearer ${token}` } : {};
}

async function get(id, path) {
  const response = await fetch(`/api/documents/${id}${path}`, { headers: authorization() }).catch(() => null);
  if (!response?.ok) throw new Error(response ? problemOf(await response.text()).detail : messages.offline);
  return response;
}

const addressOf = async (id, path) => URL.createObjectURL(await (await get(id, path)).blob());

customElements.define(
  "document-thumbnail",
  class extends HTMLElement {
    async connectedCallback() {
      this.onclick = () => open(this.getAttribute("document"));
      const src = await addressOf(this.getAttribute("document"), "/pages/1?size=400").catch(() => null);
      if (src) Object.assign(this.querySelector("img"), { src, hidden: false });
    }
  },
);

async function open(id) {
  try {
    const { name, pages } = await (await get(id, "")).json();
    shown = { id, name, count: pages };
  } catch (error) {
    return toast(error.message);
  }
  part("h2").textContent = shown.name;
  viewer.showModal();
  turnTo(1);
}

async function turnTo(number) {
  if (number < 1 || number > shown.count) return;
  const mine = (shown = { ...shown, number });
  const [progress, picture, failure] = part(".viewer__page").children;
  const caption = viewer.dataset.page.replace("{number}", number).replace("{count}", shown.count);
  part("output").textContent = picture.alt = caption;
  part("[data-turn='-1']").ariaDisabled = number === 1;
  part("[data-turn='1']").ariaDisabled = number === shown.count;
  [progress.hidden, picture.hidden, failure.hidden] = [false, true, true];
  const result = await addressOf(shown.id, `/pages/${number}?straight=true`).catch((error) => error);
  if (shown !== mine) return;
  progress.hidden = true;
  URL.revokeObjectURL(picture.src);
  if (result instanceof Error) Object.assign(failure, { textContent: result.message, hidden: false });
  else Object.assign(picture, { src: result, hidden: false });
}

viewer.addEventListener("click", async ({ target }) => {
  const { turn, download, close } = target.closest("button")?.dataset ?? {};
  if (turn) turnTo(shown.number + Number(turn));
  if (close === "" || target === viewer) viewer.close();
  if (download !== "") return;
  const href = await addressOf(shown.id, "/content").catch((error) => toast(error.message));
  if (href) Object.assign(document.createElement("a"), { href, download: shown.name }).click();
});

viewer.addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft" || key === "ArrowRight") turnTo(shown.number + (key === "ArrowLeft" ? -1 : 1));
});

document.addEventListener(
  "click",
  (event) => {
    const id = event.target.closest("a")?.getAttribute("href")?.match(/^\/api\/documents\/(\w+)\/content$/)?.[1];
    if (!id) return;
    event.preventDefault();
    event.stopPropagation();
    open(id);
  },
  { capture: true },
);
