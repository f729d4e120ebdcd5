// Requests to the server that this script came from.

import { t } from "./text.js";

export class Refusal extends Error {
  constructor({ status = 0, code, detail, errors }) {
    super(errors?.[0].message ?? detail ?? t("The server cannot be reached."));
    this.status = status;
    this.code = code;
  }

  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

export async function request(token, method, path, body, signal) {
  const headers = token ? { Authorization: `Bearer ${token}` } : {};
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(new URL(`../api/${path}`, import.meta.url), { method, headers, signal, body }).catch(() => null);
  if (!response?.ok) throw new Refusal((await response?.json().catch(() => null)) ?? {});
  return response;
}

/** The events of a stream, in batches. It is read with fetch, since EventSource cannot send a token. */
export async function* batches(response) {
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  while (true) {
    const { value, done } = await reader.read().catch(() => ({ done: true }));
    if (done) return;
    const lines = (rest + value).split("\n");
    rest = lines.pop();
    yield lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5)));
  }
}
