// The workbench, where the text of a definition is tried on an archived page as it is typed.

import { callApi, make, showError, watchClicks } from "./common.js";

const bench = document.querySelector(".bench");
const editors = [...bench.querySelectorAll("textarea")];
const frame = bench.querySelector("iframe");
const values = bench.querySelector("#values");
const picked = bench.querySelector("#picked");
let editor = editors[0];
let timer = 0;
let latest = 0; // counts evaluations, so that a late response to an old one is ignored

const texts = () => Object.fromEntries(editors.map(({ name, value }) => [name, value]));

async function evaluate() {
  const number = ++latest;
  try {
    const { fields, notes } = await callApi(`${bench.dataset.at}/values`, { files: texts() });
    if (number !== latest) return;
    const rows = fields.flatMap(({ name, count, values, hint }) => [
      make("dt", {}, name, make("span", { className: "soft" }, count > 1 ? ` × ${count}` : "")),
      make("dd", {}, ...values.map((text) => make("div", {}, text)), make("div", { className: "warn" }, hint)),
    ]);
    values.replaceChildren(...notes.map((note) => make("p", { className: "warn" }, note)), make("dl", {}, ...rows));
  } catch (error) {
    if (number === latest) showError(values, error);
  }
}

function insertSelector(kind, text) {
  try {
    const definition = JSON.parse(editor.value);
    let number = 1;
    while (`value${number}` in definition.elements) number++;
    definition.elements[`value${number}`] = { [kind]: text };
    editor.value = JSON.stringify(definition, null, 2);
    const at = editor.value.lastIndexOf(`"value${number}"`) + 1;
    editor.setSelectionRange(at, at + `value${number}`.length);
  } catch {
    // The text is not scraperJSON, so the selector goes in at the cursor, as YAML.
    editor.setRangeText(`{${kind}: ${JSON.stringify(text)}}`, editor.selectionStart, editor.selectionEnd, "select");
  }
  editor.focus();
  evaluate();
}

async function suggest(target) {
  try {
    const { text, suggestions } = await callApi(`${bench.dataset.at}/selectors`, target);
    const buttons = suggestions.map(({ kind, text, matches }) =>
      make("button", { type: "button", onclick: () => insertSelector(kind, text) }, make("code", {}, `${kind}: ${text}`),
        make("span", { className: "soft" }, ` ${matches} ${matches === 1 ? "match" : "matches"}`)));
    picked.replaceChildren(make("p", { className: "soft" }, `Add a selector for “${text}”:`), ...buttons);
  } catch (error) {
    showError(picked, error);
  }
}

for (const textarea of editors) {
  textarea.addEventListener("focus", () => (editor = textarea));
  textarea.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(evaluate, 250);
  });
}
bench.querySelector("#find").addEventListener("submit", (event) => {
  event.preventDefault();
  suggest({ words: event.target.elements.words.value });
});
bench.querySelector("#save")?.addEventListener("submit", ({ target }) => {
  target.elements.files.value = JSON.stringify(texts());
});
frame.addEventListener("load", () => watchClicks(frame, (place) => suggest({ place })));
frame.src = frame.dataset.src;
evaluate();
