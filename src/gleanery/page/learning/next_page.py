"""The link to a list's next page, and a selector that will find it on the later pages too.

Each link shows some signs. The signs of all links to one URL are added up, since a pager usually leads
there twice: by a number, and by a word or an arrow.
"""

import enum
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from turbohtml import Text

from gleanery.model.request import Json
from gleanery.page.document import Element, Page
from gleanery.page.learning import css_steps as css
from gleanery.page.learning import next_words as words
from gleanery.page.learning.columns import matches
from gleanery.page.learning.xpath_steps import named_step, normalized, quoted

MIN_SCORE = 4
MAX_LABEL = 40  # characters

_CONTROLS = "a[href], link[rel~=next i][href], form button, form input[type=submit], form input[type=image]"
_LABEL_ATTRIBUTES = ("aria-label", "title", "value", "alt")
_NUMBER = re.compile(r"[\s\[(|]*(\d{1,6})[\s\])|,.]*")
_LAST_NUMBER = re.compile(r"(?<!\d)(\d{1,6})\W*$")
_POSTBACK = re.compile(r"(?i)javascript:.*(?:__doPostBack|WebForm_DoPostBack)")


class Sign(enum.Enum):
    """A reason to take a link for the next page's, or not to."""

    REL = enum.auto()  # rel=next
    WORD = enum.auto()  # "Next" or "Older posts"
    WEAK_WORD = enum.auto()  # an arrow, or "More"
    CLASS = enum.auto()
    NUMBER = enum.auto()  # the number after the current page's
    IN_PAGER = enum.auto()
    NUMBERED_URL = enum.auto()  # the URL is this page's, with a higher number
    SAME_PATH = enum.auto()  # only the query differs, or a form is sent
    OTHER_PAGE = enum.auto()  # the URL is unlike this page's, as the next article's is
    OTHER_WORD = enum.auto()  # "Next month"


_WEIGHTS = {
    Sign.REL: 3,
    Sign.WORD: 3,
    Sign.WEAK_WORD: 1.5,
    Sign.CLASS: 2,
    Sign.NUMBER: 4,
    Sign.IN_PAGER: 1,
    Sign.NUMBERED_URL: 2.5,
    Sign.SAME_PATH: 1,
    Sign.OTHER_PAGE: -5,
    Sign.OTHER_WORD: -4,
}


@dataclass(frozen=True, slots=True)
class NextPage:
    """Where the next page is. `url` is empty if a form must be sent. The best selector comes first."""

    url: str
    selectors: list[Json]


def find_next(page: Page) -> NextPage | None:
    """Return the way to the next page of a list, or None if the page shows none."""
    signs: dict[str, set[Sign]] = defaultdict(set)
    links: dict[str, list[Element]] = defaultdict(list)
    for link in page.root.select(_CONTROLS):
        if (target := _target(page, link)) and (found := _signs(link, page)):
            signs[target] |= found | _url_signs(page.url, target)
            links[target].append(link)
    scores = {target: _score(found) for target, found in signs.items()}
    for target in sorted(scores, key=scores.__getitem__, reverse=True):
        if scores[target] < MIN_SCORE:
            break
        fitting = [one for one in _selectors(links[target], page) if targets(one, page) == {target}]
        if fitting:
            return NextPage(target if target.startswith("http") else "", fitting)
    return None


def through(link: Element, page: Page) -> NextPage | None:
    """Return the way to the next page by a link that a user has chosen, or None if it leads nowhere."""
    if not (target := _target(page, link)):
        return None
    named = [{"css": f"{css.tag(link)}{step}"} for step in css.named_steps(link)]
    # A number leads to one page for ever, and not to the next.
    is_worded = link.text.strip() and not _NUMBER.fullmatch(link.text)
    by_text = [{"selector": f"//{link.tag}[normalize-space()={quoted(normalized(link.text))}]"}]
    candidates = (*_selectors([link], page), *named, *(by_text if is_worded else ()))
    fitting = [selector for selector in candidates if targets(selector, page) == {target}]
    return NextPage(target if target.startswith("http") else "", fitting) if fitting else None


