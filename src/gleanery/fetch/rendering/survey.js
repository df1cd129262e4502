// List the text and the pictures that a document shows. The same script reads a live page and its copy.
// A copy is given the live page's `scrolledBoxes`, since a script may have scrolled a menu to the present page.
(scrolledLive) => {
  const passages = [], pictures = [], moving = [], scrolledBoxes = {};
  let layout = 0;
  const range = document.createRange();
  const boxOf = (element) => {
    const { left, top, width, height } = element.getBoundingClientRect();
    return [left + scrollX, top + scrollY, width, height].map(Math.round);
  };
  const mixed = (hash, number) => (Math.imul(hash, 1000003) + number) | 0;
  const hashOf = (text) => {
    let hash = 0;
    for (let at = 0; at < text.length; at++) hash = mixed(hash, text.charCodeAt(at));
    return hash;
  };
  const hashes = new Map(); // a page has few distinct styles
  const styleHashOf = (text) => hashes.get(text) ?? hashes.set(text, hashOf(text)).get(text);

  // Animations are put where a screenshot has them: at their end or, if they have none, before their start.
  const stopAnimations = (root) => {
    for (const animation of root.getAnimations()) {
      const ends = animation.playbackRate && Number.isFinite(animation.effect?.getComputedTiming().endTime);
      if (ends) animation.finish();
      else animation.cancel();
    }
  };

  const addText = (text, style) => {
    if (!text.trim()) return;
    // Markup can hold neither half of a surrogate pair nor a null.
    const words = text.replace(/\p{Surrogate}/gu, "?").replace(/\0/g, "").replace(/\s+/g, " ").trim();
    if (words) passages.push(`${styleHashOf(style.fontFamily + style.fontSize + style.fontWeight + style.color)} ${words}`);
  };
  // A blob's URL is random, and would make each screenshot of a page differ from the last.
  const sourceOf = (url) => (url.startsWith("data:") ? url.slice(0, 40).split(/[;,]/)[0] : url.replace(/^blob:.*/, "blob:"));
  const addPicture = (kind, url, element, size = [0, 0], hasChoices = false) =>
    pictures.push([kind, sourceOf(url), boxOf(element), size, hasChoices]);
  const addImage = (image) => {
    const [, , width, height] = boxOf(image);
    const declared = ["width", "height"].map((name) => parseInt(image.getAttribute(name)));
    const isSpeck = declared.every((length) => length <= 2) || (width && width <= 2 && height <= 2);
    let url = image.currentSrc || image.src;
    // A copy shows the picture that a placeholder stands for.
    const late = url.startsWith("data:") && image.getAttribute("data-src");
    if (late && !late.startsWith("data:") && URL.canParse?.(late, document.baseURI)) url = new URL(late, document.baseURI).href;
    const hasChoices = image.matches("[srcset], [data-srcset], picture > img");
    if (url && !isSpeck) addPicture("image", url, image, [image.naturalWidth, image.naturalHeight], hasChoices);
  };
  const addBackgrounds = (element, style) => {
    const images = style.backgroundImage + style.maskImage;
    if (!images.includes("url(")) return;
    for (const [, url] of images.matchAll(/url\("((?:https?|data|blob):(?:[^"\\]|\\.)*)"/g)) {
      const [, , width, height] = boxOf(element);
      if (width * height > 4) addPicture("background", url.replace(/\\(.)/g, "$1"), element);
    }
  };
  const addContent = (element, style) => {
    const name = element.localName;
    const colours = styleHashOf(style.backgroundColor + style.borderTopColor + style.fill + style.opacity);
    layout = [...boxOf(element), colours].reduce(mixed, layout);
    if (name === "img") addImage(element);
    else if (name === "canvas" && element.width && element.clientWidth > 2) {
      addPicture("canvas", "", element, [element.width, element.height]);
    } else if (name === "image" && element.href?.baseVal && URL.canParse?.(element.href.baseVal, document.baseURI)) {
      addPicture("background", new URL(element.href.baseVal, document.baseURI).href, element);
    } else if (name === "video" && element.poster) addPicture("background", element.poster, element);
    else if (name === "select") addText(element.selectedOptions[0]?.label ?? "", style);
    else if (name === "textarea" || (name === "input" && /^(text|search|number|submit|button)$/.test(element.type))) {
      addText(element.value, style);
    }
    if (/^(video|audio|marquee|progress)$/.test(name)) moving.push(boxOf(element));
    if (/^(animate.*|set)$/.test(name) && element.ownerSVGElement) moving.push(boxOf(element.ownerSVGElement));
    addBackgrounds(element, style);
    for (const pseudo of ["::before", "::after"]) {
      const generated = getComputedStyle(element, pseudo);
      if (generated.content !== "none" && generated.display !== "none") addBackgrounds(element, generated);
    }
  };

  const childrenOf = (element) => {
    if (element.shadowRoot) stopAnimations(element.shadowRoot);
    const assigned = element.localName === "slot" && element.assignedNodes?.();
    return assigned?.length ? assigned : (element.shadowRoot ?? element).childNodes;
  };
  const isCollapsed = (element, style) =>
    style.overflow !== "visible" && !/^(inline|contents)$/.test(style.display) && element instanceof HTMLElement &&
    !element.matches("html, body") && (element.clientWidth <= 1 || element.clientHeight <= 1);
  const isLaidOut = (node) => {
    range.selectNode(node);
    return range.getClientRects().length > 0;
  };
  const matchScrolling = (element) => {
    const place = `${element.localName} ${boxOf(element)}`;
    const [left, top] = scrolledLive?.[place] ?? [];
    if (left || top) element.scrollTo({ left, top, behavior: "instant" });
    if (element.scrollLeft || element.scrollTop) scrolledBoxes[place] = [element.scrollLeft, element.scrollTop];
  };
  const visit = (element) => {
    const style = getComputedStyle(element);
    if (style.display === "none" || style.opacity === "0" || element.localName === "noscript") return;
    if (style.display !== "contents" && !element.checkVisibility() && !element.ownerSVGElement) return;
    const isVisible = style.visibility === "visible";
    if (isVisible && style.display !== "contents") addContent(element, style);
    if (isCollapsed(element, style) || /^(select|textarea|canvas|iframe|video|audio)$/.test(element.localName)) return;
    if (style.overflow !== "visible" && element !== document.scrollingElement) matchScrolling(element);
    let text = ""; // neighbouring nodes of text become one when a page is written out
    for (const child of childrenOf(element)) {
      if (child.nodeType === Node.ELEMENT_NODE) {
        addText(text, style);
        text = "";
        visit(child);
      } else if (child.nodeType === Node.TEXT_NODE && isVisible) {
        if (!child.data.trim() || isLaidOut(child)) text += child.data;
      }
    }
    addText(text, style);
  };

  stopAnimations(document);
  if (document.documentElement) visit(document.documentElement);
  const failedFonts = [];
  document.fonts.forEach((font) => font.status === "error" && failedFonts.push(font.family));
  return {
    passages: passages.join("\n"), // one string crosses to Python many times faster than a list
    pictures,
    moving,
    scripts: [...document.querySelectorAll("script[src]:not([nomodule])")].map((script) => String(script.src)),
    failedFonts,
    scroll: [scrollX, scrollY].map(Math.round),
    scrolledBoxes,
    layout,
  };
}
