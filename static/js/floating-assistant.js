// Shows the floating assistant: the Chat page's conversation with one agent, on the other pages.
// The chosen agent is kept in localStorage.

const STORAGE_KEY = "formside:assistant";
const checkbox = document.getElementById("floats");
const agent = localStorage.getItem(STORAGE_KEY);

if (checkbox) {
  checkbox.checked = checkbox.value === agent;
  checkbox.addEventListener("change", () => localStorage.setItem(STORAGE_KEY, checkbox.checked ? checkbox.value : ""));
} else if (agent) {
  const response = await fetch(`/chat/${agent}/floating`).catch(() => null);
  if (response?.ok) {
    document.body.insertAdjacentHTML("beforeend", await response.text());
    await import("/widget/formside-chat.js");
  }
}