def best_selector(onward: NextPage, second: Page | None) -> Json:
    """Return the first selector that also leads on rightly from the second page, if that was fetched."""
    if second is None:
        return onward.selectors[0]
    third = find_next(second)
    wanted = targets(third.selectors[0], second) if third else set()
    holding = (selector for selector in onward.selectors if targets(selector, second) - {""} == wanted)
    return next(holding, onward.selectors[0])


def find_more_button(page: Page) -> Json | None:
    """Return a selector for a button by which a script adds rows or turns the page, or None."""
    for button in page.root.select(
        "button, [role=button], a[href='#'], a[href^='javascript:'], a:not([href])"
    ):
        if words.LOAD_MORE.fullmatch(_line(button)):
            steps = [step for step in css.named_steps(button) if len(page.root.select(step)) == 1]
            selectors = [{"css": step} for step in steps] + list(_by_label(button, words.LOAD_MORE))
            return next(iter(selectors), None)
    return None


def targets(selector: Json, page: Page) -> set[str]:
    """Return where the links that a selector matches lead."""
    return {_target(page, link) for link in matches(selector, page, page.root) if isinstance(link, Element)}


def _score(signs: set[Sign]) -> float:
    counted = signs - {Sign.OTHER_PAGE} if Sign.NUMBER in signs else signs  # A numbered page may be anywhere.
    return sum(_WEIGHTS[sign] for sign in counted)


def _target(page: Page, link: Element) -> str:
    """Return the URL of another page on this site, a name for a control that sends a form, or else ""."""
    if (href := link.attr("href")) is None:
        is_submit = link.tag in ("button", "input") and link.attr("type") != "button"
        return f"form:{link.attr('name')}={link.attr('value')}" if is_submit else ""
    if _POSTBACK.match(href):
        return f"form:{href}"
    url = (page.resolve(href) or "").partition("#")[0]
    is_other = url.startswith("http") and url != page.url.partition("#")[0]
    return url if is_other and _host(url) == _host(page.url) else ""


def _host(url: str) -> str:
    return (urlsplit(url).hostname or "").removeprefix("www.")


def _line(element: Element) -> str:
    return " ".join(element.text.split())


def _labels(link: Element) -> list[str]:
    """Return the short texts that label a link or its picture."""
    holders = [link, *link.select("img, [aria-label], [title]")[:2]]
    attributes = (holder.attr(name) or "" for holder in holders for name in _LABEL_ATTRIBUTES)
    return [label for label in (_line(link), *attributes) if 0 < len(label) <= MAX_LABEL]


def _signs(link: Element, page: Page) -> set[Sign]:
    labels, found = _labels(link), set()
    if link.matches("[rel~=next i]"):
        found.add(Sign.REL)
    if worded := [label for label in labels if words.NEXT.search(label) and len(label.split()) <= 4]:
        found.add(Sign.OTHER_WORD if all(map(words.ELSEWHERE.search, worded)) else Sign.WORD)
    elif any(words.ARROW.fullmatch(label) or words.MORE.search(label) for label in labels):
        if any(words.ELSEWHERE.search(label) and not words.MORE.search(label) for label in labels):
            return set()
        found.add(Sign.WEAK_WORD)
    if found and Sign.REL not in found and _is_an_items_title(link):
        return set()
    if any(_next_classes(link)):
        found.add(Sign.CLASS)
    if _current_before(link, page) is not None:
        found.add(Sign.NUMBER)
    if found and _pager(link) is not None:
        found.add(Sign.IN_PAGER)
    return found


