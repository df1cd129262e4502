"""Recognise the rows that a site puts among a table's records: pagers, and notes that there are none."""

import re
from collections.abc import Sequence

from gleanery.page.document import Element

_NO_RECORDS = re.compile(
    r"(?i)\W*(?:(?:sorry\W+)?(?:there (?:are|is|were) )?(?:no|0) (?:matching |current |active )?"
    r"(?:records?|results?|data|rows|entries|items|matches|inmates|charges|bookings|licen[cs]es)"
    r"(?: (?:were |was )?(?:found|available|listed|returned|match\w*|to (?:display|show)|on file)\b.*)?"
    r"|nothing (?:found|to (?:display|show))|none found|keine (?:einträge|daten|ergebnisse|treffer)\b.*"
    r"|aucune? (?:résultat|donnée|enregistrement)\b.*"
    r"|no (?:hay|se encontraron) (?:datos|registros|resultados))\W*"
)
_POSITION = re.compile(
    r"(?i)\b(?:page|seite|página|pagina|showing|displaying|records|results|rows|items):? \d+"
    r"(?: ?(?:-|–|to) ?\d+)? ?(?:of|von|de|sur|di|/) ?\d+(?: (?:entries|records|results|rows|items))?"
)
_STEP = re.compile(r"(?i)\b(?:first|prev|previous|next|last|zurück|weiter|précédent|suivant)\b|[<>«»‹›←→]+")
_FILLER = re.compile(r"(?i)\bpages?\b|[\W\d]")
_PAGER_CLASS = re.compile(r"(?i)pager|pagination|paging")


def is_empty_note(texts: Sequence[str]) -> bool:
    """Return whether the filled cells of a row say only that there are no records."""
    return len(texts) == 1 and _NO_RECORDS.fullmatch(texts[0]) is not None


def is_pager(row: Element, texts: Sequence[str], *, is_short: bool) -> bool:
    """Return whether a row, whose filled cells have these texts, only leads to other pages.

    A firm may be called Next, so one such word counts only in a row with fewer cells than the headings.
    """
    text, positions = _POSITION.subn("", " ".join(texts))
    text, steps = _STEP.subn("", text)
    if _FILLER.sub("", text):
        return False
    if positions or steps > 1 or (steps and is_short) or _PAGER_CLASS.search(row.attr("class") or ""):
        return True
    numbers = [int(number) for number in re.findall(r"\d{1,6}", text)]
    counts_up = len(numbers) > 1 and numbers == list(range(numbers[0], numbers[0] + len(numbers)))
    links = [link.text.strip() for link in row.select("a")]
    return (
        counts_up
        and len(texts) == 1
        and bool(links)
        and all(" " not in link for link in links)
        and " " in text
    )
