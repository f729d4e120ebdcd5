import { LiveForm } from "../live-form.js";
import { connectUploads } from "../upload.js";
import { connectChats } from "./chats.js";
import { connectProposals } from "./proposals.js";
import { connectSignatures } from "./signature.js";

const live = new LiveForm(document.getElementById("live"));
const left = new Set(); // fields that the user is done with, whose errors may now show

function leave({ target }) {
  if (!target.name) return;
  left.add(target.name);
  live.edit(target);
}

// A date raises a change at each digit of its year, and none while it is half typed.
live.form.addEventListener("change", (event) => event.target.type !== "date" && leave(event));
live.form.addEventListener("focusout", (event) => {
  const { type, value, validity } = event.target;
  if (type === "date" && (value || validity.badInput)) leave(event);
});

live.addEventListener("sending", ({ detail: body }) => {
  for (const name of left) body.append("left", name);
  left.clear();
});

live.form.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.isComposing || !event.target.matches("input[name]")) return;
  event.preventDefault();
  live.form.querySelector("[data-default]")?.click();
});

document.addEventListener("language", () => live.send({ do: "language" }));

connectUploads(live);
connectSignatures(live);
connectChats(live);
connectProposals(live);
