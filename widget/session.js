// One conversation: opens or resumes it, sends prompts, and streams answers.
// The views of one chat, in any tab, keep its id and draft under one key, and tell each other of changes.
// An agent has many conversations. A view that names one stays on it, and the others show the one that was used last.
// That key holds the latest user's. Of any earlier user, only the id of their conversation is kept, under a key of their own.

import { API_URL } from "./http.js";
import { applyEvent, emptyState } from "./state.js";
import { readStored, writeStored } from "./storage.js";
import { streamEvents } from "./stream.js";

const backOff = (failures) => new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, 5000)));

let openQueue = Promise.resolve(); // views open one at a time, so that two of one chat share a conversation

/** Emits `conversation`, `change`, `draft`, `prompt`, `end` and `error`. */
export class Session extends EventTarget {
  opening = null; // the conversation's id and settings
  preferences = {};
  state = emptyState();
  isSending = false;
  isDisconnected = false;
  pendingSaves = Promise.resolve(); // of settings; a prompt waits for them
  #host;
  #signal;
  #onIdentified;
  #target;
  #isPinned;
  #storageKey;
  #channel;
  #stored = {}; // { user, id, scope, draft, unsent, awaited }
  #awaitedRun; // the run that this view started, until its end is emitted
  #stream;
  #refreshing;
  #snapshots = { asked: 0, shown: 0 }; // numbered as they are requested, since a decision does not change the sequence

