// The list of names for expressions. It opens from a setting's { } button, and as autocomplete while typing.
//
// A setting's `data-holds` says what it is now: "text" with {{ holes }}, a fixed "value", an "expression" that could be
// a fixed value, or "code" that can only be an expression.

const picker = document.getElementById("picker");
const search = document.getElementById("picker-search");
const list = document.getElementById("picker-list");

let current = null; // { box, opener, word }: `word` is the half-typed name, when completing

const enabledOptions = () => [...list.querySelectorAll("[role=option]:not([aria-disabled])")];
const textFieldOf = (box) => box.querySelector(".dynamic > :is(textarea, [type=text])");

export function setUpExpressionPicker(liveForm) {
  async function loadOptions(query) {
    const requested = current;
    const params = new URLSearchParams({ path: requested.box.dataset.path, q: query, typing: Boolean(requested.word) });
    requested.query = query;
    const response = await fetch(`${liveForm.form.getAttribute("action")}/names?${params}`);
    const html = response.ok ? await response.text() : "";
    if (current !== requested || requested.query !== query) return;
    list.innerHTML = html;
    const { holds } = requested.box.dataset;
    if (holds !== "expression") list.querySelector("[data-choice=fixed]")?.remove();
    if (holds !== "value" && holds !== "text") list.querySelector("[data-choice=expression]")?.remove();
    if (!list.children.length || (requested.word && list.firstElementChild.dataset.insert === requested.word)) return closePicker();
    showPicker();
  }

  function chooseOption({ dataset: { insert, choice } }) {
    const { box, word } = current;
    const { holds, seed } = box.dataset;
    closePicker();
    const field = textFieldOf(box);
    if (word) return insertText(field, insert, word.length);
    if (holds === "text") {
      insertText(field, `{{ ${insert ?? ""} }}`);
      if (!insert) field.setSelectionRange(field.selectionEnd - 3, field.selectionEnd - 3);
    } else if (insert && holds !== "value") {
      if (/^\s*[\w.]*$/.test(field.value)) field.select();
      insertText(field, insert);
    } else {
      const expression = box.querySelector("[name$=':expr']");
      expression.value = choice === "fixed" ? "" : (insert ?? seed);
      liveForm.markEdited(expression);
      const fixed = choice === "fixed" && { [`set.${box.dataset.path}:fixed`]: "true" };
      liveForm.send({ focus: box.id.replace(/-box$/, insert ? "-pick" : ""), ...fixed });
    }
  }

  liveForm.form.addEventListener("click", ({ target }) => {
    const opener = target.closest("[data-pick]");
    if (!opener) return;
    current = { box: opener.closest(".setting"), opener };
    search.value = "";
    loadOptions("");
  });

  liveForm.form.addEventListener("input", ({ target, inputType }) => {
    const word = inputType === "insertText" && !isInserting && wordAtCaret(target);
    if (!word) return closePicker();
    current = { box: target.closest(".setting"), opener: target, word };
    loadOptions(word);
  });

  search.addEventListener("input", () => loadOptions(search.value));
  list.addEventListener("pointerdown", (event) => event.preventDefault()); // the field keeps its caret
  list.addEventListener("click", ({ target }) => {
    const option = target.closest("[role=option]:not([aria-disabled])");
    if (option) chooseOption(option);
  });
  document.addEventListener("focusout", ({ relatedTarget }) => picker.contains(relatedTarget) || closePicker());
  document.addEventListener("keydown", (event) => {
    if (!current || !picker.matches(":popover-open")) return;
    const activeIndex = enabledOptions().findIndex((option) => option.ariaSelected === "true");
    if (event.key === "ArrowDown") highlightOption(activeIndex + 1);
    else if (event.key === "ArrowUp") highlightOption(activeIndex - 1);
    else if ((event.key === "Enter" || (event.key === "Tab" && current.word)) && activeIndex >= 0) chooseOption(enabledOptions()[activeIndex]);
    else if (event.key === "Escape" || event.key === "Tab") closePicker()?.focus();
    else return;
    event.preventDefault();
  });
}

function showPicker() {
  search.parentElement.hidden = Boolean(current.word);
  picker.showPopover();
  const anchor = current.opener.getBoundingClientRect();
  const fitsBelow = anchor.bottom + picker.offsetHeight + 8 < innerHeight;
  picker.style.top = `${Math.max(fitsBelow ? anchor.bottom + 4 : anchor.top - picker.offsetHeight - 4, 4)}px`;
  picker.style.left = `${Math.max(anchor.right - picker.offsetWidth, 8)}px`;
  if (!current.word) search.focus();
  highlightOption(0);
}

/** Closes the list, and returns the element that opened it. */
function closePicker() {
  const opener = current?.opener;
  current = null;
  opener?.removeAttribute("aria-activedescendant");
  picker.hidePopover();
  return opener;
}

function highlightOption(index) {
  const chosen = enabledOptions().at(index % enabledOptions().length);
  for (const option of enabledOptions()) option.ariaSelected = option === chosen;
  chosen?.scrollIntoView({ block: "nearest" });
  (current.word ? current.opener : search).setAttribute("aria-activedescendant", chosen?.id ?? "");
}

function wordAtCaret(field) {
  const before = field.closest(".dynamic") && field.value.slice(0, field.selectionStart);
  const code = "code" in field.dataset ? before : before?.match(/\{\{([^}]*)$/)?.[1];
  if (!code || (code.match(/"/g)?.length ?? 0) % 2) return null;
  const word = code.match(/(?<![\w.])[A-Za-z_][\w.]+$/)?.[0];
  return ["and", "or", "not", "in", "true", "false", "null"].includes(word) ? null : word;
}

let isInserting = false;

function insertText(field, text, replacing = 0) {
  field.focus();
  field.selectionStart -= replacing;
  isInserting = true;
  document.execCommand("insertText", false, text); // the only way that the field's own undo knows about
  isInserting = false;
}
