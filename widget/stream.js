// One connection for a conversation's events: a WebSocket, or server-sent events where that cannot connect.

import { API } from "./api.js";

const HANDSHAKE = 3000;
const SILENCE = 20_000; // a connection can die without closing
const NEXT_SOCKET = 300_000;

let socketFailedAt = 0;

/** Calls `onEvents` with each batch, first with an empty one, until the connection ends or `signal` ends it. */
export async function listen(client, path, cursor, signal, onEvents) {
  const silence = new AbortController();
  const end = AbortSignal.any([signal, silence.signal]);
  let timer = setTimeout(() => silence.abort(), SILENCE);
  function hear(events) {
    clearTimeout(timer);
    timer = setTimeout(() => silence.abort(), SILENCE);
    if (!end.aborted && !onEvents(events)) silence.abort();
  }

  const triesSocket = Date.now() - socketFailedAt > NEXT_SOCKET;
  if (triesSocket && (await overSocket(`${API}${path}/socket?cursor=${cursor}`, await client.token(), end, hear))) return;
  // With fetch, since EventSource cannot send a token.
  const response = await client.request("GET", `${path}/events?cursor=${cursor}`, null, end);
  if (triesSocket) socketFailedAt = Date.now();
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let text = ""; text !== undefined; ) {
    const lines = text.split("\n");
    const rest = lines.pop();
    hear(lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5))));
    const { value } = await reader.read().catch(() => ({}));
    text = value && rest + value;
  }
}

/** Gives whether it opened. */
function overSocket(address, token, end, hear) {
  return new Promise((resolve) => {
    const socket = new WebSocket(address.replace("http", "ws"), token ? ["formside", `bearer.${token}`] : ["formside"]);
    let hasOpened = false;
    function leave() {
      socket.close();
      resolve(hasOpened);
    }
    setTimeout(() => hasOpened || leave(), HANDSHAKE);
    socket.onopen = () => {
      hasOpened = true;
      hear([]);
    };
    socket.onmessage = ({ data }) => hear([JSON.parse(data)]);
    end.onabort = socket.onerror = socket.onclose = leave;
  }).catch(() => false);
}
