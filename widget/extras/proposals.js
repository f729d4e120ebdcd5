// The card of the values that the Copilot proposes. The server keeps each decision, and says what it sets.

import { assign, button, element, icon, ICONS } from "../dom.js";
import { addStyles } from "../styles.js";
import { t } from "./text.js";
import { pageView } from "./page-view.js";

ICONS.check = "M20 6 9 17l-5-5";

addStyles(`
.proposals { font-size: 14px; border: 1px solid var(--border); border-radius: 12px; container-type: inline-size; }
.proposals > .row { align-items: center; gap: 4px 8px; padding: 9px 12px; }
.proposals h3 { flex: 1 0 auto; }
.proposals small { font-size: 12px; color: var(--muted); }
.proposals ul { padding: 0; list-style: none; border-bottom: 1px solid var(--border); }
.proposals [aria-disabled=true] { opacity: .55; cursor: default; }
.proposal { display: grid; grid-template-columns: 16px minmax(0, 1fr) minmax(54px, auto); align-items: center; gap: 0 8px; margin: 0; padding: 7px 8px 4px 12px; border-top: 1px solid var(--border); }
.proposal > * { margin: 0; }
.proposal > :first-child { align-self: start; width: 16px; height: 16px; margin-top: 3px; accent-color: var(--link); }
.proposal > label { display: grid; grid-area: 1 / 2; grid-template-columns: minmax(0, 2fr) minmax(0, 3fr); gap: 0 8px; color: var(--muted); }
.proposal :is(ins, del) { white-space: pre-wrap; }
.proposal ins { font-weight: 600; color: var(--text); text-decoration: none; }
.proposal > .single { grid-area: 1 / 3; place-self: start end; height: 24px; margin-top: -1px; padding: 0 6px; font-size: 12px; color: var(--link); border: 0; }
.proposal.accepted > svg { color: var(--good); }
.proposal.rejected ins { font-weight: 400; color: var(--muted); }
.proposal > .evidence { display: flex; flex-wrap: wrap; grid-column: 2 / -1; align-items: center; gap: 0 8px; min-height: 26px; padding: 2px 4px 2px 0; font-size: 13px; font-weight: 400; color: var(--muted); text-align: start; background: none; border: 0; }
.evidence q { flex: 1 1 90px; min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
p.evidence q, .evidence[aria-expanded=true] q { white-space: normal; }
button.evidence:hover { box-shadow: none; }
button.evidence q { text-decoration: underline dotted; text-underline-offset: 3px; }
button.evidence:is(:hover, [aria-expanded=true]) q { color: var(--link); text-decoration-style: solid; }
.verdict { padding: 1px 8px; font-size: 12px; font-weight: 500; color: light-dark(#7d4e00, #f3cf8b); background: light-dark(#fdf0d8, #3a2f16); border-radius: 10px; }
.verdict.found { color: var(--good); background: light-dark(#e2f4e8, #173524); }
.proposals { --good: light-dark(#17653a, #8fdcab); }
.proposal > .page { grid-column: 1 / -1; margin: 2px 4px 8px 0; }
.proposal.is-row > label { grid-template-columns: minmax(0, 1fr); }
`);

const drawn = new WeakMap(); // by box

export function draw(box, message, chat) {
  if (!drawn.has(box)) drawn.set(box, new Card(box, message.id, chat));
  drawn.get(box).show();
}

const isOpen = ({ state }) => state === "proposed" || state === "undone";

function verdict({ verified, origin, page, doubt, quote }) {
  if (verified) return { document: t("Page %(page)s", { page }), message: t("Your message"), case: t("The case") }[origin];
  if (doubt === "ambiguous") return t("Unverified: the date is ambiguous");
  if (doubt === "notInQuote") return t("Unverified: not in the quote");
  return quote ? t("Unverified: quote not found") : t("Unverified: no quote");
}

class Card {
  #list = element("ul");
  #hint = element("small");
  #accept = button("", () => this.#decide("accepted", (each, at) => isOpen(each) && this.#ticked.get(at)), "filled");
  #dismiss = button(t("Dismiss"), () => this.#decide("rejected", isOpen));
  #undo = button(t("Undo all"), () => this.#decide("undone", ({ state }) => state !== "proposed" && state !== "undone"));
  #ticked = new Map(); // by position
  #opened; // { at, view }: the quote that is shown on its page
  #isBusy = false;
  #messageId;
  #chat;

