// Keeps the address, the provider and the list of earlier chats in step with the open chat.

const chat = document.querySelector("formside-chat");
const searchForm = document.getElementById("find-chat");
const newChatForm = document.getElementById("new-chat");

function syncConversation() {
  if (searchForm.elements.conversation.value === chat.conversation) return;
  const url = new URL(location);
  url.searchParams.set("conversation", chat.conversation);
  history.replaceState(null, "", url);
  searchForm.elements.conversation.value = chat.conversation;
  searchForm.requestSubmit();
}

function toggleRenameForm(row, isShown) {
  const form = row.querySelector("form");
  form.reset();
  form.hidden = !isShown;
  if (isShown) form.elements.title.select();
  (isShown ? form.elements.title : row.querySelector("[data-rename]")).focus();
}

chat?.addEventListener("formside-conversation", syncConversation);
chat?.addEventListener("formside-prompt", () => searchForm.requestSubmit());
document.addEventListener("htmx:after:swap", () => {
  if (newChatForm.elements.provider) newChatForm.elements.provider.value = document.getElementById("earlier").dataset.provider;
});
newChatForm.addEventListener("change", () => newChatForm.requestSubmit());
document.addEventListener("click", ({ target }) => target.closest("[data-rename]") && toggleRenameForm(target.closest("li"), true));
document.addEventListener("keydown", ({ key, target }) => {
  if (key === "Escape" && target.closest(".earlier__rename")) toggleRenameForm(target.closest("li"), false);
});
