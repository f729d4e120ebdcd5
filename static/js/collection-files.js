// Uploads files into a collection, and imports a table, each with its progress.

import { messages, problemOf } from "./feedback.js";
import { clearRefusal, showRefusal } from "./refusals.js";

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

/** Resolves to the finished request. `onReply` is given what has come of the reply so far. */
function send(url, file, progress, { onSent, onReply } = {}) {
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  const body = new FormData();
  if (file) body.append("file", file);
  request.open("POST", url);
  if (onReply) request.setRequestHeader("Accept", "text/event-stream");
  request.upload.onprogress = ({ loaded, total }) => Object.assign(progress, { max: total, value: loaded });
  request.upload.onload = () => (progress.removeAttribute("value"), onSent?.());
  request.onprogress = () => request.status === 200 && onReply?.(request.responseText);
  request.send(body);
  return new Promise((resolve) => (request.onloadend = () => resolve(request)));
}

const files = document.getElementById("files");
let queue = Promise.resolve();
let underWay = 0;

files.addEventListener("change", ({ target }) => {
  for (const file of target.files) {
    const progress = make("progress", { value: 0, ariaLabel: file.name });
    const item = make("li", { className: "row row--spread" });
    item.append(make("span", { textContent: file.name }), progress);
    files.querySelector("ul").append(item);
    underWay++;
    queue = queue.then(() => upload(file, progress)).finally(() => underWay--);
  }
  target.value = "";
});

async function upload(file, progress) {
  const { status, responseText } = await send(files.dataset.url, file, progress);
  const problem = status === 201 ? null : problemOf(responseText);
  const textContent = problem ? (problem.errors?.[0].message ?? problem.detail) : files.dataset.added;
  progress.replaceWith(make("span", { className: problem ? "field__error" : "badge badge--good", textContent }));
}

const form = document.getElementById("import");
const [button, progress, output] = form.lastElementChild.children;

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (button.ariaBusy) return;
  const options = [...new FormData(form)].filter(([name, value]) => name !== "file" && value);
  let last;
  clearRefusal(form);
  [button.ariaBusy, progress.hidden, output.value] = ["true", false, form.dataset.sending];
  const request = await send(`${form.action}?${new URLSearchParams(options)}`, form.elements.file.files[0], progress, {
    onSent: () => (output.value = form.dataset.checking),
    onReply(text) {
      const whole = text.split("\n\n").at(-2);
      if (!whole) return;
      last = JSON.parse(whole.slice("data:".length));
      Object.assign(progress, { max: last.total, value: last.stored });
      output.value = form.dataset.stored.replace(/{(\w+)}/g, (_, name) => last[name].toLocaleString());
    },
  });
  [button.ariaBusy, progress.hidden] = [null, true];
  if (last) {
    if (last.stored < last.total) showRefusal(form, { detail: last.failure ?? form.dataset.broken });
    return;
  }
  output.value = "";
  const problem = request.status ? problemOf(request.responseText) : { detail: messages.offline };
  if (problem.errors?.some(({ path }) => path !== "file")) form.querySelector("details").open = true;
  showRefusal(form, { ...problem, errors: problem.errors?.slice(0, 10) });
});

addEventListener("beforeunload", (event) => (underWay || button.ariaBusy) && event.preventDefault());
