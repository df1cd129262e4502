// Make a document stand still for a screenshot, or let it go on afterwards. Its markup is not changed.
async (standsStill) => {
  const undoings = (window[Symbol.for("gleanery.still")] ??= []);
  if (!standsStill) return undoings.splice(0).forEach((undo) => undo());

  const roots = [document];
  for (const root of roots) {
    for (const element of root.querySelectorAll("*")) if (element.shadowRoot) roots.push(element.shadowRoot);
  }
  const stopAnimations = () => {
    for (const animation of roots.flatMap((root) => root.getAnimations())) {
      if (!animation.effect || !animation.playbackRate || !(animation.timeline instanceof DocumentTimeline)) continue;
      if (animation.effect.getComputedTiming().endTime < Infinity) animation.finish();
      else {
        animation.cancel();
        undoings.push(() => animation.play());
      }
    }
  };
  stopAnimations();
  document.documentElement.getBoundingClientRect(); // only a layout asks for fonts
  if (window === top && document.fonts.status === "loading") await document.fonts.ready;
  else await null;
  stopAnimations(); // the end of one may have started another

  for (const { activeElement } of roots) {
    if (!activeElement?.matches(":read-write")) continue;
    const hiding = activeElement.animate({ caretColor: "transparent" }, { fill: "forwards" });
    undoings.push(() => hiding.cancel());
  }
}
