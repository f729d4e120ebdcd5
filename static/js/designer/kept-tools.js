// Restores a chat's servers, ticks and pins when Use MCP servers, a server or Override tools is switched back on.
// Switching it off takes them out of the definition, so they are kept in sessionStorage.

export function setUpKeptTools(liveForm) {
  liveForm.addEventListener("sending", ({ detail: body }) => {
    const name = [...body.keys()].find((each) => each.endsWith(".mcpServers"));
    if (!name) return;
    const storageKey = `formside:tools:${location.pathname}:${body.get("selected")}`;
    const kept = JSON.parse(sessionStorage.getItem(storageKey)) ?? { servers: [], uses: {}, ticks: {} };
    const wasOn = (field) => liveForm.form.querySelector(`[name="${CSS.escape(field)}"]`).defaultChecked;
    const isSwitchedOn = (field) => body.get(field) && !wasOn(field);

    // The page still shows what is stored, from before this edit.
    const shown = [...liveForm.form.querySelectorAll("[data-use]")].map(({ dataset }) => dataset);
    if (wasOn(name)) kept.servers = shown.map(({ server }) => server);
    for (const { server, use } of shown) {
      kept.uses[server] = use;
      kept.ticks[server] = JSON.parse(use).tools ?? kept.ticks[server];
    }

    const ticks = kept.ticks[body.get(`${name}:server`)];
    if (ticks && isSwitchedOn(`${name}:override`)) {
      body.delete(`${name}:tools`);
      for (const tool of ticks) body.append(`${name}:tools`, tool);
    }
    if (isSwitchedOn(name)) for (const server of kept.servers) body.append(`${name}:use`, server);
    for (const server of body.getAll(`${name}:use`)) if (Object.hasOwn(kept.uses, server)) body.append(`${name}:kept`, kept.uses[server]);
    sessionStorage.setItem(storageKey, JSON.stringify(kept));
  });
}
