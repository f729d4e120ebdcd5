// Tabs within one form, so that nothing entered is lost between them. The open one is remembered over a save.

const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));
const memory = `tab:${location.pathname}`;

function open(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    panelOf(tab).hidden = tab !== chosen;
  }
  sessionStorage.setItem(memory, chosen.id);
}

export function reveal(field) {
  const tab = tabs.find((tab) => panelOf(tab).contains(field));
  if (tab) open(tab);
}

for (const [index, tab] of tabs.entries()) {
  tab.addEventListener("click", () => open(tab));
  tab.addEventListener("keydown", (event) => {
    const wanted = { ArrowLeft: index - 1, ArrowRight: (index + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (wanted === undefined) return;
    event.preventDefault();
    open(tabs.at(wanted));
    tabs.at(wanted).focus();
  });
}

if (tabs.length) open(tabs.find((tab) => tab.id === sessionStorage.getItem(memory)) ?? tabs[0]);
