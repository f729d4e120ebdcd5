// One list serves the { } button of every setting, and the completion of names while an expression is typed.
//
// A setting's `data-holds` says what it is now: "text" with {{ holes }}, a fixed "value", an "expression" that could be
// a fixed value, or "code" that can only be an expression.

const picker = document.getElementById("picker");
const search = document.getElementById("picker-search");
const list = document.getElementById("picker-list");

let open = null; // { box, opener, word }: `word` is the half-typed name, when completing

const options = () => [...list.querySelectorAll("[role=option]:not([aria-disabled])")];
const textFieldOf = (box) => box.querySelector(".dynamic > :is(textarea, [type=text])");

export function connectPicker(live) {
  async function load(query) {
    const mine = open;
    const wanted = new URLSearchParams({ path: mine.box.dataset.path, q: query, typing: Boolean(mine.word) });
    mine.query = query;
    const response = await fetch(`${live.form.getAttribute("action")}/names?${wanted}`);
    const html = response.ok ? await response.text() : "";
    if (open !== mine || mine.query !== query) return;
    list.innerHTML = html;
    const { holds } = mine.box.dataset;
    if (holds !== "expression") list.querySelector("[data-choice=fixed]")?.remove();
    if (holds !== "value" && holds !== "text") list.querySelector("[data-choice=expression]")?.remove();
    if (!list.children.length || (mine.word && list.firstElementChild.dataset.insert === mine.word)) return close();
    show();
  }

  function choose({ dataset: { insert, choice } }) {
    const { box, word } = open;
    const { holds, seed } = box.dataset;
    close();
    const field = textFieldOf(box);
    if (word) return type(field, insert, word.length);
    if (holds === "text") {
      type(field, `{{ ${insert ?? ""} }}`);
      if (!insert) field.setSelectionRange(field.selectionEnd - 3, field.selectionEnd - 3);
    } else if (insert && holds !== "value") {
      if (/^\s*[\w.]*$/.test(field.value)) field.select();
      type(field, insert);
    } else {
      const expression = box.querySelector("[name$=':expr']");
      expression.value = choice === "fixed" ? "" : (insert ?? seed);
      live.edit(expression);
      const fixed = choice === "fixed" && { [`set.${box.dataset.path}:fixed`]: "true" };
      live.send({ focus: box.id.replace(/-box$/, insert ? "-pick" : ""), ...fixed });
    }
  }

  live.form.addEventListener("click", ({ target }) => {
    const opener = target.closest("[data-pick]");
    if (!opener) return;
    open = { box: opener.closest(".setting"), opener };
    search.value = "";
    load("");
  });

  live.form.addEventListener("input", ({ target, inputType }) => {
    const word = inputType === "insertText" && !isInserting && wordAtCaret(target);
    if (!word) return close();
    open = { box: target.closest(".setting"), opener: target, word };
    load(word);
  });

  search.addEventListener("input", () => load(search.value));
  list.addEventListener("pointerdown", (event) => event.preventDefault()); // the field keeps its caret
  list.addEventListener("click", ({ target }) => {
    const option = target.closest("[role=option]:not([aria-disabled])");
    if (option) choose(option);
  });
  document.addEventListener("focusout", ({ relatedTarget }) => picker.contains(relatedTarget) || close());
  document.addEventListener("keydown", (event) => {
    if (!open || !picker.matches(":popover-open")) return;
    const current = options().findIndex((option) => option.ariaSelected === "true");
    if (event.key === "ArrowDown") highlight(current + 1);
    else if (event.key === "ArrowUp") highlight(current - 1);
    else if ((event.key === "Enter" || (event.key === "Tab" && open.word)) && current >= 0) choose(options()[current]);
    else if (event.key === "Escape" || event.key === "Tab") close()?.focus();
    else return;
    event.preventDefault();
  });
}

function show() {
  search.parentElement.hidden = Boolean(open.word);
  picker.showPopover();
  const anchor = open.opener.getBoundingClientRect();
  const fitsBelow = anchor.bottom + picker.offsetHeight + 8 < innerHeight;
  picker.style.top = `${Math.max(fitsBelow ? anchor.bottom + 4 : anchor.top - picker.offsetHeight - 4, 4)}px`;
  picker.style.left = `${Math.max(anchor.right - picker.offsetWidth, 8)}px`;
  if (!open.word) search.focus();
  highlight(0);
}

/** Gives what opened it. */
function close() {
  const opener = open?.opener;
  open = null;
  opener?.removeAttribute("aria-activedescendant");
  picker.hidePopover();
  return opener;
}

function highlight(index) {
  const chosen = options().at(index % options().length);
  for (const option of options()) option.ariaSelected = option === chosen;
  chosen?.scrollIntoView({ block: "nearest" });
  (open.word ? open.opener : search).setAttribute("aria-activedescendant", chosen?.id ?? "");
}

function wordAtCaret(field) {
  const before = field.closest(".dynamic") && field.value.slice(0, field.selectionStart);
  const code = "code" in field.dataset ? before : before?.match(/\{\{([^}]*)$/)?.[1];
  if (!code || (code.match(/"/g)?.length ?? 0) % 2) return null;
  const word = code.match(/(?<![\w.])[A-Za-z_][\w.]+$/)?.[0];
  return ["and", "or", "not", "in", "true", "false", "null"].includes(word) ? null : word;
}

let isInserting = false;

function type(field, text, replacing = 0) {
  field.focus();
  field.selectionStart -= replacing;
  isInserting = true;
  document.execCommand("insertText", false, text); // the only way that the field's own undo knows about
  isInserting = false;
}
