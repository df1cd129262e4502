"""The selectors for what a user has pointed at, by a click on a page or by some of its words."""

from collections.abc import Iterable, Sequence

from gleanery.model.errors import InputError
from gleanery.page.document import Element, Page
from gleanery.page.learning import lists, naming, next_page
from gleanery.page.learning.columns import Column, column_of, matches, text_in
from gleanery.page.learning.labelled_values import Labelled, labelled_values
from gleanery.page.selectors import selector_suggestions
from gleanery.page.tree import Match, line_of

_NAMES = {"href": "link", "src": "image"}  # of the columns that read these attributes


def element_at(page: Page, place: int | None, words: str) -> Element:
    """Return the element with the index `place`, or else the one that shows `words`. Raise InputError."""
    element = selector_suggestions.pick(page, place, words) if place is not None or words.strip() else None
    if element is None:
        raise InputError("the page does not show that. Click a part of it, or type other words from it.")
    return element


def column_at(pages: Sequence[Page], rows: Sequence[Element], element: Element, *, as_link: bool) -> Column:
    """Return the column that reads an element of the first page: its text, its picture or its link.

    The selector is one within a row if the element is in one of `rows`. The other pages are like the first.
    """
    if as_link:
        element, attribute = _link_at(element), "href"
    else:
        attribute = "src" if element.tag == "img" else ""
    if not attribute and not line_of(element):
        raise InputError("that part of the page has no text. Click some words, or a picture.")
    column = column_of(pages[0], rows, element, attribute) or _value_of(pages, element, attribute, bool(rows))
    if not attribute and not any(column.values):
        raise InputError("that holds several values. Click the words of just one.")
    column.name = _NAMES.get(attribute) or column.name
    return column


def list_at(page: Page, element: Element) -> lists.Listing:
    """Return the list in one of whose rows an element stands. Raise InputError if there is none."""
    if listing := lists.find_list(page, element):
        return listing
    raise InputError("that is in no list of like rows. Click some text within one row of the list.")


def next_page_at(page: Page, element: Element) -> next_page.NextPage:
    """Return the way to the next page by the link that an element is, or is in. Raise InputError."""
    control = element.closest("a, button, input") or element.select_one("a[href]")
    if control is not None and (onward := next_page.through(control, page)):
        return onward
    raise InputError("that does not lead to a next page. Click a link such as Next, or an arrow.")


def places_of(page: Page, found: Iterable[Match]) -> list[int]:
    """Return the index in the page of each element among some matches."""
    wanted = set(found)
    return [index for index, element in enumerate(page.root.iter_elements()) if element in wanted]


def _link_at(element: Element) -> Element:
    link = element.closest("a[href]") or element.select_one("a[href]")
    if link is None:
        raise InputError("that is no link. Click a link, or choose to take the text.")
    return link


def _label_of(page: Page, element: Element) -> Labelled | None:
    """Return the labelled value that an element shows. A label that is clicked stands for its value."""
    for labelled in (one for body in page.root.select("body") for one in labelled_values(body)):
        label, *value = labelled.nodes
        is_shown = element in labelled.nodes or (not value and label.parent == element)
        is_whole_value = any(one in element.ancestors and line_of(one) == line_of(element) for one in value)
        if (is_shown or is_whole_value) and len(matches(labelled.spec, page, page.root)) == 1:
            return labelled
    return None


def _value_of(pages: Sequence[Page], element: Element, attribute: str, is_beside_rows: bool) -> Column:
    """Return the column for an element of a whole page, by its label if it has one."""
    page, body = pages[0], pages[0].root.select_one("body")
    name, spec = "", {}
    if not attribute and not is_beside_rows and (labelled := _label_of(page, element)):
        name, spec = naming.as_name(labelled.label), labelled.spec
    else:
        # In a definition with rows, only an XPath that starts with // is read from outside them.
        suggested = selector_suggestions.suggest(page, element, by_words=False)
        best = suggested[-1] if is_beside_rows else next(one for one in suggested if one.matches == 1)
        spec = {best.kind: f"/{best.text}" if is_beside_rows else best.text}
        if attribute or element.text != line_of(element):
            spec["attribute"] = attribute or "innerText"
    values = [text_in(spec, one, one.root) for one in pages]
    return Column(name or naming.name_for(element, body or element, values), spec, values)
