// Read a page through its shadow roots, and wait for it to react.

const NAVIGATION = "nav, [role=navigation], [role=banner], [role=menubar], [role=menu], body > header";
const DIALOGS = "dialog, [role=dialog], [role=alertdialog], [aria-modal=true]";
const PLACEHOLDERS =
  "[aria-busy=true], [role=progressbar]:not([aria-valuenow]), [class*=spinner i], [class*=skeleton i]";

const shortfalls = new Set(); // what the visit left out, in words for the report

const shadowOf = (element) => element.shadowRoot ?? shadowRootsByHost.get(element);
const parentOf = (node) => node.assignedSlot ?? node.parentElement ?? node.parentNode?.host;
const labelOf = (element) =>
  (element.textContent.trim() || element.getAttribute("aria-label") || "").replace(/\s+/g, " ");

// In quirks mode, a page whose body scrolls by itself has no scrolling element.
const pageBox = () => document.scrollingElement ?? document.documentElement;

function entryOf(map, key, empty) {
  if (!map.has(key)) map.set(key, empty);
  return map.get(key);
}

// Return the nearest of a node and its ancestors that passes a test.
function closestWhere(node, test) {
  while (node && !test(node)) node = parentOf(node);
  return node;
}
const isInside = (node, ancestor) => Boolean(closestWhere(node, (one) => one === ancestor));
const isWithin = (element, selector) => Boolean(closestWhere(element, (one) => one.matches(selector)));
const isPinned = (element) => /fixed|sticky/.test(getComputedStyle(element).position);

// Return an element and those below it, in order. Nothing is returned of an element that `prunes` accepts.
function elementsIn(top, prunes = () => false) {
  const found = [];
  for (const waiting = top ? [top] : []; waiting.length;) {
    const element = waiting.pop();
    if (prunes(element)) continue;
    found.push(element);
    for (const parent of [element, shadowOf(element)]) {
      for (let child = parent?.lastElementChild; child; child = child.previousElementSibling) waiting.push(child);
    }
  }
  return found;
}
const allElements = () => elementsIn(document.documentElement);
const allRoots = () => [document, ...allElements().map(shadowOf).filter(Boolean)];

const isOpaque = (element) => element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
const showsPlaceholder = () => allElements().some((one) => one.matches(PLACEHOLDERS) && isOpaque(one));

function isConcealed(element) {
  if (!isOpaque(element)) return getComputedStyle(element).display !== "contents";
  if (element.clientHeight || element === document.body) return false;
  const { overflowY, display } = getComputedStyle(element);
  return overflowY !== "visible" && display !== "inline";
}
const shownElements = () => new Set(elementsIn(document.body, isConcealed));

// Return those of some elements that are not in a set, without the ones that lie within each other.
function outermostMissing(elements, set) {
  const missing = new Set([...elements].filter((element) => !set.has(element)));
  return [...missing].filter((element) => !missing.has(element.parentElement ?? element.parentNode?.host));
}

function force(element, declarations) {
  for (const [name, value] of Object.entries(declarations)) element.style?.setProperty(name, value, "important");
}

// Call `listener` with each change to the page, until the returned function is called.
function watchChanges(listener, options = { attributes: true, childList: true, characterData: true }) {
  const observer = new MutationObserver((records) => records.forEach(listener));
  for (const root of allRoots()) observer.observe(root, { subtree: true, ...options });
  return () => observer.disconnect();
}

// Animations run on the real clock, and some scripts wait for their end.
function finishAnimations(roots = allRoots()) {
  for (const animation of roots.flatMap((root) => root.getAnimations())) {
    const ends = animation.timeline === document.timeline && animation.effect?.getComputedTiming().endTime < Infinity;
    if (ends && animation.playState === "running" && animation.playbackRate) animation.finish();
  }
}

// Wait until the browser has told the page what is in view. `requestAnimationFrame` is on the stopped clock.
const nextFrame = () =>
  new Promise((resolve) => {
    const observer = new NativeIntersectionObserver(() => resolve(observer.disconnect()));
    observeUnnoticed.call(observer, document.documentElement);
  });

// The visit is a generator. It yields one of these to have visitor.py run the page's clock.
const timers = (seconds) => ({ seconds, awaitsNetwork: false });
const timersAndNetwork = (seconds) => ({ seconds, awaitsNetwork: true });
const ownTimers = (seconds) => ({ ...timers(seconds), needsNoTab: true }); // which the page may run by itself

// Wait until the page has done the work that it has queued, such as a framework's redrawing.
const queuedTasks = scheduler.postTask.bind(scheduler, () => {}, { priority: "background" });

const MAX_REACTION_SECONDS = 5;

// Let the page react to what `act` does, until it adds and asks for no more.
async function* reactionTo(act) {
  let added = 0;
  const stop = watchChanges((record) => (added += record.addedNodes.length), { childList: true });
  const progress = () => added + activity.requests;
  const start = progress();
  act();
  await nextFrame();
  finishAnimations();
  yield timers(1);
  for (let second = 1, seen = start; progress() !== seen && second < MAX_REACTION_SECONDS; second++) {
    // A page with a ticking clock adds nodes for ever, so only a request or a placeholder earns a second wait.
    const { requests } = activity;
    seen = progress();
    yield timersAndNetwork(1);
    if (showsPlaceholder()) seen = -1;
    else if (activity.requests === requests) break;
  }
  finishAnimations();
  await nextFrame();
  stop();
}
