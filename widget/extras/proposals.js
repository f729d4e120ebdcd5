// The card on which the user accepts, dismisses or undoes proposed values.
// The server stores each decision, and returns the values to put in the form.

import { button, element, icon, ICONS, setProps } from "../dom.js";
import { addStyles } from "../styles.js";
import { t } from "./i18n.js";
import { pageView } from "./page-view.js";

ICONS.check = "M20 6 9 17l-5-5";

addStyles(`
.proposals { font-size: 14px; border: 1px solid var(--border); border-radius: 12px; container-type: inline-size; }
.proposals > .row { align-items: center; gap: 4px 8px; padding: 9px 12px; }
.proposals h3 { flex: 1 0 auto; }
.proposals small { font-size: 12px; color: var(--muted); }
.proposals ul { padding: 0; list-style: none; border-bottom: 1px solid var(--border); }
.proposals [aria-disabled=true] { opacity: .55; cursor: default; }
.proposal { display: grid; grid-template-columns: 16px minmax(0, 1fr) minmax(54px, auto); align-items: center; gap: 0 8px; margin: 0; padding-block: 7px 4px; padding-inline: 12px 8px; border-top: 1px solid var(--border); }
.proposal > * { margin: 0; }
.proposal > :first-child { align-self: start; width: 16px; height: 16px; margin-top: 3px; accent-color: var(--link); }
.proposal > label { display: grid; grid-area: 1 / 2; grid-template-columns: minmax(0, 2fr) minmax(0, 3fr); gap: 0 8px; color: var(--muted); }
.proposal small { display: block; }
.proposal :is(ins, del) { white-space: pre-wrap; }
.proposal ins { font-weight: 600; color: var(--text); text-decoration: none; }
.proposal > .single { grid-area: 1 / 3; place-self: start end; height: 24px; margin-top: -1px; padding: 0 6px; font-size: 12px; color: var(--link); border: 0; }
.proposal.accepted > svg { color: var(--good); }
.proposal.rejected ins { font-weight: 400; color: var(--muted); }
.proposal > .evidence { display: flex; flex-wrap: wrap; grid-column: 2 / -1; align-items: center; gap: 0 8px; min-height: 26px; padding-block: 2px; padding-inline: 0 4px; font-size: 13px; font-weight: 400; color: var(--muted); text-align: start; background: none; border: 0; }
.evidence q { flex: 1 1 90px; min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
p.evidence q, .evidence[aria-expanded=true] q { white-space: normal; }
button.evidence:hover { box-shadow: none; }
button.evidence q { text-decoration: underline dotted; text-underline-offset: 3px; }
button.evidence:is(:hover, [aria-expanded=true]) q { color: var(--link); text-decoration-style: solid; }
.verdict { padding: 1px 8px; font-size: 12px; font-weight: 500; color: light-dark(#7d4e00, #f3cf8b); background: light-dark(#fdf0d8, #3a2f16); border-radius: 10px; }
.verdict.found { color: var(--good); background: light-dark(#e2f4e8, #173524); }
.proposals { --good: light-dark(#17653a, #8fdcab); }
.proposal > .page { grid-column: 1 / -1; margin-block: 2px 8px; margin-inline: 0 4px; }
.proposal.is-row > label { grid-template-columns: minmax(0, 1fr); }
`);

const DOUBLE_CLICK_TIME = 500; // ms

const instances = new WeakMap(); // by box

export function render(box, message, chat) {
  if (!instances.has(box)) instances.set(box, new ProposalCard(box, message.id, chat));
  instances.get(box).update();
}

const isUndecided = ({ state }) => state === "proposed" || state === "undone";

const describeState = ({ state, isHeld, isBlocked }) => [state, isHeld, isBlocked].join();

function describeVerification({ verified, origin, documentName: file, page, doubt, quote }) {
  if (verified) return { document: file ? t("%(file)s, page %(page)s", { file, page }) : t("Page %(page)s", { page }), message: t("Your message"), case: t("The case") }[origin];
  if (doubt === "ambiguous") return t("Unverified: the date is ambiguous");
  if (doubt === "notInQuote") return t("Unverified: not in the quote");
  return quote ? t("Unverified: quote not found") : t("Unverified: no quote");
}