def _is_an_items_title(link: Element) -> bool:
    """Return whether a link is one of a list's titles, as "The Next Generation" may be."""
    if _pager(link) is not None or (len(link.text.split()) < 3 and link.closest("h2, h3, h4, dt") is None):
        return False
    path = "a"
    for row in css.ancestors(link)[:4]:
        peers = (node for node in (*row.previous_siblings, *row.next_siblings) if isinstance(node, Element))
        like = (
            peer for peer in peers if (peer.tag, css.classes(peer)[:1]) == (row.tag, css.classes(row)[:1])
        )
        labels = {_line(other) for peer in like for other in peer.select(f":scope > {path}")[:1]}
        if sum(not (words.ELSEWHERE.search(text) or _NUMBER.fullmatch(text)) for text in labels - {""}) > 2:
            return True
        path = f"{css.tag(row)} > {path}"
    return False


def _url_signs(here: str, target: str) -> set[Sign]:
    if not target.startswith("http"):
        return {Sign.SAME_PATH}
    old, new = urlsplit(here), urlsplit(target)
    before, after = (unquote(f"{url.path.rstrip('/')}?{url.query}") for url in (old, new))
    if re.sub(r"\d+", "", before) == re.sub(r"\d+", "", after):
        pairs = zip(re.findall(r"\d{1,9}", before), re.findall(r"\d{1,9}", after), strict=False)
        changed = [int(later) - int(earlier) for earlier, later in pairs if earlier != later]
        if len(changed) == 1 and changed[0] > 0:
            return {Sign.NUMBERED_URL if words.PAGE_PARAMETER.search(after) else Sign.SAME_PATH}
    elif words.PAGE_PARAMETER.search(after):
        return {Sign.NUMBERED_URL}
    stem = os.path.splitext(old.path)[0].rstrip("/")  # noqa: PTH122
    if old.path == new.path or re.fullmatch(rf"{re.escape(stem)}\D{{1,8}}\d{{1,4}}(/|\.\w+)?", new.path):
        return {Sign.SAME_PATH}
    is_numbered = re.search(r"(?<!\d)\d{1,3}(/|\.\w+)?$", new.path)
    return set() if new.query or is_numbered else {Sign.OTHER_PAGE}


def _pager(link: Element) -> Element | None:
    return next((up for up in css.ancestors(link)[:4] if words.PAGER_CLASS.search(css.names_of(up))), None)


def _next_classes(link: Element) -> Iterator[str]:
    """Yield a selector for each class or id that says "next": the link's, its wrapper's or its icon's."""
    wrappers = [up for up in css.ancestors(link)[:2] if len(up.select("a")) == 1]
    places = [(link, f"{link.tag}{{}}"), *((up, f"{{}} {link.tag}") for up in wrappers)]
    places += [(icon, f"{link.tag}:has({{}})") for icon in link.select("i, span, svg, img")[:3]]
    for element, layout in places:
        named = [f".{name}" for name in css.all_classes(element)] + [f"#{element.attr('id') or ''}"]
        for name in named:
            if css.is_stable(name[1:]) and words.NEXT_CLASS.search(name):
                yield layout.format(name)
    if picture := link.select_one("img[src*=next]"):
        yield f"{link.tag}:has({picture.tag}[src*=next])"


def _current_before(link: Element, page: Page) -> Text | None:
    """Return the text of the current page's number, if the link shows the number after it."""
    if not (number := _NUMBER.fullmatch(link.text)) or int(number[1]) < 2:
        return None
    for node in (link, *css.ancestors(link)[:2]):
        for sibling in node.previous_siblings:
            texts = (
                [sibling]
                if isinstance(sibling, Text)
                else [t for t in sibling.descendants if isinstance(t, Text)]
            )
            if shown := [text for text in texts if re.search(r"\w", text.data)]:
                numbered = [text for text in shown if _LAST_NUMBER.search(text.data)]
                earlier = _LAST_NUMBER.search(numbered[-1].data) if numbered else None
                follows = earlier is not None and int(earlier[1]) + 1 == int(number[1])
                return numbered[-1] if follows and _is_current(numbered[-1], page) else None
    return None


def _is_current(number: Text, page: Page) -> bool:
    holder = number.parent
    if not isinstance(holder, Element) or (link := holder.closest("a[href]")) is None:
        return True
    return not _target(page, link) or any(map(_current_marks, (link, *css.ancestors(link)[:1])))


