// Keeps the address and the list of earlier chats in step with the open chat.

const chat = document.querySelector("formside-chat");
const finder = document.getElementById("find-chat");
const starter = document.getElementById("new-chat");

function follow({ type }) {
  const conversation = type === "formside-reset" ? "" : chat.conversation;
  const address = new URL(location);
  address.searchParams.set("conversation", conversation);
  history.replaceState(null, "", address);
  finder.elements.conversation.value = conversation;
  finder.requestSubmit();
}

function offerRenaming(row, isOffered) {
  const form = row.querySelector("form");
  form.reset();
  form.hidden = !isOffered;
  if (isOffered) form.elements.title.select();
  (isOffered ? form.elements.title : row.querySelector("[data-rename]")).focus();
}

for (const type of ["formside-prompt", "formside-reset"]) chat?.addEventListener(type, follow);
starter.addEventListener("change", () => starter.requestSubmit());
document.addEventListener("click", ({ target }) => target.closest("[data-rename]") && offerRenaming(target.closest("li"), true));
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest(".earlier__rename")) offerRenaming(target.closest("li"), false);
});
