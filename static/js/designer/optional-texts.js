// Restores an optional text, and the texts that depend on it, when its switch is turned back on.
// Switching it off takes them out of the definition, so they are kept in sessionStorage. The key has the control's
// name, since a move changes its path.

export function setUpOptionalTexts(liveForm) {
  const textsOf = (prefix) =>
    [...liveForm.form.querySelectorAll(`:is(textarea, [type=text])[name^="${CSS.escape(prefix)}"]`)].map(({ name, value }) => [name.slice(prefix.length), value]);

  liveForm.addEventListener("sending", ({ detail: body }) => {
    for (const [name, isOn] of [...body]) {
      const [, prefix, setting] = name.match(/^(.+\.)(\w+):on$/) ?? [];
      if (!prefix) continue;
      const storageKey = `formside:off:${location.pathname}:${body.get("selected")}:${setting}`;
      const wasOn = liveForm.form.querySelector(`[type=checkbox][name="${CSS.escape(name)}"]`).defaultChecked;
      if (isOn && !wasOn) {
        for (const [part, text] of JSON.parse(sessionStorage.getItem(storageKey)) ?? []) body.append(prefix + part, text);
      } else if (wasOn && !isOn) {
        const before = textsOf(prefix);
        const storeRemovedTexts = () => {
          const after = new Map(textsOf(prefix));
          sessionStorage.setItem(storageKey, JSON.stringify(before.filter(([part]) => !after.has(part))));
        };
        liveForm.addEventListener("rendered", storeRemovedTexts, { once: true });
      }
    }
  });
}
