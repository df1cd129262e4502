// Copy a page into a document in which nothing runs, with the state that markup does not show written into it.
// page/replay/selectors.py makes style sheets read `data-gleanery-state`.

const SVG = "http://www.w3.org/2000/svg";
const PSEUDO_CLASSES = {
  undefined: ":not(:defined)",
  "popover-open": ":popover-open",
  modal: ":modal",
  indeterminate: "input[type=checkbox]:indeterminate",
};
const ANY_PSEUDO_CLASS = Object.values(PSEUDO_CLASSES).join();
// A canvas becomes a picture, since it is blank where scripts are off. Rules for pictures must not change these.
const CANVAS_BOX = [
  "display",
  "box-sizing",
  "width",
  "height",
  "max-width",
  "max-height",
  "margin",
  "padding",
  "border",
  "border-radius",
  "vertical-align",
];

let inert;
const inertDocument = () => (inert ??= document.implementation.createHTMLDocument(""));
const additionsByParent = new WeakMap();
const photographs = new WeakMap(); // of canvases that scripts may not read, as data URLs

// Add a copy to those of a parent's children: after a child, first if `after` is null, and otherwise last.
const addToCopy = (parent, after, copy) => entryOf(additionsByParent, parent, []).push({ after, copy });

function newElement(tag, attributes = {}, ...children) {
  const element = inertDocument().createElement(tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}
const asElement = (copy) => (copy?.nodeType === Node.TEXT_NODE ? newElement("gleanery-text", {}, copy) : copy);
const newStyle = (css) => newElement("style", {}, escapeEnds(css, "style"));

// The attribute is changed as text, since the page's policy may forbid inline styles.
function addStyle(copy, declarations) {
  const added = Object.entries(declarations).map(([name, value]) => `${name}:${value}`);
  copy.setAttribute("style", [copy.getAttribute("style"), ...added].filter(Boolean).join(";"));
}

function computed(element, names) {
  const style = getComputedStyle(element);
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(name)]).filter(([, value]) => value));
}

const escapeEnds = (text, tag) => text.replace(new RegExp(`</(?=${tag})`, "gi"), "<\\/");
const rulesOf = (sheet) => [...sheet.cssRules].map((rule) => rule.cssText).join("\n");

function isAsWritten({ sheet, textContent }) {
  const written = new CSSStyleSheet();
  written.replaceSync(textContent); // which skips imports
  return rulesOf(written) === rulesOf({ cssRules: [...sheet.cssRules].filter((rule) => !rule.href) });
}

// Return a sheet's CSS. The browser cannot write out a shorthand with `var()` of which a part was set anew, and
// leaves its other parts empty. The script's own text is then taken, if that still says the same.
function cssOf(sheet) {
  const css = rulesOf(sheet);
  if (!css.includes(": ;")) return css;
  const ofRules = () => [...sheet.cssRules].map((rule) => writtenCss.get(rule) ?? rule.cssText).join("\n");
  const textContent = String(writtenCss.get(sheet) ?? ofRules());
  return isAsWritten({ sheet, textContent }) ? textContent : css;
}

// Return a canvas or a picture as a data URL, or nothing if it shows something from another origin.
function dataOf(element) {
  try {
    if (element.localName === "canvas") return photographs.get(element) ?? element.toDataURL();
    const canvas = Object.assign(document.createElement("canvas"), {
      width: element.naturalWidth,
      height: element.naturalHeight,
    });
    canvas.getContext("2d").drawImage(element, 0, 0);
    return canvas.toDataURL();
  } catch {}
}

// Return the copy of a node, or nothing if it has no place in one.
function copyOf(node) {
  if (node.nodeType === Node.TEXT_NODE) {
    const tag = node.parentNode?.localName;
    const text = inertDocument().createTextNode(/^(script|style)$/.test(tag) ? escapeEnds(node.data, tag) : node.data);
    return marks.has(node)
      ? newElement("gleanery-text", { "data-gleanery": marks.get(node), style: "display:contents" }, text)
      : text;
  }
  if (node.nodeType === Node.COMMENT_NODE)
    return inertDocument().createComment(node.data.replace(/(--!?|^-?)>/g, "$1 >"));
  if (node.nodeType !== Node.ELEMENT_NODE || node.localName === "noscript") return;
  // HTML within SVG is not shown, but its tag would end the picture.
  const parent = node.parentNode;
  if (parent?.namespaceURI === SVG && node.namespaceURI !== SVG && parent.localName !== "foreignObject") return;

  const picture = node.localName === "canvas" && dataOf(node);
  const copy = picture
    ? canvasAsPicture(node, picture)
    : inertDocument().importNode(node, node.localName === "template");
  const shadow = shadowOf(node);
  if (shadow) {
    const template = copy.appendChild(newElement("template", { shadowrootmode: "open" }));
    copyChildren(shadow, template.content);
    template.content.append(...stylesFor(shadow));
  }
  if (!picture) copyChildren(node, copy);
  writeState(node, copy, picture ? ["canvas"] : []);
  if (marks.has(node)) {
    copy.setAttribute("data-gleanery", marks.get(node));
    copy.removeAttribute("inert");
  }
  if (switchesByControl.has(node)) addInput(node, copy, switchesByControl.get(node));
  return copy;
}

