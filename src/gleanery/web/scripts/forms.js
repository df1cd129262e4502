// Forms that call the API. A form or its button sets these data attributes:
//   api, method  where its values are sent as JSON
//   ask          a question to confirm first
//   busy         what to show while it waits
//   replaces     the question to ask if its name is taken, before it is sent again with `replace`
//   show         the key of the reply to show, in the field with that data-shows
//   then         "refresh", or the page to open, in which {key} is that key of the reply. By default, this page
// A field with data-as="json" holds JSON.

import { callApi, make, showError } from "./common.js";
import { refresh } from "./live.js";

function valuesOf(form, button) {
  const values = button?.name ? { [button.name]: button.value } : {};
  for (const field of form.querySelectorAll("[name]:not(button, :disabled)")) {
    if (field.type === "checkbox") values[field.name] = field.checked;
    else if (field.dataset.as === "json") values[field.name] = JSON.parse(field.value);
    else if (field.value.trim()) values[field.name] = field.value;
  }
  return values;
}

// A browser takes spaces for an answer, so they are cleared, and it then asks for the field itself.
function isFilled(form) {
  for (const field of form.querySelectorAll("[required]")) if (!field.value.trim()) field.value = "";
  return form.reportValidity();
}

async function send({ api, method, replaces }, body) {
  if (!replaces) return callApi(api, body, method);
  try {
    return await callApi(api, { ...body, replace: false }, method);
  } catch (error) {
    if (error.status !== 409 || !confirm(`${error.message} ${replaces}`)) throw error;
    return callApi(api, { ...body, replace: true }, method);
  }
}

// An error in a live part would vanish with that part's next refresh, so it is shown before the part.
function placeOfErrors(form) {
  const part = form.closest("[data-live]");
  if (!part) return form;
  if (!part.previousElementSibling?.matches(".errors")) part.before(make("div", { className: "errors" }));
  return part.previousElementSibling;
}

async function submit(form, button) {
  const settings = { ...form.dataset, ...button?.dataset };
  if (form.ariaBusy || (settings.ask && !confirm(settings.ask))) return;
  const errors = placeOfErrors(form);
  const waiting = make("p", { className: "busy", role: "status" }, settings.busy ?? "");
  showError(errors);
  form.ariaBusy = "true";
  if (settings.busy) form.append(waiting);
  try {
    const reply = await send(settings, valuesOf(form, button));
    const shown = settings.show && form.querySelector(`[data-shows=${settings.show}]`);
    if (shown) Object.assign(shown, { value: reply[settings.show], hidden: false }).select();
    if (settings.then === "refresh") await refresh();
    else if (settings.then) location.assign(settings.then.replace(/\{(\w+)\}/g, (_, key) => encodeURIComponent(reply[key])));
    else location.reload();
  } catch (error) {
    showError(errors, error);
    errors.querySelector("[role=alert]").scrollIntoView({ block: "nearest" });
    if (errors !== form) await refresh();
  } finally {
    form.ariaBusy = null;
    waiting.remove();
  }
}

document.addEventListener("submit", (event) => {
  const [form, button] = [event.target, event.submitter];
  if (!button?.formNoValidate && !isFilled(form)) event.preventDefault();
  else if (form.dataset.api) {
    event.preventDefault();
    submit(form, button);
  } else if (form.method === "post") {
    if (form.ariaBusy) event.preventDefault(); // a second click would start a second run
    form.ariaBusy = "true";
  }
});

// The Back button may bring a page back as it was left.
addEventListener("pageshow", () => document.querySelectorAll("form").forEach((form) => (form.ariaBusy = null)));

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) {
    event.target.form?.requestSubmit(event.target.form.querySelector(".primary"));
  }
});
