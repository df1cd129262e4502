// The page on which a definition is made by clicking. Each change goes to the API, and the server draws the table.

import { callApi, make, showError, watchClicks } from "./common.js";
import { refresh } from "./live.js";

const draft = document.querySelector(".draft");
const frame = draft.querySelector("iframe");
const outcome = draft.querySelector("#outcome");
const byId = (id) => document.getElementById(id);
const columnCount = () => draft.querySelectorAll("th[data-column]").length;

const DONE = {
  add: "The column is added. Type over its heading to name it.",
  replace: "The column has its new values.",
  rows: "The table now has the rows of that list.",
  next: "A run now goes on by that link or button.",
};
const TAKEN = "[data-gleanery-taken] { background: #3f8f4f33 !important; outline: 1px solid #3f8f4f !important }";

let shownPage = 0;
let queue = Promise.resolve(); // changes are sent one after another, so that a quick click is not lost

function say(text) {
  outcome.replaceChildren(make("p", { role: "status" }, text));
}

function change(edit) {
  queue = queue.then(async () => {
    const columns = columnCount();
    draft.ariaBusy = "true";
    try {
      await callApi(draft.dataset.edits, edit);
      await refresh(true);
      say(DONE[edit.action] ?? "");
      if (edit.action === "add" && columnCount() > columns) {
        draft.querySelector(".grid").scrollLeft = Number.MAX_SAFE_INTEGER;
      }
    } catch (error) {
      outcome.replaceChildren();
      showError(outcome, error);
      outcome.scrollIntoView({ block: "nearest" });
      if (["rename", "identify", "protect", "locale"].includes(edit.action)) await refresh(true);
    } finally {
      draft.ariaBusy = null;
      showPage(byId(`page-${shownPage}`) ? shownPage : 0);
    }
  });
}

function pointAt(target) {
  const [, action, column] = byId("mode").value.match(/^(\w+) ?(.*)$/s);
  change({ action, column, page: shownPage, link: byId("link").checked, ...target });
}

function showPage(number) {
  shownPage = number;
  const tab = byId(`page-${number}`);
  for (const other of draft.querySelectorAll("[data-page]")) other.ariaCurrent = other === tab ? "true" : null;
  if (frame.dataset.capture === tab.dataset.capture) return markTaken();
  frame.dataset.capture = tab.dataset.capture;
  frame.classList.remove("loaded");
  frame.contentWindow.location.replace(`${draft.dataset.pages}${number}`); // unlike src, it spares the Back button
}

function markTaken() {
  const taken = new Set(byId(`page-${shownPage}`).dataset.taken.split(" "));
  for (const element of frame.contentDocument?.querySelectorAll("[data-gleanery-place]") ?? []) {
    element.toggleAttribute("data-gleanery-taken", taken.has(element.dataset.gleaneryPlace));
  }
}

function chooseMode(mode, advice) {
  byId("mode").value = mode;
  say(advice);
  frame.scrollIntoView({ block: "nearest" });
}

frame.addEventListener("load", () => {
  if (frame.contentDocument?.URL === "about:blank") return;
  frame.classList.add("loaded");
  frame.contentDocument?.head?.append(make("style", {}, TAKEN));
  watchClicks(frame, (place) => pointAt({ place }));
  markTaken();
  // A site's menus may fill the frame, so its first row is brought into view.
  const top = frame.contentDocument?.querySelector("[data-gleanery-taken]")?.getBoundingClientRect().top;
  if (top > frame.clientHeight / 2) frame.contentWindow.scrollBy(0, top - frame.clientHeight / 4);
});

draft.addEventListener("click", ({ target }) => {
  if (!target.matches("button")) return;
  const { edit, page, mode, replace } = target.dataset;
  const column = target.closest("th")?.dataset.column;
  if (page) showPage(Number(page));
  else if (mode) chooseMode(mode, "Now click the link that leads to the next page.");
  else if (replace !== undefined) chooseMode(`replace ${column}`, "Now click what the column should hold.");
  else if (edit) change({ action: edit, column, value: edit === "rewrite" ? byId("text").value : "" });
});

draft.addEventListener("change", ({ target }) => {
  // A box sends its state, since an earlier change may redraw it empty and the user then ticks it again.
  const { dataset, value, checked } = target;
  if (dataset.edit) change({ action: dataset.edit, column: target.closest("th")?.dataset.column, value, checked });
});

byId("by-words").addEventListener("submit", (event) => {
  event.preventDefault();
  pointAt({ words: event.target.elements.words.value });
  event.target.reset();
});

// The draft is saved only once its last change has been made.
byId("save").addEventListener("submit", (event) => {
  if (!draft.ariaBusy) return;
  event.preventDefault();
  event.stopPropagation();
  queue.then(() => event.target.requestSubmit(event.submitter));
});

showPage(0);
