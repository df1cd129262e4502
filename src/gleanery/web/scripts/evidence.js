// The page of a capture. It brings the value that the server has marked into view, and says how that went.

import { make } from "./common.js";

const MARKED = "[data-gleanery-mark]";
const STYLE = `${MARKED} { background: #ffe36e !important; color: #000 !important; outline: 3px solid #e0a800 !important }`;

// Undoes what would hide an element, since the scripts that open tabs and accordions do not run here.
function reveal(element) {
  for (let above = element; above; above = above.parentElement) {
    const style = above.ownerDocument.defaultView.getComputedStyle(above);
    const force = (name, value) => above.style.setProperty(name, value, "important");
    above.hidden = false;
    if (style.display === "none") force("display", "revert");
    if (style.visibility !== "visible") force("visibility", "visible");
    if (style.opacity === "0") force("opacity", "1");
    if (style.overflowY === "hidden" && above.scrollHeight > above.clientHeight) {
      force("max-height", "none");
      force("height", "auto");
    }
  }
}

function describe(value, marks) {
  if (!marks.length) return `“${value}” does not stand here in just that form. It may have been put together from several parts.`;
  return marks.length > 1 ? `“${value}” is marked in ${marks.length} places, and the first is shown.` : `“${value}” is marked.`;
}

const frame = document.querySelector("iframe");
const finding = document.getElementById("finding");

frame?.addEventListener("load", () => {
  const page = frame.contentDocument;
  if (!finding || page?.URL === "about:blank") return;
  const marks = page?.querySelectorAll(MARKED) ?? [];
  page?.head?.append(make("style", {}, STYLE));
  marks.forEach(reveal);
  marks[0]?.scrollIntoView({ block: "center", inline: "center", behavior: "instant", container: "nearest" });
  finding.textContent = describe(finding.dataset.value, marks);
});
frame?.contentWindow.location.replace(frame.dataset.src);
