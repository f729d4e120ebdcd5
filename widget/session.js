// One conversation with the server: opening it or finding it again, sending, and following an answer to its end.

import { batches, request } from "./api.js";
import { apply, emptyState } from "./state.js";
import { t } from "./text.js";

export class Session {
  opening = null;
  state = emptyState();
  #place;
  #host;
  #isSending = false;
  #following = null; // an AbortController

  constructor(place, host) {
    this.#place = place;
    this.#host = host;
  }

  get isRunning() {
    return this.state.run?.state === "running" || Boolean(this.#following);
  }

  get isBusy() {
    return this.#isSending || this.isRunning;
  }

  get #storageKey() {
    const { form, control, version } = this.#place;
    return `formside:${form}:${control}${version === "draft" ? ":draft" : ""}`;
  }

  /** The conversation that this browser had within the same `scope`, or else a new one. */
  async open() {
    const kept = JSON.parse(localStorage.getItem(this.#storageKey));
    const snapshot = kept?.scope === this.#place.scope && (await this.#json("GET", `/${kept.opening.id}`).catch(unlessGone));
    if (!snapshot) return this.#begin();
    this.#show(kept.opening, snapshot);
    // An answer that ended while the page was closed still has its end to announce.
    if (this.isRunning || (snapshot.run && kept.awaited === snapshot.run.id)) this.#follow(snapshot.run.id);
  }

  async send(prompt) {
    this.#isSending = true;
    try {
      if (!this.opening) await this.open();
      const post = async () => this.#json("POST", `/${this.opening.id}/messages`, { ...prompt, values: await this.#host.values() });
      let accepted = await post().catch(unlessGone);
      if (!accepted) {
        await this.open(); // another tab has cleared it
        accepted = await post();
      }
      this.#follow(accepted.run);
    } catch (problem) {
      if (problem.code === "run_active" && !this.isRunning) await this.open();
      throw problem;
    } finally {
      this.#isSending = false;
    }
  }

  cancel() {
    return this.#request("POST", `/${this.opening.id}/cancel`);
  }

  async clear() {
    if (this.opening) await this.#request("DELETE", `/${this.opening.id}`).catch(unlessGone);
    this.#following?.abort();
    this.#following = this.opening = null;
    await this.#begin();
  }

  async properties() {
    return (await this.#json("GET", `/${this.opening.id}`)).properties;
  }

  async #begin() {
    const { form, control, version } = this.#place;
    const values = { ...(await this.#host.values()), conversations: {} };
    const opening = await this.#json("POST", "", { form, control, values, version: Number(version) || version });
    this.#show(opening, emptyState());
    this.#remember(null);
  }

  #remember(awaited) {
    localStorage.setItem(this.#storageKey, JSON.stringify({ scope: this.#place.scope, opening: this.opening, awaited }));
  }

  #show(opening, state) {
    Object.assign(this, { opening, state });
    this.#host.onChange();
  }

  // Listens only while an answer is coming: a browser has few connections to one server.
  async #follow(run) {
    this.#following?.abort();
    const mine = (this.#following = new AbortController());
    const hasEnded = () => this.state.run?.id === run && this.state.run.state !== "running";
    this.#host.onChange();
    this.#remember(run);
    let trouble = null;
    for (let failures = 0; !hasEnded() && !mine.signal.aborted; failures++) {
      try {
        const response = await this.#request("GET", `/${this.opening.id}/events?cursor=${this.state.sequence}`, null, mine.signal);
        if (failures) this.#host.onTrouble(null);
        failures = 0;
        for await (const batch of batches(response)) {
          if (mine.signal.aborted || !batch.every((event) => apply(this.state, event))) break;
          run = this.state.run?.state === "running" || batch.some((event) => event.run === run) ? this.state.run.id : run;
          this.#host.onChange();
          if (hasEnded()) break;
        }
      } catch (problem) {
        if (mine.signal.aborted) return;
        if (!problem.mayPass) {
          trouble = problem;
          break;
        }
        this.#host.onTrouble(new Error(t("The connection was lost. Reconnecting…")));
      }
      if (!hasEnded()) await new Promise((resolve) => setTimeout(resolve, Math.min(250 * 2 ** failures, 5000)));
    }
    if (this.#following !== mine) return;
    mine.abort();
    this.#following = null;
    this.#host.onChange();
    if (trouble) return this.#host.onTrouble(trouble, () => this.open());
    this.#remember(null);
    this.#host.onEnd(this.state.messages.at(-1));
  }

  async #json(method, path, body) {
    return (await this.#request(method, path, body)).json();
  }

  #request(method, path, body, signal) {
    return request(this.#place.token, method, `conversations${path}`, body, signal);
  }
}

function unlessGone(problem) {
  if (problem.code !== "conversation_not_found") throw problem;
}
