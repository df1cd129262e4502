"""BibJSON in quickscrape's layout, from the names that journal definitions give their elements."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from dateutil import parser

from gleanery.jobs.scrape.main_text import MAIN_TEXT, TEXT
from gleanery.jobs.scrape.reservations import RESERVED
from gleanery.jobs.scrape.results import Result
from gleanery.model.request import Json
from gleanery.model.version import VERSION

_LINKS = ("fulltext_html", "fulltext_pdf", "fulltext_xml", "supplementary_file")
_SECTIONS = (
    *("abstract", "description", "introduction", "methods", "results", "discussion", "conclusion"),
    *("case_report", "acknowledgement", "author_contrib", "competing_interest"),
)
_ALSO_NAMED = {
    "author_name": ("authors", "author", "creators"),
    "date_published": ("date",),
    "journal_name": ("journal",),
    "journal_issn": ("issn",),
}


def bibjson(result: Result) -> Json:
    """Return the BibJSON record of a result whose page was scraped."""

    def all_texts(name: str) -> list[str]:
        candidates = (list(_texts(result.values.get(key))) for key in (name, *_ALSO_NAMED.get(name, ())))
        return next(filter(None, candidates), [])

    def first(name: str) -> str:
        return next(iter(all_texts(name)), "")

    def people(role: str) -> list[Json]:
        columns = {
            part: all_texts(f"{role}_{part}") for part in ("name", "givenName", "familyName", "institution")
        }
        count = len(columns["name"] or columns["familyName"])
        # A list of another length cannot be matched to people without guessing.
        return [
            {part: texts[n] for part, texts in columns.items() if len(texts) == count} for n in range(count)
        ]

    dates = {name: _date(first(f"date_{name}")) for name in ("published", "submitted", "accepted")}
    if is_main_text := result.scraper == MAIN_TEXT:
        dates["published"] = first("published")
    year = re.search(r"\b\d{4}\b", dates["published"])
    sections = {
        name: {"text": first(f"{name}_text") or first(name), "html": first(f"{name}_html")}
        for name in _SECTIONS
    }
    lists = {
        name: [{"html": html} for html in all_texts(f"{name}_html")]
        for name in ("references", "tables", "figures")
    }
    record = {
        "title": first("title"),
        **{role: people(role) for role in ("author", "editor", "reviewer")},
        "year": year and year[0],
        "date": dates,
        "journal": {"name": first("journal_name"), "issn": first("journal_issn")}
        | {name: first(name) for name in ("volume", "issue", "firstpage", "lastpage", "pages")},
        "publisher": {"name": first("publisher")},
        "identifier": [{"type": name, "id": first(name)} for name in ("doi", "pmid") if first(name)],
        "link": [{"type": name, "url": url} for name in _LINKS for url in all_texts(name)],
        "sections": sections | lists,
        "license": [{"raw": text} for text in all_texts("license")],
        "copyright": all_texts("copyright"),
        "log": [{"date": result.captures[0]["date"], "event": f"scraped by gleanery v{VERSION}"}],
    }
    if is_main_text:
        record["link"] = [{"type": "source", "url": result.final_url}]
        record |= {name: first(name) for name in ("language", TEXT)}
        record |= {name: result.values[name] for name in ("languages", RESERVED)}
    # quickscrape always writes these five, so programs that read its files may not expect them absent.
    required: Json = {"link": [], "journal": {}, "sections": {}, "date": {}, "identifier": []}
    return required | _without_empties(record)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, list):
        for part in value:
            yield from _texts(part)
    elif isinstance(value, str) and value.strip():
        yield value.strip()


def _without_empties(record: Json) -> Json:
    pruned = {
        key: _without_empties(value) if isinstance(value, dict) else value for key, value in record.items()
    }
    return {key: value for key, value in pruned.items() if value}


def _date(text: str) -> str:
    """Return a date in ISO 8601, as precisely as it was given. An ambiguous date stays as it is."""
    if len(text) > 100:  # So long a text is no date, and the parser would be slow to say so.
        return text
    try:
        # Whatever two readings with different defaults and orders agree on is really in the text.
        first = parser.parse(text, default=datetime(1004, 1, 1), ignoretz=True)  # noqa: DTZ001
        second = parser.parse(text, default=datetime(1008, 3, 2), ignoretz=True)  # noqa: DTZ001
        swapped = parser.parse(text, default=first, ignoretz=True, dayfirst=not re.match(r"\d{4}", text))
    except (ValueError, OverflowError):
        return text
    if first.year != second.year or first != swapped or str(first.year) not in text:
        return text
    return first.date().isoformat()[
        : 4 if first.month != second.month else 7 if first.day != second.day else 10
    ]
