// Sends one request to the API.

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

export async function send({ token, language }, method, path, body, signal) {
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
