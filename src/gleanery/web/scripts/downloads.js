// The form that downloads a run's results. A script fetches the file, since a browser would not show its warnings.

import { capitalised, make, request, showError } from "./common.js";

const KEPT_FOR = 60_000; // milliseconds in which the browser may still be saving a file

async function download(form, button) {
  const outcome = form.querySelector(".outcome");
  form.ariaBusy = "true";
  outcome.replaceChildren(make("p", { className: "busy" }, "Making the file…"));
  try {
    const response = await request(`${form.action}?${new URLSearchParams(new FormData(form, button))}`);
    const [, name] = response.headers.get("Content-Disposition").match(/filename="(.*)"/);
    const href = URL.createObjectURL(await response.blob());
    make("a", { href, download: name }).click();
    setTimeout(() => URL.revokeObjectURL(href), KEPT_FOR);
    const warnings = JSON.parse(response.headers.get("Gleanery-Warnings") ?? "[]");
    outcome.replaceChildren(...warnings.map((text) => make("p", { className: "notice" }, capitalised(text))));
  } catch (error) {
    outcome.replaceChildren();
    showError(outcome, error);
  } finally {
    form.ariaBusy = null;
  }
}

document.getElementById("download")?.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!event.target.ariaBusy) download(event.target, event.submitter);
});
