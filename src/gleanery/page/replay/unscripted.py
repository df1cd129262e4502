"""Doing for a page what its scripts would have done, where no rendering has done it."""

from turbohtml import Element

from gleanery.page.replay.selectors import STATE

_SHOWN = "display:block!important;visibility:visible!important;opacity:1!important"


def load_lazy_image(image: Element) -> None:
    """Give a lazily loaded image its real source, as a script would have done on scrolling."""
    if (image.attr("src") or "data:").startswith("data:"):
        for name in ("src", "srcset"):
            if late := image.attr(f"data-{name}"):
                image.attrs[name] = late


def show_panels(html: Element) -> None:
    """Show the panel of each tab that needs a script. A label does not, nor does a tab with a switch."""
    wanted: dict[str, bool] = {}
    for tab in html.select("[role=tab][aria-controls]"):
        is_readable = tab.matches("[aria-selected=true], label, input, :has(input)")
        panel = tab.attr("aria-controls") or ""
        wanted[panel] = wanted.get(panel, True) and not is_readable
    for panel_element in html.select("[id]") if any(wanted.values()) else ():
        if wanted.get(panel_element.attr("id") or "") and panel_element.text.strip():
            _add_style(panel_element, _SHOWN)


def free_labels(html: Element) -> None:
    """Let a click reach each label that is filled by a link within the page, whose script passed it on.

    The link stays one, since style sheets select it.
    """
    for link in html.select('label[for] > a[href^="#"]:only-child'):
        if link.parent and link.parent.text.strip() == link.text.strip():
            _add_style(link, "pointer-events:none!important")


def mark_undefined(html: Element) -> None:
    """Mark the custom elements of a page that has no script to define them."""
    for element in html.iter_elements():
        if "-" in element.tag and element.namespace.value == "html":
            element.attrs[STATE] = "undefined"


def _add_style(element: Element, declarations: str) -> None:
    element.attrs["style"] = f"{element.attr('style') or ''};{declarations}".lstrip(";")
