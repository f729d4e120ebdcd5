// Posts a file, with a progress bar. Leaving the page meanwhile warns.

let pending = 0;

/** Resolves to the finished request. `onResponse` is called with the text received so far. */
export function postFile(url, file, progress, { headers = {}, onSent, onResponse } = {}) {
  const request = new XMLHttpRequest(); // fetch cannot report an upload's progress
  const body = new FormData();
  if (file) body.append("file", file);
  request.open("POST", url);
  for (const [name, value] of Object.entries(headers)) request.setRequestHeader(name, value);
  request.upload.onprogress = ({ loaded, total }) => Object.assign(progress, { max: total, value: loaded });
  request.upload.onload = () => (progress.removeAttribute("value"), onSent?.());
  request.onprogress = () => request.status === 200 && onResponse?.(request.responseText);
  request.send(body);
  pending++;
  return new Promise((resolve) => (request.onloadend = () => (pending--, resolve(request))));
}

addEventListener("beforeunload", (event) => pending && event.preventDefault());
