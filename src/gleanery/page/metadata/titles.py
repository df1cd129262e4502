"""A page's title, and the heading that shows it."""

import re

from gleanery.page.document import Element, Page
from gleanery.page.metadata.declarations import Declarations
from gleanery.page.metadata.surroundings import is_hidden, shown_text
from gleanery.page.metadata.wording import one_line
from gleanery.page.text.plain_text import letters

MAX_HEADINGS = 20  # of each rank
MAX_HEADING_LENGTH = 250
MIN_LIKENESS = 0.3  # the share of their words by which a heading counts as the declared title

_SEPARATOR = re.compile(r"( (?:[-–—·•»«›/~]|::|--|>>?) | ?[|｜] ?|(?<=[^\x00-\u2e7f])[_-])")
_PART = re.compile(r" [-–—·•»«›/~] | ?[|｜] ?|:+ ")
_WORD = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|\w+")
_PLACEHOLDER = re.compile(r"(?i)untitled(?: document| page)?(?:[ -]?\d+)?|no title|document|\{\{.*\}\}")


def find(page: Page, declared: Declarations) -> tuple[str, Element | None]:
    """Return the title without the site's name, and its heading if the page has one."""
    element = page.root.select_one("title:not(svg title)")
    tab = one_line(element.text) if element else ""
    given = [declared.first("citation_title"), declared.first("og:title", "twitter:title", "dc.title"), tab]
    given += map(declared.headline, declared.works[:1])
    given = [title for title in given if not is_placeholder(title)]
    sites = declared.site_names
    titles = list(dict.fromkeys(_without_site(title, sites) for title in given))
    titles = [title for title in titles if letters(title) not in sites] or titles
    wordings = [_words(title) for title in titles]

    main = _headings(page, "h1")
    own = [(text, heading) for text, heading in main if not _is_logo(text, heading, sites, titles)]
    likeness, text, heading = _most_alike(own, wordings)
    is_banner = heading is not None and _is_banner(text, heading, tab)
    if likeness < MIN_LIKENESS or is_banner:
        parts = [_words(part) for part in (*titles, *_PART.split(tab)) if letters(part) != letters(text)]
        others = [pair for pair in own + _headings(page, "h2, h3") if letters(pair[0]) not in sites]
        other = _most_alike([pair for pair in others if not pair[1].closest("footer, nav")], parts)
        if other[0] >= 0.9 and (not own or is_banner or len(_words(other[1])) > 2):
            return other[1:]
    # A short `title` element that nothing else repeats may be the same on all of a site's pages.
    is_vague = all(letters(title) in sites for title in titles) or (given == [tab] and _is_short(tab))
    if heading and (likeness >= MIN_LIKENESS or is_vague or heading.closest("article") or declared.works):
        return text, heading
    return titles[0] if titles else main[0][0] if main else "", heading


def is_placeholder(title: str) -> bool:
    """Return whether a title is blank, or one that an editor gives to a new document."""
    return not letters(title) or _PLACEHOLDER.fullmatch(title) is not None


def _is_short(title: str) -> bool:
    return len(_words(title)) < 5 and not _PART.search(title)


def _is_banner(text: str, heading: Element, tab: str) -> bool:
    """Return whether a heading is one part of the `title` element, and stands where a site's name would."""
    parts = list(map(letters, _PART.split(tab)))
    if len(parts) < 2 or letters(text) not in (parts[0], parts[-1]) or heading.closest("main, article"):
        return False
    return bool(
        heading.select_one("a") or heading.closest("header, [class*=header], [class*=menu], [id*=header]")
    )


def _headings(page: Page, selector: str) -> list[tuple[str, Element]]:
    headings = page.root.select(selector)[:MAX_HEADINGS]
    texts = [(shown_text(heading).strip("¶§ \u200b🔗").removesuffix(" #"), heading) for heading in headings]
    return [(text, heading) for text, heading in texts if len(text) <= MAX_HEADING_LENGTH and letters(text)]


def _is_logo(text: str, heading: Element, sites: set[str], titles: list[str]) -> bool:
    """Return whether a heading names the site or a dialog, and not the page."""
    key = letters(text)
    if any(key == letters(title) for title in titles):
        return False
    is_last_part = any(letters(title).endswith(key) and _SEPARATOR.search(title) for title in titles)
    return (
        key in sites
        or is_hidden(heading)
        or heading.select_one('a[href="/"], a[rel~=home]') is not None
        or heading.closest('nav, dialog, [role=dialog], a[href="/"], .site-title, .logo, #logo') is not None
        or (is_last_part and heading.closest("body > header, #header") is not None)
    )


def _most_alike(
    headings: list[tuple[str, Element]], titles: list[set[str]]
) -> tuple[float, str, Element | None]:
    """Return the first heading that shares the most of its words with a title, and that share."""
    best: tuple[float, str, Element | None] = (-1, "", None)
    for text, heading in headings:
        words = _words(text)
        shares = (2 * len(words & title) / (len(words) + len(title) or 1) for title in titles)
        if (likeness := max(shares, default=0)) > best[0]:
            best = likeness, text, heading
    return best


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.casefold()))


def _without_site(title: str, sites: set[str]) -> str:
    """Return a declared title without the parts at its ends that name the site or its section."""
    parts = _SEPARATOR.split(title)  # with each separator between its two parts
    if len(parts) > 2 and letters(parts[0]) in sites:
        return "".join(parts[2:]) or title
    for end in range(2, len(parts), 2):
        key = letters(parts[end])
        names_site = key in sites or any(len(site) > 4 and site in key for site in sites)
        is_bar = parts[end - 1].strip() in ("|", "｜", "::", "·", "•")
        if (names_site or is_bar) and len(letters(start := "".join(parts[: end - 1]))) > 2:
            return start
    return title
