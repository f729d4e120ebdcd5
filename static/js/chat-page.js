// Keeps the address, the provider and the list of earlier chats in step with the open chat.

const chat = document.querySelector("formside-chat");
const finder = document.getElementById("find-chat");
const starter = document.getElementById("new-chat");

function follow() {
  if (finder.elements.conversation.value === chat.conversation) return;
  const address = new URL(location);
  address.searchParams.set("conversation", chat.conversation);
  history.replaceState(null, "", address);
  finder.elements.conversation.value = chat.conversation;
  finder.requestSubmit();
}

function offerRenaming(row, isOffered) {
  const form = row.querySelector("form");
  form.reset();
  form.hidden = !isOffered;
  if (isOffered) form.elements.title.select();
  (isOffered ? form.elements.title : row.querySelector("[data-rename]")).focus();
}

chat?.addEventListener("formside-conversation", follow);
chat?.addEventListener("formside-prompt", () => finder.requestSubmit());
document.addEventListener("htmx:after:swap", () => {
  if (starter.elements.provider) starter.elements.provider.value = document.getElementById("earlier").dataset.provider;
});
starter.addEventListener("change", () => starter.requestSubmit());
document.addEventListener("click", ({ target }) => target.closest("[data-rename]") && offerRenaming(target.closest("li"), true));
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest(".earlier__rename")) offerRenaming(target.closest("li"), false);
});
