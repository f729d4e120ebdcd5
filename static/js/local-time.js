// Rewrites each <time> in the browser's own time zone, and the user's locale.

const FORMATS = { full: { dateStyle: "medium", timeStyle: "short" }, clock: { timeStyle: "medium" } };

function localiseTimes() {
  for (const time of document.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString(document.documentElement.dataset.locale, FORMATS[time.dataset.style ?? "full"]);
    time.title = time.dateTime;
  }
}

localiseTimes();
for (const type of ["htmx:after:swap", "language"]) document.addEventListener(type, localiseTimes);