function copyChildren(parent, target) {
  const additions = Map.groupBy(additionsByParent.get(parent) ?? [], ({ after }) =>
    after === null || after?.parentNode === parent ? after : undefined,
  );
  const addAfter = (node) => additions.get(node)?.forEach(({ copy }) => target.append(copy.cloneNode(true)));
  addAfter(null);
  for (const child of parent.childNodes) {
    const copy = copyOf(child);
    if (copy) target.appendChild(copy);
    addAfter(child);
  }
  addAfter(undefined);
}

// Return the styles of a document or a shadow root that no element holds.
function stylesFor(root) {
  const adopted = root.adoptedStyleSheets.filter((sheet) => !sheet.disabled);
  const texts = adopted.map((sheet) =>
    sheet.media.length ? `@media ${sheet.media.mediaText}{${cssOf(sheet)}}` : cssOf(sheet),
  );
  // An important declaration in a layer outranks those of the page, whatever their selectors.
  if (rulesByRoot.has(root)) texts.push(`@layer gleanery{\n${[...rulesByRoot.get(root)].join("\n")}\n}`);
  return texts.map(newStyle);
}

function canvasAsPicture(canvas, src) {
  const picture = newElement("img", { alt: canvas.getAttribute("aria-label") ?? labelOf(canvas) });
  for (const attribute of canvas.attributes) picture.setAttributeNode(inertDocument().importNode(attribute));
  picture.setAttribute("src", src);
  if (canvas.checkVisibility()) addStyle(picture, computed(canvas, CANVAS_BOX));
  return picture;
}

function writeState(element, copy, states) {
  if (element.matches(ANY_PSEUDO_CLASS)) {
    states.push(...Object.keys(PSEUDO_CLASSES).filter((name) => element.matches(PSEUDO_CLASSES[name])));
  }
  for (const name of internalsByElement.get(element)?.states ?? []) states.push(`state-${name}`);
  if (states.length) copy.setAttribute("data-gleanery-state", states.join(" "));
  if (states.includes("modal") || states.includes("popover-open")) writeTopLayer(element, copy);
  if (animatedProperties.has(element)) addStyle(copy, computed(element, animatedProperties.get(element)));
  // The copy is in UTF-8, and the query of a URL is in the encoding of its page.
  for (const name of document.characterSet === "UTF-8" ? [] : ["href", "src"]) {
    if (/^[^#]*\?[^#]*[^\0-\x7f]/.test(element.getAttribute(name)) && element[name]?.length)
      copy.setAttribute(name, element[name]);
  }
  if (element.sheet?.disabled) copy.setAttribute("media", "not all");
  if (Object.hasOwn(STATE_WRITERS, element.localName)) STATE_WRITERS[element.localName](element, copy);
}

const STATE_WRITERS = {
  style(style, copy) {
    if (style.sheet && !isAsWritten(style)) copy.textContent = escapeEnds(cssOf(style.sheet), "style");
  },
  input(input, copy) {
    if (/^(checkbox|radio)$/.test(input.type)) copy.toggleAttribute("checked", input.checked);
    else if (input.value || input.hasAttribute("value")) copy.setAttribute("value", input.value);
  },
  textarea: (field, copy) => (copy.textContent = field.value),
  option: (option, copy) => copy.toggleAttribute("selected", option.selected),
  img(picture, copy) {
    const data = picture.src?.startsWith("blob:") && dataOf(picture);
    if (data) copy.setAttribute("src", data);
  },
  // A frame that has no address of its own was filled by a script.
  iframe(frame, copy) {
    const inner = frame.contentDocument;
    if (!/^(about|blob):/.test(inner?.URL) || !inner.body?.hasChildNodes()) return;
    try {
      copy.setAttribute("srcdoc", markupOf(inner));
    } catch {} // the page's policy allows no markup from a string
  },
};

// Only a script can put an element in the top layer, so its place and its backdrop are written as styles.
function writeTopLayer(element, copy) {
  const box = computed(element, ["display", "position", "box-shadow"]);
  const backdrop = getComputedStyle(element, "::backdrop").backgroundColor;
  const shadows = [box["box-shadow"], `0 0 0 200vmax ${backdrop}`].filter((shadow) => shadow !== "none");
  const styles = element.computedStyleMap();
  const limits = ["top", "bottom", "max-width", "max-height", "overflow-y"].map((name) => [name, styles.get(name)]);
  addStyle(copy, { ...box, ...Object.fromEntries(limits), "box-shadow": shadows.join(), "z-index": 2 ** 31 - 2 });
}

let animatedProperties = new Map(); // of animations that scripts started, by element

function noteScriptedAnimations() {
  animatedProperties = new Map();
  for (const animation of allRoots().flatMap((root) => root.getAnimations())) {
    const { effect } = animation;
    if (
      animation instanceof CSSAnimation ||
      animation instanceof CSSTransition ||
      !effect?.target ||
      effect.pseudoElement
    )
      continue;
    const names = effect
      .getKeyframes()
      .flatMap(Object.keys)
      .filter((name) => name !== "offset");
    entryOf(animatedProperties, effect.target, []).push(
      ...names.map((name) => name.replace(/[A-Z]/g, "-$&").toLowerCase()),
    );
  }
}

function markupOf(page) {
  const html = copyOf(page.documentElement);
  (html.querySelector(":scope > body") ?? html).append(...stylesFor(page)); // adopted sheets outrank all others
  return (page.doctype ? new XMLSerializer().serializeToString(page.doctype) : "") + html.outerHTML;
}
