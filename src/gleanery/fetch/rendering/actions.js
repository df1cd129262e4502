// Do one thing with an action's element, or describe the page. `action` has the fields of model.actions.Action.
([command, action]) => {
  const isShown = (element) =>
    element.checkVisibility({ visibilityProperty: true }) || getComputedStyle(element).display === "contents";
  const isDisabled = (element) => element.closest(":disabled:not(fieldset), [aria-disabled=true]") !== null;
  const isUsable = (element) => isShown(element) && !(["click", "fill"].includes(action.verb) && isDisabled(element));
  const matches = () => {
    if (action.css) return [...document.querySelectorAll(action.css)];
    if (!action.xpath) return [document.scrollingElement ?? document.documentElement];
    const found = document.evaluate(action.xpath, document, null, XPathResult.ORDERED_NODE_SNAPSHOT_TYPE);
    const nodes = Array.from({ length: found.snapshotLength }, (_, index) => found.snapshotItem(index));
    return nodes.map((node) => (node instanceof Element ? node : (node.ownerElement ?? node.parentElement)));
  };
  const target = () => matches().filter(isUsable).at(action.verb === "scroll" ? -1 : 0);
  const fire = (element, kind, type, details) =>
    element.dispatchEvent(new kind(type, { bubbles: true, cancelable: true, composed: true, ...details }));
  const keepInThisTab = (element) => {
    const opener = element.closest("a, area") ?? element.form;
    if (opener && (opener.getAttribute("target") ?? document.querySelector("base[target]")?.target) === "_blank") {
      opener.setAttribute("target", "_self");
    }
  };
  const scrollerOf = (element) => {
    const scrolls = (box) => box.scrollHeight > box.clientHeight && /auto|scroll/.test(getComputedStyle(box).overflowY);
    while (element && !scrolls(element)) element = element.parentElement;
    return element ?? document.scrollingElement;
  };

  const commands = {
    state() {
      try {
        return target() ? "usable" : matches().length ? "unusable" : "missing";
      } catch {
        return "invalid";
      }
    },

    content() {
      const texts = [];
      const walker = document.createTreeWalker(document, NodeFilter.SHOW_TEXT);
      for (let node; (node = walker.nextNode()); ) {
        if (node.data.trim() && !node.parentNode.matches("script, style")) texts.push(node.data.trim());
      }
      const elements = [...document.querySelectorAll("body *:not(script)")];
      const sizes = [elements.length, elements.filter((one) => one.checkVisibility()).length, texts.join("").length];
      return JSON.stringify({ texts, sizes }); // one string crosses to Python far faster than many
    },

    click(element = target()) {
      if (!element) return;
      element.scrollIntoView({ block: "center", behavior: "instant" });
      // A user's pointer lands on the innermost element, such as the link in a selected list item.
      const box = element.getBoundingClientRect();
      const at = { clientX: box.x + box.width / 2, clientY: box.y + box.height / 2, view: window };
      const inner = document.elementFromPoint(at.clientX, at.clientY);
      const controls = "a[href], button, input, summary";
      const only = element.closest(controls) ? [] : element.querySelectorAll(controls);
      const hit = only.length === 1 ? only[0] : element.contains(inner) ? inner : element;
      keepInThisTab(hit);
      fire(hit, PointerEvent, "pointerdown", at);
      fire(hit, MouseEvent, "mousedown", at);
      element.focus();
      fire(hit, PointerEvent, "pointerup", at);
      fire(hit, MouseEvent, "mouseup", at);
      fire(hit, MouseEvent, "click", at);
    },

    // A page that watches for its end to come into view must first see it leave.
    scrollBack(element = target()) {
      if (element) scrollerOf(element).scrollBy({ top: -2 * innerHeight, behavior: "instant" });
    },

    scroll(element = target()) {
      if (!element) return;
      const scroller = scrollerOf(element);
      element.scrollIntoView({ block: "end", behavior: "instant" });
      scroller.scrollTo({ top: scroller.scrollHeight, behavior: "instant" });
      // A page that is too short to scroll gets no event by itself.
      if (!scroller.scrollTop) fire(scroller, Event, "scroll");
    },

    // Return what is wrong, if the value cannot be filled in.
    fill(element = target()) {
      if (!element) return "its element is gone";
      const { value } = action;
      element.focus();
      if (element.matches("select")) {
        const options = [...element.options];
        const option = options.find((one) => one.label === value) ?? options.find((one) => one.value === value);
        if (!option) return `it has no option ${JSON.stringify(value)}`;
        option.selected = true;
      } else if (element.matches("[type=checkbox], [type=radio], [type=file], [type=submit]")) {
        return `a ${element.type} field takes no text`;
      } else if (element.matches("input, textarea")) {
        // Frameworks replace the element's own setter, and ignore a value that comes through it.
        Object.getOwnPropertyDescriptor(Object.getPrototypeOf(element), "value").set.call(element, value);
        if (value && !element.value) return `the ${element.type} field refuses ${JSON.stringify(value)}`;
      } else if (element.isContentEditable) element.textContent = value;
      else return `<${element.localName}> is not a field`;
      fire(element, InputEvent, "input", { inputType: "insertText", data: value });
      fire(element, KeyboardEvent, "keyup", { key: value.at(-1) });
      fire(element, Event, "change");
      if (!action.enter) return;
      const enter = { key: "Enter", code: "Enter", keyCode: 13, which: 13 };
      const submits = ["keydown", "keypress"].every((type) => fire(element, KeyboardEvent, type, enter));
      fire(element, KeyboardEvent, "keyup", enter);
      if (submits && element.form) {
        keepInThisTab(element);
        element.form.requestSubmit([...element.form.elements].find((control) => control.type === "submit"));
      }
    },
  };
  return commands[command]();
}
