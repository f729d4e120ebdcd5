// An agent's picture, in place of the window's icon.

import { assign } from "../dom.js";
import { addStyles } from "../styles.js";
import { picture } from "./files.js";

addStyles(`
.head canvas { flex: none; width: 28px; height: 28px; object-fit: cover; border-radius: 50%; }
.head:has(canvas:not([hidden])) > svg { display: none; }
`);

export function mount({ session, frame }) {
  const avatar = picture(session.client, session.opening.avatarUrl.replace("/api/", ""), null);
  frame.window.querySelector("h2").before(assign(avatar, { ariaHidden: "true" }));
}
