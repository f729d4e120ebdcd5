// A worker that compiles D2 source. It replies with { svg } or { error }, on the port that came with the source.

importScripts(new URL("../vendor/d2/wasm_exec.js", self.home));

const started = startD2();

async function startD2() {
  // Named .gz, it would make Litestar call every later file of its folder gzipped.
  const { body } = await fetch(new URL("../vendor/d2/d2.wasm.gzip", self.home));
  const program = new Response(body.pipeThrough(new DecompressionStream("gzip")), { headers: { "Content-Type": "application/wasm" } });
  const go = new Go();
  go.run((await WebAssembly.instantiateStreaming(program, go.importObject)).instance);
}

async function callD2(name, request) {
  const { data, error } = JSON.parse(await self.d2[name](JSON.stringify(request)));
  if (error) throw new Error(error.message);
  return data;
}

onmessage = async ({ data: source, ports: [reply] }) => {
  try {
    await started;
    const { diagram, renderOptions } = await callD2("compile", { fs: { index: source }, options: { layout: "dagre" } });
    const encoded = await callD2("render", { diagram, options: { ...renderOptions, pad: 16, scale: 1 } });
    reply.postMessage({ svg: new TextDecoder().decode(Uint8Array.from(atob(encoded), (byte) => byte.charCodeAt())) });
  } catch (error) {
    reply.postMessage({ error: error.message });
  }
};
