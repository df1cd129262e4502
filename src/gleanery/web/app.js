// The app's script. It posts forms to the API, refreshes the live parts of a page, and runs the workbench.

const make = (tag, properties, ...children) => {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
};

async function callApi(url, body, method = "POST") {
  const headers = { "Content-Type": "application/json" };
  const response = await fetch(url, { method, headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("the server does not answer.");
  });
  const data = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(data.error ?? `the server answered ${response.status}.`);
  return data;
}

function showError(container, error) {
  container.querySelector(":scope > [role=alert]")?.remove();
  if (error) container.append(make("p", { role: "alert" }, error.message));
}

// Forms. A form or its button sets these data attributes:
//   api, method  where its values are sent as JSON
//   ask          a question to confirm first
//   only         the one field to send
//   show         the key of the response to show, in the field with that data-shows
//   then         the page to open afterwards, in which {id} is the response's id

function valuesOf(container) {
  const values = {};
  for (const field of container.querySelectorAll("[name]:not(:disabled)")) {
    if (field.type === "checkbox") values[field.name] = field.checked;
    else if (field.dataset.as === "words") values[field.name] = field.value.split(/[\s,]+/).filter(Boolean);
    else if (field.value.trim()) values[field.name] = field.value;
  }
  return values;
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  let { api, method, then, ask, show } = { ...form.dataset, ...event.submitter?.dataset };
  if (!api) return;
  event.preventDefault();
  if (form.ariaBusy || (ask && !confirm(ask))) return;
  let body = valuesOf(form);
  if (event.submitter?.dataset.only) body = { [event.submitter.dataset.only]: body[event.submitter.dataset.only] };
  else if (form.querySelector(".repeat[open]")) {
    const { name, at, timezone, days, ...order } = body;
    api = "/api/schedules";
    then = "/schedules";
    body = { name, at, timezone, days, order };
  }
  form.ariaBusy = "true";
  try {
    const data = await callApi(api, body, method);
    showError(form);
    if (show) {
      const field = form.querySelector(`[data-shows=${show}]`);
      Object.assign(field, { value: data[show], hidden: false }).focus();
    } else if (then) location.assign(then.replace("{id}", data.id));
    else location.reload();
  } catch (error) {
    showError(form, error);
  } finally {
    form.ariaBusy = null;
  }
});

for (const repeat of document.querySelectorAll(".repeat")) {
  repeat.querySelector("[name=timezone]").value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  const button = repeat.closest("form").querySelector(".primary");
  const label = button.textContent;
  repeat.addEventListener("toggle", () => {
    repeat.querySelector("fieldset").disabled = !repeat.open;
    button.textContent = repeat.open ? "Save the schedule" : label;
  });
}

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form?.requestSubmit(event.target.form.querySelector(".primary"));
  }
});

// Live parts. An element with data-live is fetched again after that many seconds, unless it is in use.

async function refresh() {
  if (!document.querySelector("[data-live]")) return;
  const response = document.hidden ? null : await fetch(location.href).catch(() => null);
  const fresh = response?.ok && new DOMParser().parseFromString(await response.text(), "text/html");
  for (const part of fresh ? document.querySelectorAll("[data-live]") : []) {
    const next = fresh.getElementById(part.id);
    const active = part.contains(document.activeElement) && document.activeElement;
    const isInUse = active?.matches?.("input") || part.querySelector("details[open], [role=alert], [aria-busy]");
    if (!next || isInUse || next.isEqualNode(part)) continue;
    const focused = [...part.querySelectorAll("a, button")].indexOf(active);
    part.replaceWith(next);
    next.querySelectorAll("a, button")[focused]?.focus({ preventScroll: true });
  }
  setTimeout(refresh, 1000 * (document.querySelector("[data-live]")?.dataset.live ?? 0));
}
setTimeout(refresh, 1000);

// The workbench

function workbench(bench) {
  const editors = [...bench.querySelectorAll("textarea")];
  const frame = bench.querySelector("iframe");
  const values = bench.querySelector("#values");
  const picked = bench.querySelector("#picked");
  let editor = editors[0];
  let timer = 0;
  let latest = 0; // counts evaluations, so that a late response to an old one is ignored

  async function evaluate() {
    const number = ++latest;
    const files = Object.fromEntries(editors.map(({ name, value }) => [name, value]));
    try {
      const { fields, notes } = await callApi(`${bench.dataset.at}/values`, { files });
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

  function watchClicks() {
    const page = frame.contentDocument;
    page?.head?.append(make("style", {}, ":hover:not(:has(:hover)) { outline: 2px solid #3f8f4f; cursor: crosshair }"));
    page?.addEventListener("click", (event) => {
      event.preventDefault();
      const place = event.target.closest("[data-gleanery-place]")?.dataset.gleaneryPlace;
      if (place) suggest({ place: Number(place) });
    });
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
  frame.addEventListener("load", watchClicks);
  frame.src = frame.dataset.src;
  evaluate();
}
document.querySelectorAll(".bench").forEach(workbench);
