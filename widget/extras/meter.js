// How full the model's context window is. It is measured again whenever an answer has ended.

import { assign, element } from "../dom.js";
import { addStyles } from "../styles.js";
import { language, t } from "./text.js";

addStyles(`
.fullness { display: flex; align-items: center; justify-content: end; gap: 8px; font-size: 12px; color: var(--muted); }
.fullness meter { width: 64px; height: 14px; }
`);

const number = (value, options) => ({ toString: () => value.toLocaleString(language, options) });

export function mount({ session, composer }) {
  const meter = element("meter", { ariaLabel: t("Context window"), low: 0.75, high: 0.9, optimum: 0 });
  const words = element("span");
  const line = composer.element.appendChild(element("p", { className: "fullness", hidden: true }, words, meter));
  let measured;

  async function measure() {
    const moment = `${session.path} ${session.state.messages.length}`;
    if (session.isRunning || moment === measured) return;
    measured = moment;
    const use = await session.client.json("GET", `${session.path}/context`).catch(() => null); // a prompt will say what is wrong
    if (moment !== measured) return;
    line.hidden = !use;
    if (!use) return;
    meter.value = use.tokens / use.contextWindow;
    assign(words, { says: t("Context: %(share)s full", { share: number(meter.value, { style: "percent" }) }) });
    assign(line, { title: t("About %(used)s of %(all)s tokens. When it is full, the oldest messages are left out.", { used: number(use.tokens), all: number(use.contextWindow) }) });
  }

  session.addEventListener("change", measure);
  measure();
}
