// Take one of two steps of writing a page out as HTML.
([step, argument]) => ({
  // Escape the text that would end its script, style sheet or comment early.
  escapeEnds() {
    const walker = document.createTreeWalker(document, NodeFilter.SHOW_TEXT | NodeFilter.SHOW_COMMENT);
    for (let node; (node = walker.nextNode()); ) {
      let safe = node.data;
      if (node.nodeType === Node.COMMENT_NODE) safe = safe.replace(/(--!?|^-?)>/g, "$1 >");
      else if (node.parentNode.matches("script, style")) {
        safe = safe.replace(new RegExp(`</(?=${node.parentNode.localName})`, "gi"), "<\\/");
      }
      if (safe !== node.data) node.data = safe;
    }
  },

  // Return whether HTML's parser makes the same tree of this markup as the one that it was written from.
  survivesParsing(markup) {
    // A parser with scripts and one without read `noscript` in different ways.
    const written = markup.replace(/<noscript[ >].*?<\/noscript>/gs, "");
    try {
      return written.endsWith(new DOMParser().parseFromString(written, "text/html").documentElement.outerHTML);
    } catch {
      return false; // the page's policy forbids parsing, and a literal reading is right in either case
    }
  },
})[step](argument)