class ProposalCard {
  #list = element("ul");
  #hint = element("small");
  #acceptButton = button("", () => this.#decide("accepted", (each, index) => isUndecided(each) && this.#checked.get(index)), "filled");
  #dismissButton = button(t("Dismiss"), () => this.#decide("rejected", isUndecided));
  #undoButton = button(t("Undo all"), () => this.#decide("undone", ({ state }) => state !== "proposed" && state !== "undone"));
  #checked = new Map(); // by position
  #openEvidence; // { index, view }: the quote that is shown on its page
  #isBusy = false;
  #clientId = String(Math.random()); // by which the server knows a decision that is sent again
  #messageId;
  #chat;

  constructor(box, messageId, chat) {
    this.#messageId = messageId;
    this.#chat = chat;
    const title = t("Suggested values");
    const head = element("div", { className: "row" }, element("h3", { content: title }), this.#hint);
    const foot = element("div", { className: "row" }, this.#acceptButton, this.#dismissButton, this.#undoButton);
    box.append(element("div", { className: "proposals", role: "group", ariaLabel: title }, head, this.#list, foot));
  }

  get #message() {
    return this.#chat.session.state.messages.find(({ id }) => id === this.#messageId);
  }

  update() {
    const proposals = this.#message?.proposals ?? [];
    proposals.forEach((proposal, index) => {
      if (!this.#checked.has(index)) this.#checked.set(index, proposal.confirmed && !proposal.isHeld);
      const item = this.#list.children[index] ?? this.#list.appendChild(element("li"));
      if (item.drawn !== describeState(proposal)) this.#renderItem(item, proposal, index);
    });
    const count = proposals.filter((each, index) => isUndecided(each) && this.#checked.get(index)).length;
    const accepted = proposals.filter(({ state }) => state === "accepted").length;
    const hadFocus = [this.#acceptButton, this.#dismissButton, this.#undoButton].find((each) => each.matches(":focus"));
    setProps(this.#acceptButton, { content: count ? t("Accept %(count)s", { count }) : t("Accept"), ariaDisabled: !count || this.#isBusy, hidden: !proposals.some(isUndecided) });
    for (const each of [this.#dismissButton, this.#undoButton, ...this.#list.querySelectorAll(".single")]) each.ariaDisabled = this.#isBusy;
    this.#dismissButton.hidden = this.#acceptButton.hidden;
    this.#undoButton.hidden = proposals.every(isUndecided);
    setProps(this.#hint, { content: accepted ? t("Accepted: %(count)s", { count: accepted }) : t("Nothing changes until you accept") });
    if (hadFocus?.hidden) (this.#undoButton.hidden ? this.#acceptButton : this.#undoButton).focus();
  }

  #renderItem(item, proposal, index) {
    const { label, shown, shownBefore, isHeld, isBlocked, state } = proposal;
    const id = `${this.#messageId}-${index}`;
    const itemButton = (content, ariaLabel, decision) => setProps(button(content, () => this.#decide(decision, (_each, other) => other === index), "single"), { ariaLabel });
    const onchange = ({ target }) => (this.#checked.set(index, target.checked), this.update());
    const [mark, action] = isUndecided(proposal)
      ? [element("input", { type: "checkbox", id, checked: this.#checked.get(index), onchange }), itemButton(t("Accept"), t("Accept %(label)s", { label }), "accepted")]
      : [icon(state === "accepted" ? "check" : "close"), itemButton(t("Undo"), t("Undo %(label)s", { label }), "undone")];
    const before = shownBefore && !isHeld ? [element("del", {}, element("span", { className: "unseen", content: t("Was:") }), shownBefore), " "] : [];
    const note = isBlocked ? t("Not filled in: it is hidden or read-only now") : isHeld && t("Already in the form");
    const after = [note, proposal.reason].filter(Boolean).flatMap((content) => [" ", element("small", { content })]);
    const outcome = { accepted: t("Accepted"), rejected: t("Dismissed") }[state];
    const change = element("span", {}, ...before, element("ins", {}, shown), ...after, outcome ? element("span", { className: "unseen", content: outcome }) : "");
    const hadFocus = item.matches(":focus-within");
    const evidence = item.querySelector(".evidence") ?? this.#renderEvidence(proposal, index);
    const isRow = proposal.value.constructor === Object && !proposal.isGrid;
    item.replaceChildren(mark, element("label", { htmlFor: id }, element("span", {}, label), change), action, evidence, ...item.querySelectorAll(".page"));
    Object.assign(item, { drawn: describeState(proposal), className: `proposal ${state} ${isRow ? "is-row" : ""}` });
    if (isUndecided(proposal)) mark.setAttribute("aria-describedby", (evidence.lastChild.id = `${id}-verdict`));
    if (hadFocus) action.focus();
  }

  #renderEvidence(proposal, index) {
    const parts = [proposal.quote ? element("q", {}, proposal.quote) : "", element("span", { className: `verdict ${proposal.confirmed ? "found" : ""}`, content: describeVerification(proposal) })];
    if (!proposal.box) return element("p", { className: "evidence" }, ...parts);
    return element("button", { type: "button", className: "evidence", title: t("Show it on the page"), ariaExpanded: "false", onclick: () => this.#toggleEvidence(index) }, ...parts);
  }

  #toggleEvidence(index) {
    const wasOpen = this.#openEvidence?.index === index && this.#openEvidence.view.isConnected;
    this.#openEvidence?.view.remove();
    this.#openEvidence = null;
    [...this.#list.children].forEach((item, other) => item.querySelector("button.evidence")?.setAttribute("aria-expanded", other === index && !wasOpen));
    if (wasOpen) return;
    const { proposals } = this.#message;
    const { document, page, box } = proposals[index];
    const view = pageView(this.#chat.session.client, proposals[index], proposals.filter((each) => each.verified && each.document === document && each.page === page));
    this.#openEvidence = { index, view };
    // The page around the chat may have a better place for it.
    const event = new CustomEvent("formside-evidence", { bubbles: true, composed: true, cancelable: true, detail: { document, page, box, view } });
    if (this.#chat.host.dispatchEvent(event)) this.#list.children[index].append(view);
    requestAnimationFrame(() => view.scrollIntoView({ block: "nearest" }));
  }

  async #decide(decision, isChosen) {
    const positions = this.#message.proposals.flatMap((each, index) => (isChosen(each, index) ? [index] : []));
    if (this.#isBusy || !positions.length) return;
    this.#setBusy(true);
    // Undo takes the place of Accept, where the second click of a double click would land.
    const doubleClickOver = new Promise((resolve) => setTimeout(resolve, DOUBLE_CLICK_TIME));
    if (await this.#chat.attempt(() => this.#apply(decision, positions))) await doubleClickOver;
    this.#setBusy(false);
  }

  #setBusy(isBusy) {
    this.#isBusy = isBusy;
    this.update();
  }

  async #apply(decision, positions) {
    const { session, host } = this.#chat;
    const { proposals, values, defaults } = JSON.parse(await this.#send(decision, positions), keepLongNumbers);
    for (const index of positions) this.#message.proposals[index] = proposals[index];
    const leftOut = decision === "accepted" ? positions.filter((index) => isUndecided(proposals[index])) : [];
    for (const index of leftOut) {
      this.#checked.set(index, false);
      this.#renderItem(this.#list.children[index], proposals[index], index);
    }
    this.update();
    session.notifyOtherViews();
    if (Object.keys(values).length) {
      if (typeof host.values !== "function") {
        const controls = { ...host.values?.controls, ...values };
        for (const name of defaults) delete controls[name];
        host.values = { ...host.values, controls };
      }
      this.#chat.emit("proposal", { decision, values });
      this.#chat.announce(decision === "accepted" ? t("The form has been filled in.") : t("The form’s previous values have been restored."));
    }
    if (leftOut.length) this.#chat.announce(t("Not filled in: %(labels)s", { labels: leftOut.map((index) => proposals[index].label).join(", ") }));
  }

  /** Resolves to the server's reply, as text. Formside's own form takes the decision over, by setting `reply`. */
  async #send(decision, positions) {
    const { session } = this.#chat;
    const offer = { message: this.#messageId, decision, positions };
    this.#chat.emit("decision", offer);
    if (offer.reply) return offer.reply;
    const body = { decision, positions, clientId: this.#clientId, values: await session.values() };
    return (await session.client.request("POST", `${session.path}/messages/${this.#messageId}/proposals`, body)).text();
  }
}

/** A JSON reviver that keeps long numbers exact, since a JavaScript number holds only 15 digits. */
const keepLongNumbers = (_key, value, context) => (typeof value === "number" && context?.source.length > 16 ? JSON.rawJSON(context.source) : value);
