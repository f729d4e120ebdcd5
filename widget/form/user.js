// Asks the server whose an element's token is.

import { ApiError, send } from "../http.js";

/** Resolves to `{ token, id, expiresIn, preferences }`. A token that has ended is renewed once, if it can be. */
export async function identifyUser(tokens, language) {
  async function identify(token) {
    if (!token) throw new ApiError({ code: "no_token", detail: "getToken gave no token." }); // or a cookie would be used
    return { ...(await (await send({ token, language }, "GET", "chat-user")).json()), token };
  }

  return identify(await tokens.get(language)).catch(async (error) => {
    if (error.status !== 401 || !tokens.canRenew) throw error;
    return identify(await tokens.renew(language));
  });
}

/** Whether an error says nothing about the user, as when the network is down. */
export const keepsSameUser = (error) => error.isRetryable && error.code !== "no_token";
