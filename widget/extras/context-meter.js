// Shows how full the model's context window is. It is measured again whenever an answer has ended.

import { element, setProps } from "../dom.js";
import { addStyles } from "../styles.js";
import { language, t } from "./i18n.js";

addStyles(`
.fullness { display: flex; align-items: center; justify-content: end; gap: 8px; font-size: 12px; color: var(--muted); }
.fullness meter { width: 64px; height: 14px; }
`);

const localNumber = (value, options) => ({ toString: () => value.toLocaleString(language, options) });

export function mount({ session, composer }) {
  const meter = element("meter", { ariaLabel: t("Context window"), low: 0.75, high: 0.9, optimum: 0 });
  const label = element("span");
  const line = composer.element.appendChild(element("p", { className: "fullness", hidden: true }, label, meter));
  let measuredAt;

  async function measure() {
    const position = `${session.path} ${session.state.messages.length}`;
    if (session.isRunning || position === measuredAt) return;
    measuredAt = position;
    const usage = await session.client.json("GET", `${session.path}/context`).catch(() => null); // a prompt will say what is wrong
    if (position !== measuredAt) return;
    line.hidden = !usage;
    if (!usage) return;
    meter.value = usage.tokens / usage.contextWindow;
    setProps(label, { content: t("Context: %(share)s full", { share: localNumber(meter.value, { style: "percent" }) }) });
    setProps(line, { title: t("About %(used)s of %(all)s tokens. When it is full, the oldest messages are left out.", { used: localNumber(usage.tokens), all: localNumber(usage.contextWindow) }) });
  }

  session.addEventListener("change", measure);
  measure();
}
