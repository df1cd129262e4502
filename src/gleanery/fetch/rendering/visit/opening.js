// Open what a page keeps closed: tabs, accordions, `details` and "show more".

let pressesLeft = LIMITS.presses;
const tried = new WeakSet();
const labelsThatLeave = new Set();
const foundOpen = new Set(); // disclosures without ARIA that were open at first
const openedDetails = new Map(); // the `name` that each had

const quoted = (control) => `"${labelOf(control).slice(0, 40)}"`;
const holdsDialog = (element) => element.matches(DIALOGS) || element.querySelector(DIALOGS);
const amountShown = () => shownElements().size + document.body.innerText.length + document.documentElement.scrollHeight;

function mayPress() {
  if (pressesLeft > 0) return pressesLeft--;
  shortfalls.add(`only the first ${LIMITS.presses} tabs, sections and buttons were opened`);
  return false;
}

// Return a control or, if the page has drawn it anew, the one that has taken its place.
function current(control, label = labelOf(control)) {
  if (control.isConnected) return control;
  const isSame = (one) =>
    !tried.has(one) && one.localName === control.localName && kindOf(one) && labelOf(one) === label;
  const successor = [...shownElements()].find(isSame);
  if (successor) tried.add(successor);
  return successor ?? control;
}

// Open each control within these elements, and those that come to light.
async function* openAll(tops) {
  for (let isFruitful = true; isFruitful;) {
    isFruitful = false;
    yield* openDetails(tops);
    for (const control of tops.flatMap((top) => elementsIn(top, isConcealed))) {
      const kind = !tried.has(control) && control.isConnected && kindOf(control);
      if (!kind || kind === "details" || control.matches("[aria-expanded=true]:not([role=tab])")) continue;
      tried.add(control);
      isFruitful = true;
      yield* { tab: openTabs, disclosure: openDisclosure, more: showMore }[kind](control);
    }
  }
}

// These work without scripts, so they are opened all at once, and only for what that loads.
async function* openDetails(tops) {
  const isClosed = (one) =>
    one.matches("details:not([open]) > summary") && !tried.has(one) && kindOf(one) === "details";
  for (let summaries; (summaries = tops.flatMap((top) => elementsIn(top, isConcealed)).filter(isClosed)).length;) {
    if (!mayPress()) return;
    allowedMethods = READING;
    yield* reactionTo(() => {
      for (const summary of summaries) {
        tried.add(summary);
        openedDetails.set(summary.parentNode, summary.parentNode.getAttribute("name"));
        summary.parentNode.removeAttribute("name"); // of those that share a name, only one can be open
        summary.click();
      }
    });
    allowedMethods = QUERYING;
    for (const summary of summaries) yield* scrollThrough(summary.parentNode);
  }
}

// Close them again, except those whose content is gone when they are closed.
async function* closeDetails() {
  const lengths = new Map(
    [...openedDetails.keys()].filter((one) => one.open).map((one) => [one, one.textContent.length]),
  );
  const toggle = (all) => () => all.forEach((details) => details.querySelector("summary")?.click());
  if (lengths.size) yield* reactionTo(toggle([...lengths.keys()]));
  const emptied = [...lengths.keys()].filter((details) => details.textContent.length < lengths.get(details) / 2);
  if (emptied.length) yield* reactionTo(toggle(emptied));
  for (const [details, name] of openedDetails) if (name && !details.open) details.setAttribute("name", name);
}

// Read what a press has brought to light, and open what lies in it.
async function* explore(recorder) {
  const panels = recorder.appeared().filter((panel) => !closestWhere(panel, (one) => one.matches(DIALOGS)));
  for (const panel of panels) yield* scrollThrough(panel);
  yield* openAll(panels);
  finishAnimations();
}

async function* openTabs(first) {
  const tabs = tabsBeside(first);
  tabs.forEach((tab) => tried.add(tab));
  if (tabs.length < 2) return;
  const group = ++lastNumber;
  const toggles = tabs.map((tab) => new Switch(tab, "radio", group));
  const selected = toggles[tabs.indexOf(selectedOf(tabs))];
  selected.isChecked = true;
  const recorder = new Recorder();
  const states = new Map();
  async function* select(toggle) {
    yield* press(toggle.control, toggle.control.matches(TABS) ? QUERYING : READING);
    for (const one of toggles) one.attach(current(one.control));
  }
  for (const toggle of toggles) {
    if (toggle === selected || !mayPress()) continue;
    const { refusedRequests } = activity;
    yield* select(toggle);
    noteRefusal(toggle.control, refusedRequests, recorder);
    yield* explore(recorder);
    states.set(toggle, recorder.record(toggles.map((one) => one.control)));
  }
  if (states.size) yield* select(selected);
  recorder.stop();
  const working = [...states].filter(([toggle, state]) => writeRules(state, toggle)).map(([toggle]) => toggle);
  for (const toggle of toggles) {
    if (!(toggle === selected ? working.length : working.includes(toggle))) switchesByControl.delete(toggle.control);
  }
}

