// Tabs within one form, so that nothing entered is lost between them. The open one is remembered over a save.

const tabs = [...document.querySelectorAll("[role=tab]")];
const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));
const storageKey = `tab:${location.pathname}`;

function selectTab(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = String(tab === chosen);
    tab.tabIndex = tab === chosen ? 0 : -1;
    panelOf(tab).hidden = tab !== chosen;
  }
  sessionStorage.setItem(storageKey, chosen.id);
}

export function showTabOf(field) {
  const tab = tabs.find((tab) => panelOf(tab).contains(field));
  if (tab) selectTab(tab);
}

for (const [index, tab] of tabs.entries()) {
  tab.addEventListener("click", () => selectTab(tab));
  tab.addEventListener("keydown", (event) => {
    const nextIndex = { ArrowLeft: index - 1, ArrowRight: (index + 1) % tabs.length, Home: 0, End: -1 }[event.key];
    if (nextIndex === undefined) return;
    event.preventDefault();
    selectTab(tabs.at(nextIndex));
    tabs.at(nextIndex).focus();
  });
}

if (tabs.length) selectTab(tabs.find((tab) => tab.id === sessionStorage.getItem(storageKey)) ?? tabs[0]);
