// Gives each chat on the canvas its colours, which the page's policy would refuse in a style attribute.

export function connectSketches(live) {
  function paint() {
    for (const sketch of live.form.querySelectorAll(".chat-sketch")) {
      for (const name of ["header", "user", "answer"]) sketch.style.setProperty(`--${name}`, sketch.dataset[name] ?? "");
    }
  }

  live.addEventListener("drawn", paint);
  paint();
}
