// Requests to the server that this script came from, as one user.

import { recall, remember } from "./storage.js";
import { language } from "./text.js";

export const API = new URL("../api/", import.meta.url);

export class Refusal extends Error {
  constructor({ status = 0, code = "unreachable", detail, errors }, retryAfter) {
    super(errors?.[0].message ?? detail ?? "The server cannot be reached.");
    Object.assign(this, { status, code, detail, retryAfter });
  }

  get mayPass() {
    return this.status === 0 || this.status >= 500;
  }
}

export class Client {
  #host;
  #given; // by the host's `getToken`, in place of the attribute that was `#spent`
  #spent;
  #renewing;

  constructor(host) {
    this.#host = host;
  }

  async token() {
    const own = this.#host.getAttribute("token");
    if (own && own !== this.#spent) return own;
    if (this.#host.hasAttribute("signed-in")) return null;
    return (this.#host.getToken ? this.#given : recall(this.#visitorKey)) ?? this.#renew();
  }

  async request(method, path, body, signal) {
    const token = await this.token();
    try {
      return await send(token, method, path, body, signal);
    } catch (problem) {
      const canRenew = this.#host.getToken || (token && !this.#host.getAttribute("token"));
      if (problem.status !== 401 || !canRenew) throw problem;
      const current = await this.token();
      return send(current === token ? await this.#renew() : current, method, path, body, signal);
    }
  }

  async json(...request) {
    return (await this.request(...request)).json();
  }

  get #visit() {
    return { workspace: this.#host.getAttribute("workspace") ?? "default", form: this.#host.getAttribute("form") };
  }

  get #visitorKey() {
    return `formside:visitor:${API}:${Object.values(this.#visit)}`;
  }

  #renew() {
    return (this.#renewing ??= this.#newToken().finally(() => (this.#renewing = null)));
  }

  async #newToken() {
    if (!this.#host.getToken) {
      const response = await send(null, "POST", "visitor-tokens", this.#visit).catch((problem) => {
        if (problem.code === "not_found") problem.detail += " A form that is only for members needs a token.";
        throw problem;
      });
      const { token } = await response.json();
      remember(this.#visitorKey, token);
      return token;
    }
    try {
      this.#given = await this.#host.getToken();
    } catch (cause) {
      throw new Refusal({ code: "no_token", detail: `getToken failed: ${cause}` });
    }
    this.#spent = this.#host.getAttribute("token");
    return this.#given;
  }
}

async function send(token, method, path, body, signal) {
  const headers = { "Formside-Language": language };
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(API + path, { method, headers, signal, body }).catch(() => null);
  if (response?.ok) return response;
  throw new Refusal((await response?.json().catch(() => null)) ?? {}, Number(response?.headers.get("Retry-After")));
}
