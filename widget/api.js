// The API client: sends requests with the user's token, and renews it when it expires.

import { language } from "./i18n.js";
import { readStored, writeStored } from "./storage.js";

export const API_URL = new URL("../api/", import.meta.url);

export class ApiError extends Error {
  constructor({ status = 0, code = "unreachable", detail, errors }, retryAfter) {
    super(errors?.[0].message ?? detail ?? "The server cannot be reached.");
    Object.assign(this, { status, code, detail, retryAfter });
  }

  get isRetryable() {
    return this.status === 0 || this.status >= 500;
  }
}

export class ApiClient {
  #host;
  #hostToken; // from `getToken`; it replaces the attribute's `#expiredToken`
  #expiredToken;
  #renewal;

  constructor(host) {
    this.#host = host;
  }

  async token() {
    const attribute = this.#host.getAttribute("token");
    if (attribute && attribute !== this.#expiredToken) return attribute;
    if (this.#host.hasAttribute("signed-in")) return null;
    return (this.#host.getToken ? this.#hostToken : readStored(this.#visitorKey)) ?? this.#renewToken();
  }

  async request(method, path, body, signal) {
    const token = await this.token();
    try {
      return await send(token, method, path, body, signal);
    } catch (error) {
      const canRenew = this.#host.getToken || (token && !this.#host.getAttribute("token"));
      if (error.status !== 401 || !canRenew) throw error;
      const current = await this.token();
      return send(current === token ? await this.#renewToken() : current, method, path, body, signal);
    }
  }

  async json(...request) {
    return (await this.request(...request)).json();
  }

  get #formRef() {
    return { workspace: this.#host.getAttribute("workspace") ?? "default", form: this.#host.getAttribute("form") };
  }

  get #visitorKey() {
    return `formside:visitor:${API_URL}:${Object.values(this.#formRef)}`;
  }

  #renewToken() {
    return (this.#renewal ??= this.#fetchToken().finally(() => (this.#renewal = null)));
  }

  async #fetchToken() {
    if (!this.#host.getToken) {
      const response = await send(null, "POST", "visitor-tokens", this.#formRef).catch((error) => {
        if (error.code === "not_found") error.detail += " A form that is only for members needs a token.";
        throw error;
      });
      const { token } = await response.json();
      writeStored(this.#visitorKey, token);
      return token;
    }
    try {
      this.#hostToken = await this.#host.getToken();
    } catch (cause) {
      throw new ApiError({ code: "no_token", detail: `getToken failed: ${cause}` });
    }
    this.#expiredToken = this.#host.getAttribute("token");
    return this.#hostToken;
  }
}

async function send(token, method, path, body, signal) {
  const headers = { "Formside-Language": language };
  if (token) headers.Authorization = `Bearer ${token}`;
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const response = await fetch(API_URL + path, { method, headers, signal, body }).catch(() => null);
  if (response?.ok) return response;
  throw new ApiError((await response?.json().catch(() => null)) ?? {}, Number(response?.headers.get("Retry-After")));
}