async function* openDisclosure(control) {
  if (!mayPress()) return;
  const toggle = new Switch(control, control.matches("summary") ? "details" : "checkbox");
  const isOpen = (one) => one.matches("[aria-expanded=true]") || foundOpen.has(one);
  const others = allElements().filter((one) => isOpen(one) && apparentKindOf(one) === "disclosure");
  const recorder = new Recorder();
  async function* flip() {
    yield* press(toggle.control, READING);
    toggle.attach(current(toggle.control));
  }
  const hasLostSome = () =>
    outermostMissing(recorder.shownAtFirst, shownElements()).some((one) => labelOf(one) && !control.contains(one));
  const { refusedRequests } = activity;
  yield* flip();
  noteRefusal(control, refusedRequests, recorder);
  if (!control.hasAttribute("aria-expanded") && hasLostSome() && !recorder.appeared().some(labelOf))
    foundOpen.add(control);
  yield* explore(recorder);
  const state = recorder.record([toggle.control]);
  const isDialog = state.appeared.some(holdsDialog); // in the copy, nothing could close it
  yield* flip();
  // In many accordions, opening one section closes the one that was open.
  for (const other of others) {
    const wasClosed = foundOpen.has(other) ? hasLostSome() : !isOpen(other);
    if (other.isConnected && wasClosed && kindOf(other)) yield* press(other, READING);
  }
  recorder.stop();
  if (!isDialog && writeRules(state, toggle, others)) return;
  const panel = panelOf(toggle.control);
  if (panel && !holdsDialog(panel) && labelOf(panel) && !state.shown.has(panel)) {
    // Its script wants a real click, but the page says which panel that would show.
    toggle.addRule(toggle.root, markOf(panel), {
      display: "block",
      visibility: "visible",
      height: "auto",
      "max-height": "none",
    });
  } else switchesByControl.delete(toggle.control);
}

function noteRefusal(control, refusedBefore, recorder) {
  const hasText = recorder.appeared().some((panel) => labelOf(panel).length > 20); // longer than "Loading…"
  if (activity.refusedRequests > refusedBefore && !hasText) {
    shortfalls.add(`${quoted(control)} was not opened, since it sends data to the site`);
  }
}

// Press a button for as long as it brings more. What it brings stays shown.
async function* showMore(control) {
  const label = labelOf(control);
  for (let loads = 0; control.isConnected && kindOf(control) === "more" && !isConcealed(control); loads++) {
    if (loads === LIMITS.loads) return shortfalls.add(`${quoted(control)} still had more after ${loads} presses`);
    if (labelsThatLeave.has(label) || !mayPress()) return;
    const [amount, shown, { refusedNavigations }] = [amountShown(), shownElements(), activity];
    const lines = document.body.innerText.split("\n").filter((line) => line.trim());
    const lostShare = () => {
      const kept = new Set(document.body.innerText.split("\n"));
      return lines.filter((line) => !kept.has(line)).length / Math.max(lines.length, 10);
    };
    yield* press(control, QUERYING);
    if (activity.refusedNavigations > refusedNavigations && (lostShare() > 0.3 || amountShown() <= amount)) {
      // The button is a link. A router that has drawn the other page draws this one again when it is told to.
      labelsThatLeave.add(label);
      if (lostShare() > 0.3)
        yield* reactionTo(() => dispatchEvent(new PopStateEvent("popstate", { state: history.state })));
    }
    if (loads && amountShown() < amount) return yield* press(control, QUERYING); // it also means "show less"
    if (lostShare() > 0.3) return shortfalls.add(`${quoted(control)} replaced a part of the page, which is missing`);
    const appeared = outermostMissing(shownElements(), shown);
    if (amountShown() <= amount || appeared.some(holdsDialog)) return;
    if (appeared.length) yield* scrollThrough(appeared.at(-1));
    control = current(control, label);
  }
}