  constructor(box, messageId, chat) {
    this.#messageId = messageId;
    this.#chat = chat;
    const title = t("Suggested values");
    const head = element("div", { className: "row" }, element("h3", { says: title }), this.#hint);
    const foot = element("div", { className: "row" }, this.#accept, this.#dismiss, this.#undo);
    box.append(element("div", { className: "proposals", role: "group", ariaLabel: title }, head, this.#list, foot));
  }

  get #message() {
    return this.#chat.session.state.messages.find(({ id }) => id === this.#messageId);
  }

  show() {
    const proposals = this.#message?.proposals ?? [];
    proposals.forEach((proposal, at) => {
      if (!this.#ticked.has(at)) this.#ticked.set(at, proposal.verified && !proposal.isHeld);
      const item = this.#list.children[at] ?? this.#list.appendChild(element("li"));
      if (item.state !== proposal.state) this.#fill(item, proposal, at);
    });
    const count = proposals.filter((each, at) => isOpen(each) && this.#ticked.get(at)).length;
    const accepted = proposals.filter(({ state }) => state === "accepted").length;
    const hadFocus = [this.#accept, this.#dismiss, this.#undo].find((each) => each.matches(":focus"));
    assign(this.#accept, { says: count ? t("Accept %(count)s", { count }) : t("Accept"), ariaDisabled: !count, hidden: !proposals.some(isOpen) });
    this.#dismiss.hidden = this.#accept.hidden;
    this.#undo.hidden = proposals.every(isOpen);
    assign(this.#hint, { says: accepted ? t("Accepted: %(count)s", { count: accepted }) : t("Nothing changes until you accept") });
    if (hadFocus?.hidden) (this.#undo.hidden ? this.#accept : this.#undo).focus();
  }

  #fill(item, proposal, at) {
    const { label, shown, shownBefore, isHeld, state } = proposal;
    const id = `${this.#messageId}-${at}`;
    const single = (says, ariaLabel, decision) => assign(button(says, () => this.#decide(decision, (_each, other) => other === at), "single"), { ariaLabel });
    const onchange = ({ target }) => (this.#ticked.set(at, target.checked), this.show());
    const [mark, action] = isOpen(proposal)
      ? [element("input", { type: "checkbox", id, checked: this.#ticked.get(at), onchange }), single(t("Accept"), t("Accept %(label)s", { label }), "accepted")]
      : [icon(state === "accepted" ? "check" : "close"), single(t("Undo"), t("Undo %(label)s", { label }), "undone")];
    const before = shownBefore && !isHeld ? [element("del", {}, element("span", { className: "unseen", says: t("Was:") }), shownBefore), " "] : [];
    const after = isHeld ? [" ", element("small", { says: t("Already in the form") })] : [];
    const outcome = { accepted: t("Accepted"), rejected: t("Dismissed") }[state];
    const change = element("span", {}, ...before, element("ins", {}, shown), ...after, outcome ? element("span", { className: "unseen", says: outcome }) : "");
    const hadFocus = item.matches(":focus-within");
    const evidence = item.querySelector(".evidence") ?? this.#evidence(proposal, at);
    const isRow = proposal.value.constructor === Object;
    item.replaceChildren(mark, element("label", { htmlFor: id }, element("span", {}, label), change), action, evidence, ...item.querySelectorAll(".page"));
    Object.assign(item, { state, className: `proposal ${state} ${isRow ? "is-row" : ""}` });
    if (isOpen(proposal)) mark.setAttribute("aria-describedby", (evidence.lastChild.id = `${id}-verdict`));
    if (hadFocus) action.focus();
  }

  #evidence(proposal, at) {
    const parts = [proposal.quote ? element("q", {}, proposal.quote) : "", element("span", { className: `verdict ${proposal.verified ? "found" : ""}`, says: verdict(proposal) })];
    if (!proposal.box) return element("p", { className: "evidence" }, ...parts);
    return element("button", { type: "button", className: "evidence", title: t("Show it on the page"), ariaExpanded: "false", onclick: () => this.#toggle(at) }, ...parts);
  }

  #toggle(at) {
    const wasOpen = this.#opened?.at === at && this.#opened.view.isConnected;
    this.#opened?.view.remove();
    this.#opened = null;
    [...this.#list.children].forEach((item, other) => item.querySelector("button.evidence")?.setAttribute("aria-expanded", other === at && !wasOpen));
    if (wasOpen) return;
    const { proposals } = this.#message;
    const { document, page, box } = proposals[at];
    const view = pageView(this.#chat.session.client, proposals[at], proposals.filter((each) => each.verified && each.document === document && each.page === page));
    this.#opened = { at, view };
    // The page around the chat may have a better place for it.
    const asked = new CustomEvent("formside-evidence", { bubbles: true, composed: true, cancelable: true, detail: { document, page, box, view } });
    if (this.#chat.host.dispatchEvent(asked)) this.#list.children[at].append(view);
    requestAnimationFrame(() => view.scrollIntoView({ block: "nearest" }));
  }

  async #decide(decision, isChosen) {
    const { session, host } = this.#chat;
    const positions = this.#message.proposals.flatMap((each, at) => (isChosen(each, at) ? [at] : []));
    if (this.#isBusy || !positions.length) return;
    this.#isBusy = true;
    await this.#chat.attempt(async () => {
      const body = { decision, positions, values: await session.values() };
      const reply = await session.client.request("POST", `${session.path}/messages/${this.#messageId}/proposals`, body);
      const { proposals, values } = JSON.parse(await reply.text(), keepDigits);
      for (const at of positions) this.#message.proposals[at] = proposals[at];
      this.show();
      session.tellOthers();
      if (!Object.keys(values).length) return;
      if (typeof host.values !== "function") host.values = { ...host.values, controls: { ...host.values?.controls, ...values } };
      this.#chat.raise("proposal", { decision, values });
      this.#chat.announce(decision === "accepted" ? t("The form has been filled in.") : t("The form has its earlier values again."));
    });
    this.#isBusy = false;
  }
}

// A JavaScript number holds 15 digits.
const keepDigits = (_key, value, context) => (typeof value === "number" && context?.source.length > 16 ? JSON.rawJSON(context.source) : value);
