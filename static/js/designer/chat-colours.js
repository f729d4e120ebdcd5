// Gives each chat on the canvas its colours, which the page's policy would refuse in a style attribute.

export function setUpChatColours(liveForm) {
  function applyColours() {
    for (const sketch of liveForm.form.querySelectorAll(".chat-sketch")) {
      for (const name of ["header", "user", "answer"]) sketch.style.setProperty(`--${name}`, sketch.dataset[name] ?? "");
    }
  }

  liveForm.addEventListener("rendered", applyColours);
  applyColours();
}
