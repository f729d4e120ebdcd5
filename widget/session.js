// One conversation: opening it or finding it again, sending, and following an answer to its end.
// The views of one chat, in any tab, keep its id and draft under one key, and tell each other of changes.
// An agent has many conversations. A view that names one stays on it, and the others show the one that was used last.

import { API, Client } from "./api.js";
import { apply, emptyState } from "./state.js";
import { recall, remember } from "./storage.js";
import { listen } from "./stream.js";
import { useLanguage } from "./text.js";

const pause = (failures) => new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, 5000)));

let turn = Promise.resolve(); // views open one at a time, so that two of one chat begin one conversation

/** Raises `conversation`, `change`, `draft`, `prompt`, `end` and `trouble`. */
export class Session extends EventTarget {
  opening = null;
  preferences = {};
  state = emptyState();
  isSending = false;
  isCutOff = false;
  saving = Promise.resolve(); // settings, in their order: a prompt waits for them
  #host;
  #place;
  #isFixed;
  #key;
  #others;
  #kept = {}; // { id, scope, draft, unsent, awaited }
  #awaited; // the run that this view started, until its end has been raised
  #following;

  constructor(host) {
    super();
    this.#host = host;
    this.client = new Client(host);
  }

  get path() {
    return `conversations/${this.opening.id}`;
  }

  get draft() {
    return this.#kept.draft ?? "";
  }

  set draft(draft) {
    this.#keep({ draft }, "draft");
  }

