// The course of a visit, and what visitor.py and freeze.js call.

// Take away the dialogs, menus and bars that have come to lie over the page since it was first seen.
async function* closeOverlays(shownAtFirst, overflows) {
  const lookOf = (element) => `${element.localName} ${element.className}`;
  const redrawn = new Set([...shownAtFirst].filter((element) => !element.isConnected).map(lookOf));
  const isOverlay = (one) => getComputedStyle(one).position === "fixed" || one.matches(":modal, :popover-open");
  const overlays = () =>
    [...shownElements()].filter((one) => !shownAtFirst.has(one) && !redrawn.has(lookOf(one)) && isOverlay(one));
  if (!overlays().length) return;
  const escape = { key: "Escape", code: "Escape", keyCode: 27, bubbles: true, cancelable: true, composed: true };
  yield* reactionTo(() => overlays().forEach((one) => one.dispatchEvent(new KeyboardEvent("keydown", escape))));
  for (const overlay of overlays()) {
    if (overlay.matches("dialog")) overlay.close();
    else if (overlay.matches(":popover-open")) overlay.hidePopover();
    else force(overlay, { display: "none" });
  }
  for (const [element, overflow] of overflows) {
    if (getComputedStyle(element).overflow !== overflow) force(element, { overflow });
  }
}

async function* visit() {
  if (!document.body) return;
  allowedMethods = QUERYING;
  finishAnimations();
  const page = pageBox();
  const start = { top: page.scrollTop, left: page.scrollLeft };
  const shownAtFirst = shownElements();
  const overflows = [document.documentElement, document.body].map((one) => [one, getComputedStyle(one).overflow]);
  const boxes = allElements().filter((box) => box !== page && (box.scrollHeight > box.clientHeight || box.scrollLeft));
  const positions = boxes.map((box) => [box, { top: box.scrollTop, left: box.scrollLeft }]);

  if (start.top) scrollBox(page, { top: 0 });
  yield* scrollThrough(document.body);
  keepFadeIns(); // with the controls in them
  yield* openAll([document.body]);
  yield* closeDetails();

  if (stepsLeft < LIMITS.steps || pressesLeft < LIMITS.presses || start.top) {
    for (const [box, at] of positions) if (box.scrollTop !== at.top || box.scrollLeft !== at.left) scrollBox(box, at);
    scrollBox(page, start);
    await nextFrame();
    yield timers(1);
    finishAnimations();
    yield* closeOverlays(shownAtFirst, overflows);
    keepFadeIns();
    keepPassingRows();
  }
  loadLazyPictures();
  if (allElements().some((one) => one.localName === "img" && !one.complete)) yield timersAndNetwork(0);
}

const MAX_STEPS_AT_ONCE = 20; // which share one limit on time

let course, canvasInView;
Object.defineProperty(window, Symbol.for("gleanery"), {
  value: {
    // Go on until the page needs time, and return how much. At the end, return what was left out.
    // The browser draws a frame at nearly each return, so a page without inner frames runs its own clock if it can.
    async advance(hasInnerFrames) {
      for (let steps = 1; ; steps++) {
        const { done, value } = await (course ??= visit()).next();
        if (done) return { shortfalls: [...shortfalls], unreadableCanvases: this.unreadableCanvases().length };
        if (!value.needsNoTab || hasInnerFrames || steps === MAX_STEPS_AT_ONCE) return value;
        await queuedTasks();
        await window[Symbol.for("gleanery.clock")].run(1000 * value.seconds);
      }
    },
    unreadableCanvases: () =>
      allElements().filter((one) => one.localName === "canvas" && isOpaque(one) && one.clientHeight && !dataOf(one)),
    // Bring the next one into view, and return its box in the page.
    showUnreadableCanvas() {
      [canvasInView] = this.unreadableCanvases();
      canvasInView.scrollIntoView({ block: "center", inline: "center", behavior: "instant" });
      const { left, top, width, height } = canvasInView.getBoundingClientRect();
      return [left + scrollX, top + scrollY, Math.max(width, 1), Math.max(height, 1)];
    },
    keepPhotograph: (data) => void photographs.set(canvasInView, data),
    freeze() {
      makeDialogsClosable();
      noteScriptedAnimations();
      return markupOf(document);
    },
  },
});