  /** `onIdentified(user)` is awaited whenever the server has said who the user is. */
  constructor(host, client, signal, onIdentified) {
    super();
    this.#host = host;
    this.client = client;
    this.#signal = signal;
    this.#onIdentified = onIdentified;
    signal.addEventListener("abort", () => (this.stopStreaming(), this.#channel?.close()));
  }

  get path() {
    return `conversations/${this.opening.id}`;
  }

  get draft() {
    return this.#stored.draft ?? "";
  }

  set draft(draft) {
    this.#store({ draft }, "draft");
  }

  get isRunning() {
    return this.state.run?.state === "running" || Boolean(this.#awaitedRun && !this.#answerOf(this.#awaitedRun));
  }

  /** Whether a new chat would use a newer version of the form. A half-filled form names the version that it keeps. */
  get isOutdated() {
    return Boolean(this.opening?.hasNewerVersion && !this.#target.version);
  }

  open() {
    if (this.#signal.aborted) return;
    if (!this.#target) this.#readAttributes();
    return this.#inTurn(async () => ((await this.resume()) ? this.#replaceIfOutdated() : this.#createConversation()));
  }

  /** Shows the stored conversation if it is this user's, and returns whether it did. */
  async resume(told) {
    const read = (path) => this.client.json("GET", path).catch(ignoreNotFound);
    await this.#onIdentified(await this.client.identify());
    const last = this.#readLast();
    if (!this.opening && !this.draft && last?.user) this.#stored.draft = last.draft; // it follows its user to another chat
    const stored = told ?? (this.#isPinned && last?.id !== this.#stored.id ? this.#stored : last);
    if (!stored?.id || stored.scope !== this.#stored.scope) return false;
    const turn = ++this.#snapshots.asked;
    const [snapshot, opening] = await Promise.all([`conversations/${stored.id}`, `conversations/${stored.id}/opening`].map(read));
    if (!snapshot || !opening) return false;
    const isSame = opening.id === this.opening?.id;
    if (!this.opening) this.#awaitedRun = stored.awaited; // it may have ended while the page was closed
    if (!isSame) this.#stored = { ...stored, draft: (!this.opening && this.draft) || stored.draft };
    if (!isSame && (this.#isPinned || !stored.user)) this.#store({});
    const isOlder = snapshot.sequence === this.state.sequence ? turn < this.#snapshots.shown : snapshot.sequence < this.state.sequence;
    const isOvertaken = isSame && isOlder;
    if (!isOvertaken) this.#snapshots.shown = turn;
    this.#show(opening, isOvertaken ? this.state : snapshot);
    return true;
  }

  /** Reads the settings again, for the audit notice and the version. If that fails, sending will say why. */
  refresh() {
    return (this.#refreshing ??= this.#inTurn(async () => {
      const opening = this.opening && (await this.client.json("GET", `${this.path}/opening`));
      if (opening && opening.id === this.opening.id) this.#show(opening, this.state);
      await this.#replaceIfOutdated();
    }).catch(() => {}).finally(() => (this.#refreshing = null)));
  }

  /** Sends a prompt. It keeps its clientId until the server accepts it, so no retry sends it twice. */
  async send(prompt) {
    this.isSending = true;
    try {
      if (!this.opening) await this.open();
      await Promise.all([this.pendingSaves, this.#refreshing]);
      const refuseIfAudited = !this.opening.audited; // the user must have seen the notice first
      if (!this.state.messages.length && this.#target.form && !this.#target.version) await this.refresh();
      const fingerprint = JSON.stringify(prompt);
      const clientId = this.#stored.unsent?.mark === fingerprint ? this.#stored.unsent.clientId : crypto.getRandomValues(new Uint32Array(4)).join("-");
      this.#store({ unsent: { mark: fingerprint, clientId } }, "draft");
      const post = async () => this.#post({ ...prompt, clientId, refuseIfAudited, values: await this.values() });
      const { run, path } = (await post().catch(ignoreNotFound)) ?? (await this.open().then(post));
      this.#awaitedRun = path === this.path ? run : null; // a new chat can have been started meanwhile
      this.#store({ unsent: null, awaited: this.#awaitedRun });
      this.#emit("prompt", prompt);
    } catch (error) {
      if (error.code === "audit_started") await this.refresh();
      throw error;
    } finally {
      this.isSending = false;
      this.#onChange();
    }
  }

  /** Returns the form's values from the host page. */
  async values() {
    const { values } = this.#host;
    return typeof values === "function" ? values() : values;
  }

  async clear() {
    if (this.opening && !this.#target.agent) await this.client.request("DELETE", this.path).catch(ignoreNotFound);
    await this.#createConversation();
  }

  dropDraft() {
    const dropped = { draft: "", unsent: null };
    if (this.client.user) return this.#store(dropped, "draft");
    const left = readStored(this.#storageKey); // by a user whose token had already expired
    if (left) writeStored(this.#storageKey, { ...left, ...dropped });
  }

  /** Makes the other views reload, after a change that has no event. */
  notifyOtherViews() {
    this.#snapshots.shown = ++this.#snapshots.asked; // a snapshot that is on its way lacks the change
    if (!this.#signal.aborted) this.#channel.postMessage(["all"]);
  }

  stopStreaming() {
    this.#stream?.abort();
    this.#stream = null;
  }

  // Not when the element is made, since a framework may put it in the page before it sets its attributes.
  #readAttributes() {
    const attributes = Object.fromEntries([...this.#host.attributes].map(({ name, value }) => [name, value || undefined]));
    const { workspace = "default", form, control, version, submission, scope, agent, provider, conversation } = attributes;
    this.#target = { form, control, version: Number(version) || version, submission, agent, provider };
    this.#storageKey = `formside:${[API_URL, workspace, agent ?? form, control, version === "draft", !scope]}${submission ?? ""}`;
    this.#isPinned = Boolean(conversation);
    Object.assign(this.#stored, { scope, id: conversation === "new" ? null : conversation });
    this.#channel = new BroadcastChannel(this.#storageKey);
    this.#channel.onmessage = ({ data }) => this.#host.isConnected && this.#onBroadcast(data);
  }

  /** Reads what this user's views of the chat stored last. */
  #readLast() {
    const { id } = this.client.user;
    const latest = readStored(this.#storageKey);
    const own = (latest?.user ?? id) === id ? latest : readStored(`${this.#storageKey}:${id}`);
    return own?.scope === this.#stored.scope ? own : undefined;
  }

  #inTurn(action) {
    return (openQueue = openQueue.catch(() => {}).then(action));
  }

  /** Gives up a conversation that has not begun, so that the first message goes to the latest version. */
  async #replaceIfOutdated() {
    if (!this.isOutdated || this.state.messages.length) return;
    const { id } = this.opening;
    await this.resume(); // another view may have replaced it, or begun it
    if (this.opening.id === id && !this.state.messages.length) await this.#createConversation();
  }

  async #post(body, failures = 0) {
    this.#startStreaming(); // at the same time, so that the first word waits for no handshake
    try {
      const { path } = this;
      return { path, ...(await this.client.json("POST", `${path}/messages`, body)) };
    } catch (error) {
      if (error.status || failures === 2) throw error;
      await backOff(failures);
      return this.#post(body, failures + 1);
    }
  }

  async #createConversation() {
    const target = this.opening ? { ...this.#target, provider: this.opening.provider } : this.#target;
    const opening = await this.client.json("POST", "conversations", { ...target, values: { ...(await this.values()), conversations: {} } });
    this.#store({ id: opening.id, unsent: null, awaited: null });
    this.#show(opening, emptyState());
  }

  #store(changes, topic = "all") {
    const user = this.client.user?.id;
    const { id, scope } = Object.assign(this.#stored, changes, { user });
    if (!id || !user || this.#signal.aborted) return;
    writeStored(this.#storageKey, this.#stored);
    if (topic === "all") writeStored(`${this.#storageKey}:${user}`, { id, scope });
    this.#channel.postMessage([topic, this.#stored]);
  }

  #onBroadcast([topic, stored]) {
    if (stored && stored.user !== this.client.user?.id) return;
    if (stored && stored.id === this.#stored.id) {
      this.#stored = stored;
      this.#emit("draft");
    } else if (stored && this.#isPinned) return;
    if (topic === "all" && this.opening) this.resume(stored).catch(() => {});
  }

  #show(opening, state) {
    const isNew = opening.id !== this.opening?.id;
    if (this.opening && isNew) {
      this.stopStreaming();
      this.#awaitedRun = null;
    }
    Object.assign(this, { opening, state });
    if (isNew) this.#emit("conversation", { id: opening.id });
    this.#emit("draft");
    this.#onChange();
  }

  #answerOf(run) {
    return this.state.messages.findLast(({ id, role }) => role === "assistant" && id.startsWith(run));
  }

  // It streams only while an answer is coming, so an idle page costs the server nothing.
  #onChange() {
    if (this.isRunning) this.#startStreaming();
    else if (!this.isSending) this.stopStreaming();
    this.isDisconnected &&= Boolean(this.#stream);
    this.#emit("change");
    if (!this.#awaitedRun || this.isRunning) return;
    const answer = this.#answerOf(this.#awaitedRun);
    this.#awaitedRun = null;
    this.#store({ awaited: null }, "draft");
    this.#emit("end", answer);
  }

  async #startStreaming() {
    if (this.#stream || this.#signal.aborted) return;
    const { signal } = (this.#stream = new AbortController());
    for (let failures = 0; !signal.aborted; await backOff(failures++)) {
      try {
        await streamEvents(this.client, this.path, this.state.sequence, signal, (events) => {
          const isInOrder = events.every((event) => applyEvent(this.state, event));
          this.isDisconnected = false;
          failures = 0;
          if (!this.isSending) this.#onChange(); // or an answer could show while the chat cannot go on from it
          return isInOrder;
        });
      } catch (error) {
        if (signal.aborted) return;
        this.isDisconnected = error.isRetryable;
        if (!error.isRetryable) this.stopStreaming();
        if (!error.isRetryable && !this.isSending) this.#emit("error", error);
        this.#emit("change");
      }
    }
  }

  #emit(type, detail) {
    this.dispatchEvent(new CustomEvent(type, { detail }));
  }
}

function ignoreNotFound(error) {
  if (error.code !== "conversation_not_found") throw error;
}