  get isRunning() {
    return this.state.run?.state === "running" || Boolean(this.#awaited && !this.#answerOf(this.#awaited));
  }

  open() {
    if (!this.#place) this.#readAttributes();
    return (turn = turn.catch(() => {}).then(async () => (await this.rejoin()) || this.#begin(Boolean(this.opening) && !this.isSending)));
  }

  /** Show the conversation that is kept, if it is this user's. */
  async rejoin(kept = this.#isFixed ? this.#kept : recall(this.#key)) {
    const read = (path) => this.client.json("GET", path).catch(unlessGone);
    const before = this.preferences.language;
    this.preferences = await read("preferences");
    const { language } = this.preferences;
    if (language && language !== before) await useLanguage(this.#host.lang || language);
    if (!kept?.id || kept.scope !== this.#kept.scope) return false;
    const [snapshot, opening] = await Promise.all([`conversations/${kept.id}`, `conversations/${kept.id}/opening`].map(read));
    if (!snapshot || !opening) return false;
    const isSame = opening.id === this.opening?.id;
    if (!this.opening) this.#awaited = kept.awaited; // it may have ended while the page was closed
    if (!isSame) this.#kept = { ...kept, draft: (!this.opening && this.draft) || kept.draft };
    if (!isSame && this.#isFixed) this.#keep({});
    this.#show(opening, isSame && snapshot.sequence < this.state.sequence ? this.state : snapshot);
    return true;
  }

  /** The same prompt keeps its clientId until the server has taken it, so no retry can send it twice. */
  async send(prompt) {
    this.isSending = true;
    try {
      if (!this.opening) await this.open();
      await this.saving;
      const mark = JSON.stringify(prompt);
      const clientId = this.#kept.unsent?.mark === mark ? this.#kept.unsent.clientId : crypto.getRandomValues(new Uint32Array(4)).join("-");
      this.#keep({ unsent: { mark, clientId } }, "draft");
      const post = async () => this.#post({ ...prompt, clientId, values: await this.values() });
      const { run } = (await post().catch(unlessGone)) ?? (await this.open().then(post));
      this.#awaited = run;
      this.#keep({ unsent: null, awaited: run });
      this.#raise("prompt", prompt);
    } finally {
      this.isSending = false;
      this.#changed();
    }
  }

  /** Those that the page around the chat holds now. */
  async values() {
    const { values } = this.#host;
    return typeof values === "function" ? values() : values;
  }

  async clear() {
    if (this.opening && !this.#place.agent) await this.client.request("DELETE", this.path).catch(unlessGone);
    await this.#begin();
  }

  /** After a change that no event tells of. */
  tellOthers() {
    this.#others.postMessage(["all"]);
  }

  hangUp() {
    this.#following?.abort();
    this.#following = null;
  }

  // Not when the element is made, since a framework may put it in the page before it sets its attributes.
  #readAttributes() {
    const given = Object.fromEntries([...this.#host.attributes].map(({ name, value }) => [name, value || undefined]));
    const { workspace = "default", form, control, version, scope, agent, provider, conversation } = given;
    this.#place = { form, control, version: Number(version) || version, agent, provider };
    this.#key = `formside:${[API, workspace, agent ?? form, control, version === "draft", !scope]}`;
    this.#isFixed = Boolean(conversation);
    const last = recall(this.#key);
    Object.assign(this.#kept, conversation && last?.id === conversation ? last : { scope, id: conversation === "new" ? null : conversation });
    this.#others = new BroadcastChannel(this.#key);
    this.#others.onmessage = ({ data }) => this.#host.isConnected && this.#hear(data);
  }

  async #post(body, failures = 0) {
    this.#follow(); // at the same time, so that the first word waits for no handshake
    try {
      return await this.client.json("POST", `${this.path}/messages`, body);
    } catch (problem) {
      if (problem.status || failures === 2) throw problem;
      await pause(failures);
      return this.#post(body, failures + 1);
    }
  }

  async #begin(mayBeAnotherUser) {
    const opening = await this.client.json("POST", "conversations", { ...this.#place, values: { ...(await this.values()), conversations: {} } });
    this.#keep({ id: opening.id, unsent: null, awaited: null, draft: mayBeAnotherUser ? "" : this.draft });
    this.#show(opening, emptyState());
  }

  #keep(changes, what = "all") {
    Object.assign(this.#kept, changes);
    if (!this.#kept.id) return;
    remember(this.#key, this.#kept);
    this.#others.postMessage([what, this.#kept]);
  }

  #hear([what, kept]) {
    if (kept && kept.id === this.#kept.id) {
      this.#kept = kept;
      this.#raise("draft");
    } else if (kept && this.#isFixed) return;
    if (what === "all" && this.opening) this.rejoin(kept).catch(() => {});
  }

  #show(opening, state) {
    const isNew = opening.id !== this.opening?.id;
    if (this.opening && isNew) {
      this.hangUp();
      this.#awaited = null;
    }
    Object.assign(this, { opening, state });
    if (isNew) this.#raise("conversation", { id: opening.id });
    this.#raise("draft");
    this.#changed();
  }

  #answerOf(run) {
    return this.state.messages.findLast(({ id, role }) => role === "assistant" && id.startsWith(run));
  }

  // It listens only while an answer is coming, so an idle page costs the server nothing.
  #changed() {
    if (this.isRunning) this.#follow();
    else if (!this.isSending) this.hangUp();
    this.isCutOff &&= Boolean(this.#following);
    this.#raise("change");
    if (!this.#awaited || this.isRunning) return;
    const answer = this.#answerOf(this.#awaited);
    this.#awaited = null;
    this.#keep({ awaited: null }, "draft");
    this.#raise("end", answer);
  }

  async #follow() {
    if (this.#following) return;
    const { signal } = (this.#following = new AbortController());
    for (let failures = 0; !signal.aborted; await pause(failures++)) {
      try {
        await listen(this.client, this.path, this.state.sequence, signal, (events) => {
          const follows = events.every((event) => apply(this.state, event));
          this.isCutOff = false;
          failures = 0;
          this.#changed();
          return follows;
        });
      } catch (problem) {
        if (signal.aborted) return;
        this.isCutOff = problem.mayPass;
        if (!problem.mayPass) this.hangUp();
        if (!problem.mayPass && !this.isSending) this.#raise("trouble", problem);
        this.#raise("change");
      }
    }
  }

  #raise(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

function unlessGone(problem) {
  if (problem.code !== "conversation_not_found") throw problem;
}
