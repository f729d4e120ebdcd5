// What a host page can do with <formside-chat>.

const chat = document.querySelector("formside-chat");
const onClick = (id, act) => document.getElementById(id).addEventListener("click", ({ currentTarget }) => act(currentTarget));

function toggle(button) {
  button.ariaPressed = button.ariaPressed !== "true";
  return button.ariaPressed === "true";
}

onClick("ask", (button) => chat.send(button.dataset.prompt));
onClick("clear", () => chat.reset());
onClick("dark", (button) => chat.setAttribute("scheme", toggle(button) ? "dark" : "light"));
onClick("themed", (button) => chat.classList.toggle("themed", toggle(button)));

for (const type of ["formside-prompt", "formside-response", "formside-reset"]) {
  chat.addEventListener(type, ({ detail }) => document.getElementById("events").append(`${type} ${JSON.stringify(detail)}\n`));
}
