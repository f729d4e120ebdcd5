// The sample site's script, which shows how a host page uses <formside-form> and <formside-chat>.

const chat = document.querySelector("formside-chat");
const onClick = (id, handler) => document.getElementById(id)?.addEventListener("click", ({ currentTarget }) => handler(currentTarget));

function togglePressed(button) {
  button.ariaPressed = button.ariaPressed !== "true";
  return button.ariaPressed === "true";
}

// Behind a proxy, only the browser knows the address that people use.
const snippet = document.getElementById("snippet");
snippet.textContent = snippet.textContent.replace(snippet.dataset.server, location.origin);

onClick("ask", (button) => chat.send(button.dataset.prompt));
onClick("clear", () => chat.reset());
onClick("dark", (button) => chat.setAttribute("scheme", togglePressed(button) ? "dark" : "light"));
onClick("themed", (button) => chat.classList.toggle("themed", togglePressed(button)));

for (const type of ["formside-prompt", "formside-response", "formside-reset", "formside-submitted"]) {
  document.addEventListener(type, ({ detail }) => document.getElementById("events").append(`${type} ${JSON.stringify(detail)}\n`));
}
