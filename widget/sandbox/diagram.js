// Starts the D2 worker, and forwards the chat's requests to it.
// It runs in a sandboxed frame, whose policy allows the eval that D2 needs. A frame with no origin can start only a
// classic worker, and only from a blob, so the wrapper in D2's package is of no use here.

const bootstrap = `self.home = ${JSON.stringify(import.meta.url)}; importScripts(new URL("d2-worker.js", home));`;
const worker = new Worker(URL.createObjectURL(new Blob([bootstrap], { type: "text/javascript" })));

onmessage = ({ source, data, ports }) => source === parent && worker.postMessage(data, [...ports]);
