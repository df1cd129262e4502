// Scroll through a page and its boxes in steps, and keep what they show only while it is in view.

const STEP = 0.8; // of the height in view, so that nothing is only ever seen cut in two
const STEP_SECONDS = 0.3; // longer than scripts commonly wait for scrolling to stop
const MIN_LOST_ROWS = 10; // fewer texts that come and go are notices, and not a list

let stepsLeft = LIMITS.steps;
const fadeIns = new Map(); // the transform that each had when it was seen, by element
const passingRows = new Map(); // elements that scrolling added, with where they were and what they said

// Return whether scrolling can make the page's scripts do anything.
const reactsToScrolling = () =>
  activity.listensToScrolling ||
  activity.needsFrames ||
  Boolean(window.onscroll || document.onscroll) ||
  allElements().some((one) => one.onscroll || (one.localName === "img" && Object.keys(one.dataset).length));

function loadLazyPictures() {
  const lazy = allElements().filter((one) => one.matches("img[loading=lazy i], iframe[loading=lazy i]"));
  for (const element of lazy) element.loading = "eager";
}

// Return the boxes in `top` that scroll by themselves, each with its axis. Sideways, only pictures are lazy.
function scrollingBoxes(top) {
  const boxes = [];
  for (const box of elementsIn(top, (one) => one.matches(NAVIGATION))) {
    if (box === pageBox() || !box.clientHeight) continue;
    const scrolls = (overflow) => /auto|scroll/.test(getComputedStyle(box)[overflow]);
    if (box.scrollHeight > box.clientHeight + 1 && scrolls("overflowY")) boxes.push([box, "top"]);
    if (box.scrollWidth > box.clientWidth + 1 && scrolls("overflowX") && box.querySelector("img")) {
      boxes.push([box, "left"]);
    }
  }
  return boxes;
}

// Scroll a box, or the window, and tell the page at once. The browser would do so only with its next frame.
function scrollBox(box, position) {
  box.scrollTo({ ...position, behavior: "instant" });
  const isWindow = box === pageBox();
  (isWindow ? document : box).dispatchEvent(new Event("scroll", { bubbles: isWindow }));
}

// Scroll a box from where it stands until `isAtEnd`, and on from there for as long as that makes it longer.
async function* scrollAlong(box, axis, isAtEnd = () => false) {
  const [offset, view, length] =
    axis === "top" ? ["scrollTop", "clientHeight", "scrollHeight"] : ["scrollLeft", "clientWidth", "scrollWidth"];
  const direction = axis === "left" && getComputedStyle(box).direction === "rtl" ? -1 : 1;
  const fadedElements = () => elementsIn(box).filter((one) => !isOpaque(one) && one.checkVisibility());
  let faded = fadedElements();
  let added = [];
  const stop = watchChanges((record) => added.push(...record.addedNodes), { childList: true });
  for (let loads = 0, knownLength = box[length], hasWaited = false, hasAdded = false; box.isConnected;) {
    if (stepsLeft-- <= 0) {
      shortfalls.add(`scrolling was stopped after ${LIMITS.steps} steps`);
      break;
    }
    const [from, { requests }] = [box[offset], activity];
    if (!isAtEnd()) scrollBox(box, { [axis]: from + direction * STEP * Math.min(box[view], innerHeight) });
    const hasMoved = Math.abs(box[offset] - from) >= 1;
    if (activity.needsFrames) await nextFrame();
    // A node that was added may be a script or a frame, which only the tab can see to.
    yield hasMoved ? (hasAdded ? timers : ownTimers)(STEP_SECONDS) : timers(2);
    if (activity.requests !== requests) yield timersAndNetwork(1);
    if (faded.length) noteFadeIns(faded);
    const isLonger = added.length > 0 && box[length] > knownLength;
    const wasNearEnd = Math.abs(box[offset]) + 3 * box[view] >= knownLength;
    if (added.length) {
      noteRows(added);
      loadLazyPictures();
      [added, faded, hasAdded] = [[], fadedElements(), true];
    }
    knownLength = box[length];
    if (isLonger && wasNearEnd && ++loads > LIMITS.loads) {
      shortfalls.add(`a list still grew after scrolling had loaded more of it ${LIMITS.loads} times`);
      break;
    }
    if (hasMoved || isLonger) hasWaited = false;
    else if (hasWaited || !showsPlaceholder()) break;
    else hasWaited = true;
  }
  stop();
}

// Bring all of an element into view, part by part, and then the content of each box in it.
async function* scrollThrough(element) {
  loadLazyPictures();
  if (!reactsToScrolling()) return;
  const page = pageBox();
  const isInView = () => element.getBoundingClientRect().bottom <= innerHeight;
  if (element === document.body) yield* scrollAlong(page, "top");
  else if (!isInView()) yield* scrollAlong(page, "top", isInView);
  for (const [box, axis] of scrollingBoxes(element)) {
    const start = { top: box.scrollTop, left: box.scrollLeft };
    box.scrollIntoView({ block: "nearest", behavior: "instant" });
    scrollBox(box, { [axis]: 0 });
    yield* scrollAlong(box, axis);
    scrollBox(box, start);
  }
}

function noteFadeIns(faded) {
  finishAnimations([document]);
  for (const element of faded) {
    if (!isOpaque(element)) continue;
    const { opacity, transform } = getComputedStyle(element);
    if (opacity === "1" || !fadeIns.has(element)) fadeIns.set(element, opacity === "1" ? transform : "none");
  }
}

// Keep what scrolling has faded in from fading out again, except a slide that would cover another.
function keepFadeIns() {
  const coversSibling = (element) => {
    const { x, y } = element.getBoundingClientRect();
    return [...element.parentNode.children].some((other) => {
      const box = other.getBoundingClientRect();
      const isAlike = other.localName === element.localName && other.classList[0] === element.classList[0];
      return other !== element && isAlike && box.height && Math.hypot(box.x - x, box.y - y) < 2;
    });
  };
  for (const [element, transform] of fadeIns) {
    fadeIns.delete(element);
    if (!element.checkVisibility() || closestWhere(element, isPinned) || coversSibling(element)) continue;
    force(element, { transition: "none", opacity: "1", visibility: "visible", transform });
  }
}

function noteRows(nodes) {
  for (const row of nodes) {
    if (row.nodeType !== Node.ELEMENT_NODE || !row.isConnected || !isOpaque(row) || !labelOf(row)) continue;
    if (closestWhere(row, (one) => getComputedStyle(one).position === "fixed")) continue;
    const isPlaced = getComputedStyle(row).position === "absolute";
    passingRows.set(row, { parent: row.parentNode, text: labelOf(row), isPlaced });
  }
}

// A virtual list has only the rows that are in view. Those that have a place of their own can be put back.
function keepPassingRows() {
  const textsByParent = new Map();
  let lost = 0;
  for (const [row, { parent, text, isPlaced }] of passingRows) {
    if (row.isConnected || !parent.isConnected) continue;
    const keyOf = (one, label) => `${one.getAttribute("style")} ${label}`;
    if (!textsByParent.has(parent)) {
      textsByParent.set(parent, new Set([...parent.children].map((one) => keyOf(one, labelOf(one)))));
    }
    const texts = textsByParent.get(parent);
    if (texts.has(keyOf(row, text))) continue;
    texts.add(keyOf(row, text));
    if (isPlaced && /top|translate/.test(row.getAttribute("style"))) addToCopy(parent, undefined, copyOf(row));
    else lost++;
  }
  if (lost >= MIN_LOST_ROWS) shortfalls.add("a list removes its rows as it scrolls, so only the first are kept");
}
