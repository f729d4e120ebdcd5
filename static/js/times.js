// Rewrites each <time> in the browser's own time zone, and the user's locale.

const STYLES = { full: { dateStyle: "medium", timeStyle: "short" }, clock: { timeStyle: "medium" } };

function localise() {
  for (const time of document.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(document.documentElement.dataset.locale, STYLES[time.dataset.style ?? "full"]);
    time.title = time.dateTime;
  }
}

localise();
for (const type of ["htmx:after:swap", "language"]) document.addEventListener(type, localise);
