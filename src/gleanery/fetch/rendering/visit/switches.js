// Make tabs and accordions work in the copy, with no script.
//
// While a control is open, a `Recorder` notes the styles and the children of whatever has changed. Once the control
// is closed again, each difference becomes a CSS rule, which holds while a radio button or checkbox is checked. In
// the copy, that input lies unseen on top of the control.

const SHOWING = ["display", "visibility", "opacity"];
const SIDES = ["top", "right", "bottom", "left"];
const APPEARANCE = [
  ...SHOWING,
  ...["content-visibility", "position", "z-index", "width", "height", "max-height", "overflow-x", "overflow-y"],
  ...["grid-template-rows", "transform", "translate", "rotate", "scale", "clip-path", "pointer-events", "content"],
  ...["color", "background-color", "background-image", "box-shadow", "font-weight", "text-decoration-line"],
  ...SIDES.flatMap((side) => [side, `margin-${side}`, `padding-${side}`]),
  ...SIDES.flatMap((side) => ["color", "style", "width"].map((part) => `border-${side}-${part}`)),
];
// These are taken to be inherited where they equal the parent's. A colour is not: a link has its own.
const INHERITED = ["visibility", "pointer-events"];
const MAX_CONTROL_ELEMENTS = 30; // whose looks are recorded

let lastNumber = 0;
const switchesByControl = new WeakMap();
const marks = new WeakMap(); // the number by which rules know a node
const rulesByRoot = new WeakMap();

const markOf = (node) => `[data-gleanery~="${entryOf(marks, node, ++lastNumber)}"]`;
const contentOf = (node) => node.data ?? ["src", "srcset", "href"].map((name) => node.getAttribute(name)).join();

function stylesOf(element, names, pseudo) {
  // Unlike `getComputedStyle`, the map keeps `auto` and percentages.
  const styles = pseudo ? getComputedStyle(element, pseudo) : element.computedStyleMap();
  const valueOf = (name) => (pseudo ? styles.getPropertyValue(name) : String(styles.get(name) ?? ""));
  const parent = pseudo ? element : parentOf(element);
  const isInherited = (name) =>
    parent && INHERITED.includes(name) && getComputedStyle(parent).getPropertyValue(name) === valueOf(name);
  return Object.fromEntries(names.map((name) => [name, isInherited(name) ? "inherit" : valueOf(name)]));
}

// One state of a group of controls. `type` is that of its input, or "details" if HTML opens it by itself.
class Switch {
  constructor(control, type, group = ++lastNumber) {
    Object.assign(this, { type, group, number: ++lastNumber, root: control.getRootNode(), isChecked: false });
    // It selects the elements that are around the control while the switch is on.
    this.isOn =
      type === "details"
        ? `${markOf(control.parentNode)}[open]`
        : `:has([data-gleanery-switch="${this.number}"]:checked)`;
    this.attach(control);
  }

  attach(control) {
    this.control = control;
    if (this.type !== "details") switchesByControl.set(control, this);
  }

  // Return whether a rule for this element can depend on the switch. CSS cannot look out of a shadow root.
  reaches(element) {
    const shadow = shadowOf(this.control);
    if (shadow && !shadow.querySelector("slot:not([name])")) return false; // the input would not be shown
    const followsControl = (one) =>
      one.parentNode === this.root &&
      (one.contains(this.control) || this.control.compareDocumentPosition(one) & Node.DOCUMENT_POSITION_FOLLOWING);
    return this.root === document || Boolean(closestWhere(element, followsControl));
  }

  // Give a node these declarations while the switch is on. `root` is the node's document or shadow root.
  addRule(root, selector, declarations) {
    const { isOn } = this;
    const isPageWide = this.root === document && this.type !== "details";
    const scope = isPageWide ? `:root${isOn}` : `:is(${isOn}, ${isOn} ~ *)`;
    if (root === this.root) {
      const within = isPageWide ? "" : `, ${scope}${selector}`;
      return addRule(root, `${scope} ${selector}${within}`, declarations);
    }
    // Only inherited values cross into another tree.
    const variable = `--gleanery-${this.number}`;
    addRule(this.root, scope, { [variable]: "on" });
    addRule(root, selector, declarations, `@container style(${variable}: on)`);
  }
}

