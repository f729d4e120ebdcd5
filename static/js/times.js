// Rewrites each <time> in the browser's own time zone.

const styles = {
  full: new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" }),
  clock: new Intl.DateTimeFormat(undefined, { timeStyle: "medium" }),
};

function localise() {
  for (const time of document.querySelectorAll("time")) {
    time.textContent = styles[time.dataset.style ?? "full"].format(new Date(time.dateTime));
    time.title = time.dateTime;
  }
}

localise();
document.addEventListener("htmx:after:swap", localise);
