// Live parts. An element with data-live is fetched again after that many seconds, and one with
// data-refreshed after a change. When that fails, the page says so, and claims no state that it cannot know.

import { make } from "./common.js";
import { inOwnZone, localise } from "./times.js";

const TIMEOUT = 20_000; // milliseconds
const FOCUSABLE = "a, button, summary, input, select, textarea";

const served = new WeakMap(); // the markup that the server last gave for each part
let lastSuccess = new Date();
let latest = 0; // counts refreshes, so that a late response to an old one is ignored

// Replaces the parts that have changed. With `force`, also those in which the user is typing.
export async function refresh(force = false) {
  const number = ++latest;
  const response = await fetch(location.href, { signal: AbortSignal.timeout(TIMEOUT) }).catch(() => null);
  const text = response?.ok ? await response.text().catch(() => null) : null;
  if (number !== latest) return;
  showConnection(text === null, response?.status);
  if (text === null) return;
  const fresh = new DOMParser().parseFromString(text, "text/html");
  localise(fresh);
  for (const part of document.querySelectorAll("[data-live], [data-refreshed]")) {
    const next = fresh.getElementById(part.id);
    const isInUse = part.contains(document.activeElement) && document.activeElement.matches("input, select");
    if (next && (force || (!isInUse && served.get(part) !== next.outerHTML))) replace(part, next);
  }
}

// Puts a new part in place of the old, with the old one's focus, open details and scrolled tables.
function replace(part, next) {
  served.set(next, next.outerHTML);
  const pairs = (selector) => [...part.querySelectorAll(selector)].map((old, at) => [old, next.querySelectorAll(selector)[at]]);
  const active = document.activeElement;
  const successor = pairs(FOCUSABLE).find(([old]) => old === active)?.[1];
  const scrolls = pairs(".scroll").map(([old, now]) => [now, old.scrollLeft, old.scrollTop]);
  for (const [old, now] of pairs("details")) if (now) now.open = old.open;
  part.replaceWith(next);
  for (const [now, left, top] of scrolls) now?.scrollTo(left, top);
  if (successor) ((active.id && document.getElementById(active.id)) || successor).focus({ preventScroll: true });
}

function showConnection(isLost, status) {
  const banner = document.getElementById("connection");
  document.body.classList.toggle("stale", isLost);
  if (!isLost) {
    lastSuccess = new Date();
    banner.replaceChildren();
    return;
  }
  const cause = status === 401 ? "You are signed out." : status === 404 ? "This is gone." : "The server does not answer.";
  const message = make("p", { role: "alert" }, `${cause} The page shows how things stood at ${inOwnZone(lastSuccess)}. `);
  const here = encodeURIComponent(location.pathname + location.search);
  message.append(status === 401 ? make("a", { href: `/signin?next=${here}` }, "Sign in") : "It keeps trying.");
  if (banner.textContent !== message.textContent) banner.replaceChildren(message);
  for (const part of document.querySelectorAll("[data-live]")) {
    served.delete(part);
    for (const state of part.querySelectorAll(".state.running")) state.replaceWith(make("span", { className: "state" }, "unknown"));
  }
}

export function keepLive() {
  const seconds = [...document.querySelectorAll("[data-live]")].map((part) => Number(part.dataset.live));
  if (!seconds.length) return;
  setTimeout(async () => {
    if (!document.hidden) await refresh();
    keepLive();
  }, 1000 * Math.min(...seconds));
}
