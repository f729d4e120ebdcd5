// Streams a conversation's events over a WebSocket, or as server-sent events where that cannot connect.

import { API_URL } from "./http.js";

const HANDSHAKE_TIMEOUT = 3000;
const IDLE_TIMEOUT = 20_000; // a connection can die without closing
const SOCKET_RETRY_DELAY = 300_000;

let socketFailedAt = 0;

/** Calls `onEvents` with each batch, first with an empty one, until the connection ends or `signal` ends it. */
export async function streamEvents(client, path, cursor, signal, onEvents) {
  const idle = new AbortController();
  const end = AbortSignal.any([signal, idle.signal]);
  let timer = setTimeout(() => idle.abort(), IDLE_TIMEOUT);
  function onBatch(events) {
    clearTimeout(timer);
    timer = setTimeout(() => idle.abort(), IDLE_TIMEOUT);
    if (!end.aborted && !onEvents(events)) idle.abort();
  }

  const triesSocket = Date.now() - socketFailedAt > SOCKET_RETRY_DELAY;
  if (triesSocket && (await streamOverSocket(`${API_URL}${path}/socket?cursor=${cursor}`, await client.token(), end, onBatch))) return;
  // With fetch, since EventSource cannot send a token.
  const response = await client.request("GET", `${path}/events?cursor=${cursor}`, null, end);
  if (triesSocket) socketFailedAt = Date.now();
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let text = ""; text !== undefined; ) {
    const lines = text.split("\n");
    const rest = lines.pop();
    onBatch(lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5))));
    const { value } = await reader.read().catch(() => ({}));
    text = value && rest + value;
  }
}

/** Streams until the socket closes, and returns whether it opened. */
function streamOverSocket(url, token, end, onBatch) {
  return new Promise((resolve) => {
    const socket = new WebSocket(url.replace("http", "ws"), token ? ["formside", `bearer.${token}`] : ["formside"]);
    let hasOpened = false;
    function close() {
      socket.close();
      resolve(hasOpened);
    }
    setTimeout(() => hasOpened || close(), HANDSHAKE_TIMEOUT);
    socket.onopen = () => {
      hasOpened = true;
      onBatch([]);
    };
    socket.onmessage = ({ data }) => onBatch([JSON.parse(data)]);
    end.onabort = socket.onerror = socket.onclose = close;
  }).catch(() => false);
}
