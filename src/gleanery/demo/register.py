"""A made-up town's register of food licences, as it stands on each of three nights."""

from html import escape
from urllib.parse import parse_qsl, urlsplit

NIGHTS = 3  # the second has changes, and on the third one page is down
PAGE_SIZE = 4  # licences on a page of the list

_LABELS = ("Licence", "Business", "Status", "Expires", "Annual fee")
_FIRST_NIGHT = {
    "F-101": ("Quince & Crumb Bakery", "Current", "03/31/2031", "$240.00"),
    "F-102": ("The Copper Kettle", "Current", "06/30/2031", "$310.00"),
    "F-103": ("Millrace Fish Bar", "Current", "01/15/2032", "$310.00"),
    "F-104": ("Hedgerow Preserves", "In review", "N/A", "$95.50"),
    "F-105": ("Night Owl Noodles", "Current", "09/30/2031", "$180.00"),
    "F-106": ("Two Spoons Creamery", "Current", "11/30/2031", "$240.00"),
}
_LATER_NIGHTS = {number: facts for number, facts in _FIRST_NIGHT.items() if number != "F-105"} | {
    "F-103": ("Millrace Fish Bar", "Suspended", "01/15/2032", "$310.00"),
    "F-107": ("Orchard Lane Cider", "Current", "12/31/2032", "$1,150.00"),
}


def page(url: str, night: int) -> str | None:
    """Return the HTML at one of the register's URLs on a night from 1 to 3, or None if there is none."""
    licences = _FIRST_NIGHT if night == 1 else _LATER_NIGHTS
    parts = urlsplit(url)
    if (number := parts.path.removeprefix("/licence/")) in licences:
        pairs = zip(_LABELS, (number, *licences[number]), strict=True)
        facts = "".join(f"<dt>{label}<dd>{escape(text)}" for label, text in pairs)
        inspections = [("May 12, 2025", "Passed")]
        if night > 1 and number == "F-103":
            inspections.append(("Nov 3, 2025", "Failed"))
        rows = "".join(f"<tr><td>{day}<td>{result}" for day, result in inspections)
        return _document(f"<dl>{facts}</dl><h2>Inspections</h2><table><tr><th>Date<th>Result{rows}</table>")
    if parts.path != "/":
        return None
    is_last = dict(parse_qsl(parts.query)).get("page") == "2"
    if is_last and night == NIGHTS:
        return _document("<p>The register is down for maintenance.")
    start = PAGE_SIZE if is_last else 0
    rows = "".join(
        f'<tr><td><a href="/licence/{number}">{number}</a><td>{escape(licences[number][0])}'
        for number in list(licences)[start : start + PAGE_SIZE]
    )
    next_link = "" if is_last else '<p><a href="/?page=2">Next</a>'
    return _document(
        f"<p>{len(licences)} licences<table><tr><th>Licence<th>Business{rows}</table>{next_link}"
    )


def _document(body: str) -> str:
    style = "body{font:16px/1.6 system-ui;max-width:36em;margin:auto;padding:2em}td{padding-right:2em}"
    style += "th{text-align:left}"
    return f"<!doctype html><title>Food licences</title><style>{style}</style><h1>Food licences</h1>{body}"