function addRule(root, selector, declarations, condition) {
  const body = Object.entries(declarations).map(([name, value]) => `${name}:${value}!important`);
  const rule = `${selector}{${body.join(";")}}`;
  entryOf(rulesByRoot, root, new Set()).add(condition ? `${condition}{${rule}}` : rule);
}

// Follows the page while the controls of one group are pressed.
class Recorder {
  constructor() {
    this.shownAtFirst = shownElements();
    this.restyled = new Set();
    this.parents = new Set(); // whose children have changed
    this.fresh = new WeakSet(); // nodes that are new, or say something new
    this.stop = watchChanges(({ type, target, addedNodes, attributeName }) => {
      if (type === "childList") {
        this.parents.add(target);
        for (const node of addedNodes) this.fresh.add(node);
      } else if (type === "characterData" || ["src", "srcset", "href"].includes(attributeName)) {
        this.parents.add(target.parentNode);
        this.fresh.add(target);
      } else this.restyled.add(target);
    });
  }

  // Return the outermost elements that are shown now and were not at first.
  appeared(shown = shownElements()) {
    return outermostMissing(shown, this.shownAtFirst);
  }

  // Return the state of the page, in which one of these controls is open.
  record(controls) {
    const shown = shownElements();
    const appeared = this.appeared(shown);
    const styles = [];
    const note = (element, names, pseudo = "") => styles.push([element, pseudo, stylesOf(element, names, pseudo)]);
    const ofControls = controls.flatMap((control) => elementsIn(control).slice(0, MAX_CONTROL_ELEMENTS));
    const changed = new Set([
      ...ofControls,
      ...this.restyled,
      ...appeared,
      ...outermostMissing(this.shownAtFirst, shown),
    ]);
    for (const element of changed)
      if (element.isConnected && element !== document.documentElement) note(element, APPEARANCE);
    for (const element of ofControls) {
      for (const pseudo of ["::before", "::after"]) {
        if (getComputedStyle(element, pseudo).content !== "none") note(element, APPEARANCE, pseudo);
      }
    }
    for (const element of appeared.flatMap((panel) => elementsIn(panel)))
      if (!changed.has(element)) note(element, SHOWING);

    const children = new Map();
    for (const parent of this.parents) {
      if (!shown.has(parent?.host ?? parent) || parent.matches?.("style, script, textarea, select")) continue;
      const nodes = [...parent.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE || shown.has(node));
      const entryFor = (node) => ({
        node,
        content: contentOf(node),
        display: node.data === undefined ? getComputedStyle(node).display : "contents",
        copy: this.fresh.has(node) ? copyOf(node) : null, // a framework may use the node again for the next tab
      });
      children.set(parent, nodes.map(entryFor));
    }
    return { shown, appeared, styles, children };
  }
}

