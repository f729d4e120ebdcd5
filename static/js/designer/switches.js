// Switching a text off takes it out of the definition, with the texts that depend on it. This tab keeps them, for when
// it is switched on again. They are kept under the control's name, since a move changes its path.

export function connectSwitches(live) {
  const textsOf = (owner) =>
    [...live.form.querySelectorAll(`:is(textarea, [type=text])[name^="${CSS.escape(owner)}"]`)].map(({ name, value }) => [name.slice(owner.length), value]);

  live.addEventListener("sending", ({ detail: body }) => {
    for (const [name, isOn] of [...body]) {
      const [, owner, setting] = name.match(/^(.+\.)(\w+):on$/) ?? [];
      if (!owner) continue;
      const key = `formside:off:${location.pathname}:${body.get("selected")}:${setting}`;
      const wasOn = live.form.querySelector(`[type=checkbox][name="${CSS.escape(name)}"]`).defaultChecked;
      if (isOn && !wasOn) {
        for (const [part, text] of JSON.parse(sessionStorage.getItem(key)) ?? []) body.append(owner + part, text);
      } else if (wasOn && !isOn) {
        const before = textsOf(owner);
        const keepWhatWent = () => {
          const after = new Map(textsOf(owner));
          sessionStorage.setItem(key, JSON.stringify(before.filter(([part]) => !after.has(part))));
        };
        live.addEventListener("drawn", keepWhatWent, { once: true });
      }
    }
  });
}
