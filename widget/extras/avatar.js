// Shows an agent's avatar in place of the window's icon.

import { setProps } from "../dom.js";
import { addStyles } from "../styles.js";
import { imageCanvas } from "./files.js";

addStyles(`
.head canvas { flex: none; width: 28px; height: 28px; object-fit: cover; border-radius: 50%; }
.head:has(canvas:not([hidden])) > svg { display: none; }
`);

export function mount({ session, frame }) {
  const avatar = imageCanvas(session.client, session.opening.avatarUrl.replace("/api/", ""), null);
  frame.window.querySelector("h2").before(setProps(avatar, { ariaHidden: "true" }));
}
