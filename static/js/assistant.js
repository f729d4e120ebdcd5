// The floating assistant: the Chat page's conversation with one agent, on the other pages. The browser keeps which agent.

const KEY = "formside:assistant";
const choice = document.getElementById("floats");
const agent = localStorage.getItem(KEY);

if (choice) {
  choice.checked = choice.value === agent;
  choice.addEventListener("change", () => localStorage.setItem(KEY, choice.checked ? choice.value : ""));
} else if (agent) {
  const response = await fetch(`/chat/${agent}/floating`).catch(() => null);
  if (response?.ok) {
    document.body.insertAdjacentHTML("beforeend", await response.text());
    await import("/widget/formside-chat.js");
  }
}
