// Uploads files into a collection, one at a time, and says how each ended.

import { postFile } from "./post-file.js";
import { messages, parseProblem } from "./toast.js";

const POLL_MS = 1000;

const createElement = (tag, properties) => Object.assign(document.createElement(tag), properties);

const files = document.getElementById("files");
let queue = Promise.resolve();

files.addEventListener("change", ({ target }) => {
  for (const file of target.files) {
    const progress = createElement("progress", { value: 0, ariaLabel: file.name });
    const item = createElement("li", { className: "row row--spread" });
    item.append(createElement("span", { textContent: file.name }), progress);
    files.querySelector("ul").append(item);
    queue = queue.then(() => upload(file, progress));
  }
  target.value = "";
});

async function upload(file, progress) {
  const { status, responseText } = await postFile(`${files.dataset.url}/files`, file, progress);
  const label = createElement("span");
  progress.replaceWith(label);
  if (status === 201) {
    followReading(label, JSON.parse(responseText)); // while the next file is sent
  } else {
    const problem = parseProblem(responseText);
    showFailure(label, problem.errors?.[0].message ?? problem.detail);
  }
}

async function followReading(label, record) {
  const { url, added, replaced, reading } = files.dataset;
  const success = record.replaced ? replaced : added;
  while (record.state === "reading" && !record.failure) {
    Object.assign(label, { className: "badge badge--warning", textContent: reading });
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
    const response = await fetch(`${url}/records/${record.id}`).catch(() => null);
    if (!response?.ok) return showFailure(label, response ? parseProblem(await response.text()).detail : messages.offline);
    record = await response.json();
  }
  if (record.failure) showFailure(label, record.failure);
  else Object.assign(label, { className: "badge badge--good", textContent: success });
}

const showFailure = (label, textContent) => Object.assign(label, { className: "field__error", textContent });