def _current_marks(element: Element) -> list[str]:
    marks = [f".{c}" for c in css.all_classes(element) if css.is_stable(c) and words.CURRENT_CLASS.search(c)]
    return marks + ["[aria-current]"] * (element.attr("aria-current") not in (None, "false"))


def _selectors(links: list[Element], page: Page) -> Iterator[Json]:
    """Yield selectors for these links. Those that say "next" come before those that rely on a place."""
    shown = [link for link in links if link.tag != "link"]
    unnumbered = [link for link in shown if not _NUMBER.fullmatch(link.text)]
    if any(link.matches("[rel~=next]") for link in shown):
        yield {"css": "a[rel~=next]"}
    for link in unnumbered:
        for selector in _next_classes(link):
            yield from ({"css": f"{above} {selector}".strip()} for above in ("", *css.anchors(link)))
    for link in unnumbered:
        yield from _by_label(link, words.NEXT)
    if len(shown) < len(links):
        yield {"css": "link[rel~=next]"}
    for link in shown:
        if (current := _current_before(link, page)) is not None:
            yield from _after_current(link, current)
    for link in unnumbered:
        yield from _by_label(link, words.ARROW)
        yield from _by_label(link, words.MORE)


def _by_label(link: Element, pattern: re.Pattern[str]) -> Iterator[Json]:
    """Yield selectors for a link by the labels that match a pattern, without any numbers in them."""
    tests = []
    for holder in (link, *link.select("img, [aria-label], [title]")[:2]):
        sources = [(".", holder.text)] * (holder == link)
        for source, text in sources + [(f"@{name}", holder.attr(name) or "") for name in _LABEL_ATTRIBUTES]:
            if part := next((part for part in re.split(r"\d+|\xa0", text) if pattern.search(part)), ""):
                part = " ".join(part.split())
                is_whole = part == " ".join(text.split()) and "\xa0" not in text
                subject = "normalize-space()" if source == "." else f"normalize-space({source})"
                test = f"{subject}={quoted(part)}" if is_whole else f"contains({subject}, {quoted(part)})"
                tests.append(test if holder == link else f".//{holder.tag}[{test}]")
    scopes = [f"//{named_step(up)}" for up in css.ancestors(link)[:4] if "[" in named_step(up)]
    for test in tests:  # A part of a label may occur in any link, so it is looked for near the pager first.
        for scope in (*scopes, "") if "contains(" in test else ("", *scopes):
            yield {"selector": f"{scope}//{link.tag}[{test}]"}


def _after_current(link: Element, number: Text) -> Iterator[Json]:
    """Yield selectors for the link that follows the current page's number, however that is set apart."""
    above = css.ancestors(link)
    path = [node for node in number.ancestors if isinstance(node, Element)]
    pager = next(node for node in path if node in above)
    inside = path[: path.index(pager)]  # from the number's own element up to the pager's child
    step = "a" if above[0] == pager else f"{css.tag(above[above.index(pager) - 1])} a"
    if inside:
        marks = _current_marks(inside[-1])
        marks += [
            f"{css.tag(inside[-1])}:has({mark})" for node in inside[:-1] for mark in _current_marks(node)
        ]
        for scope in (*css.anchors(link, pager.parent), *css.anchors(pager), ""):
            yield from ({"css": f"{scope} {mark} + {step}".strip()} for mark in marks)
    is_number = "translate(., '[]()|,\xa0', '') > 0"
    if not inside:
        current = f"text()[{is_number}]"
    elif marked := [mark[1:] for mark in _current_marks(inside[-1]) if mark[0] == "."]:
        current = f"*[contains(@class, '{marked[0]}')]"
    else:
        current = f"{inside[-1].tag}[not(descendant-or-self::a[@href])][{is_number}]"
    onward = "a[1]" if step == "a" else "*[.//a][1]//a"
    named = [f"//{named_step(up)}" for up in css.ancestors(pager)[:3] if "[" in named_step(up)]
    for scope in ("", *named):
        yield {"selector": f"{scope}//{named_step(pager)}/{current}/following-sibling::{onward}"}