// Write the rules that lead from the page as it is now to a recorded state, and return whether they show anything.
// Tabs take each other's place. Other controls hide nothing outside themselves, so that several can be open.
function writeRules(state, toggle, otherControls = []) {
  const shown = shownElements();
  const panels = state.appeared.filter((panel) => !shown.has(panel));
  const isAlwaysOn = !panels.every((panel) => !panel.isConnected || toggle.reaches(panel));
  const mayHide = (node) => !isAlwaysOn && (toggle.type === "radio" || isInside(node, toggle.control));
  const write = (root, selector, declarations) =>
    isAlwaysOn ? addRule(root, selector, declarations) : toggle.addRule(root, selector, declarations);
  let showsMore = panels.some((panel) => panel.isConnected);

  for (const [element, pseudo, recorded] of state.styles) {
    if (!element.isConnected || (isAlwaysOn && !state.shown.has(element))) continue;
    if (shown.has(element) && !state.shown.has(element) && !mayHide(element)) continue;
    if (otherControls.some((other) => isInside(element, other))) continue;
    const now = stylesOf(element, Object.keys(recorded), pseudo);
    const changes = Object.fromEntries(
      Object.entries(recorded).filter(([name, value]) => value && value !== now[name]),
    );
    if (!Object.keys(changes).length) continue;
    // A script has measured these heights for one width of the window.
    if (changes.height && now.height === "0px") changes.height = "auto";
    if (changes["max-height"] && now["max-height"] === "0px") changes["max-height"] = "none";
    showsMore ||=
      ["max-height", "height", "transform"].some((name) => changes[name]) && !isInside(element, toggle.control);
    write(element.getRootNode(), markOf(element) + pseudo, changes);
    // A link to a place in a closed panel opens it.
    if (panels.includes(element))
      addRule(element.getRootNode(), `${markOf(element)}:is(:target, :has(:target))`, changes);
  }

  for (const [parent, entries] of state.children) {
    if (!parent.isConnected) continue;
    const root = parent.getRootNode();
    const kept = new Set();
    let previous = null;
    for (const { node, content, display, copy } of entries) {
      if (node.parentNode === parent && contentOf(node) === content) kept.add((previous = node));
      else {
        const added = asElement(copy ?? copyOf(node));
        if (!added) continue;
        const selector = markOf(added);
        added.setAttribute("data-gleanery", `${added.getAttribute("data-gleanery") ?? ""} ${marks.get(added)}`.trim());
        addToCopy(parent, previous, added);
        if (!isAlwaysOn) addRule(root, selector, { display: "none" });
        write(root, selector, { display });
        showsMore ||= !isInside(parent, toggle.control);
      }
    }
    for (const node of parent.childNodes) {
      const isShown = node.nodeType === Node.TEXT_NODE ? node.data.trim() : node.checkVisibility?.();
      if (isShown && !kept.has(node) && mayHide(node)) write(root, markOf(node), { display: "none" });
    }
  }
  return showsMore;
}

// Put a switch's input into the copy of its control, and make the control's words its labels.
function addInput(control, copy, { type, group, number, isChecked }) {
  const id = `gleanery-${++lastNumber}`;
  copy.normalize(); // in a flex box, each label would be an item of its own
  const texts = elementsIn(copy).filter(
    (one) => one.namespaceURI === copy.namespaceURI && !one.matches("style, script"),
  );
  for (const text of texts.flatMap((element) => [...element.childNodes])) {
    if (text.nodeType !== Node.TEXT_NODE || !text.data.trim()) continue;
    const label = newElement("label", { for: id, style: "all:unset!important" });
    text.replaceWith(label);
    label.append(text);
  }
  const cover = "all:unset;position:absolute;inset:0;z-index:1;cursor:pointer;outline:revert;outline-offset:-2px";
  const style = cover.replace(/;|$/g, "!important;");
  const input = newElement("input", {
    type,
    id,
    name: `gleanery-${group}`,
    form: "",
    style,
    "data-gleanery-switch": number,
  });
  input.toggleAttribute("checked", isChecked);
  copy.append(input);
  if (/^(static)?$/.test(getComputedStyle(control).position)) addStyle(copy, { position: "relative" });
}

// Let any button of a dialog that the page opened by itself close it, since it may cover what is to be read.
function makeDialogsClosable() {
  const elements = allElements();
  const dialogs = elements.filter((element) => element.matches(DIALOGS) && !isConcealed(element));
  const isFixed = (element) => getComputedStyle(element).position === "fixed";
  const isBackdrop = (one) =>
    one.clientHeight >= innerHeight && !labelOf(one) && isFixed(one) && !one.matches("canvas, video, img");
  for (const dialog of dialogs.filter((one) => one.matches(":modal") || closestWhere(one, isFixed))) {
    const covers = [closestWhere(dialog, isFixed) ?? dialog, ...elements.filter(isBackdrop)];
    for (const button of elementsIn(dialog).filter((one) => one.matches("button, [role=button]"))) {
      const toggle = new Switch(button, "checkbox");
      for (const cover of covers) toggle.addRule(cover.getRootNode(), markOf(cover), { display: "none" });
      if (toggle.root !== document) continue;
      for (const locked of [document.documentElement, document.body]) {
        if (getComputedStyle(locked).overflowY !== "hidden") continue;
        addRule(document, `:root${toggle.isOn}${locked === document.body ? " body" : ""}`, { overflow: "auto" });
      }
    }
  }
}
