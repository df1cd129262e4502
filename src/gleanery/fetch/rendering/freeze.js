// Return the page as HTML that needs no script. State that markup does not show, such as form values,
// canvases, shadow roots and generated styles, is written into the markup first.
() => {
  const rulesOf = (sheet) => [...sheet.cssRules].map((rule) => rule.cssText).join("\n");
  const isAsWritten = ({ sheet, textContent }) => {
    const written = new CSSStyleSheet();
    written.replaceSync(textContent); // which skips imports
    return written.cssRules.length === [...sheet.cssRules].filter((rule) => !rule.href).length;
  };
  const dataOf = (picture) => {
    const size = { width: picture.naturalWidth, height: picture.naturalHeight };
    const canvas = Object.assign(document.createElement("canvas"), size);
    canvas.getContext("2d").drawImage(picture, 0, 0);
    return canvas.toDataURL();
  };
  const shadowRoots = [];
  const freeze = (root) => {
    for (const element of root.querySelectorAll("*")) {
      if (element.shadowRoot) {
        shadowRoots.push(element.shadowRoot);
        freeze(element.shadowRoot);
      }
      if (element.matches("noscript")) element.remove();
      if (element.matches("style") && element.sheet && !isAsWritten(element)) {
        element.textContent = rulesOf(element.sheet);
      }
      if (element.matches("input[type=checkbox], input[type=radio]")) {
        element.toggleAttribute("checked", element.checked);
      } else if (element.matches("input")) element.setAttribute("value", element.value);
      if (element.matches("textarea")) element.textContent = element.value;
      if (element.matches("img[src^='blob:']")) {
        try {
          element.src = dataOf(element);
        } catch {} // it is broken in the page too
      }
      if (element.matches("option")) element.toggleAttribute("selected", element.selected);
      if (element.matches("canvas")) {
        const picture = document.createElement("img");
        for (const { name, value } of element.attributes) picture.setAttribute(name, value);
        try {
          picture.src = element.toDataURL();
          element.replaceWith(picture);
        } catch {} // it shows a picture from another origin, which cannot be read
      }
    }
    for (const sheet of root.adoptedStyleSheets) {
      const style = Object.assign(document.createElement("style"), { textContent: rulesOf(sheet) });
      (root.body ?? root).append(style);
    }
  };
  freeze(document);
  const html = document.documentElement;
  const doctype = document.doctype ? new XMLSerializer().serializeToString(document.doctype) : "";
  return doctype + html.cloneNode().outerHTML.replace(/<\/html>$/i, "") + html.getHTML({ shadowRoots });
}
