"""A made-up bookshop, whose list has several pages and leads to a page for each book."""

from html import escape
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

SITE = "http://bookshop.example/"
LIST = f"{SITE}books"
PAGE_SIZE = 3  # books on a page of the list

_STYLE = """body { font: 16px Georgia, serif; margin: 1.5rem } a { color: #7a3b12 } h2 { font-size: 1.2rem }
.book { background: #faf5ec; margin: .8rem 0; padding: .1rem 1rem } p { width: fit-content }"""


class Book(NamedTuple):
    """One book. The list shows its title, subject and price, and its own page the rest."""

    title: str
    subject: str
    price: str
    pages: int
    published: int


_BOOKS = [
    Book("The Salt Marsh", "Coasts", "£9.50", 180, 2015),
    Book("Winter Bees", "Insects", "£11.00", 211, 2019),
    Book("A Year of Pears", "Orchards", "£13.50", 242, 2021),
    Book("Dry Stone Walls", "Crafts", "£15.00", 96, 2012),
    Book("Moths by Lamplight", "Insects", "£8.25", 158, 2023),
    Book("Laying a Hedge", "Crafts", "£12.00", 134, 2017),
    Book("Cider from Windfalls", "Orchards", "£10.75", 120, 2024),
    Book("Reading the Tide", "Coasts", "£14.00", 264, 2020),
]


def page(url: str) -> str | None:
    """Return the HTML at one of the shop's URLs, or None if there is none."""
    parts = urlsplit(url)
    details = {f"/books/{number}": book for number, book in enumerate(_BOOKS, 1)}
    if book := details.get(parts.path):
        facts = f"<tr><th>Pages<td>{book.pages}<tr><th>Published<td>{book.published}"
        return _document(book.title, f"<table>{facts}</table>")
    number = dict(parse_qsl(parts.query)).get("page", "1")
    if parts.path != "/books" or not number.isdecimal():
        return None
    end = int(number) * PAGE_SIZE
    cards = "".join(_card(path, book) for path, book in list(details.items())[end - PAGE_SIZE : end])
    onward = f'<a class="next" href="/books?page={int(number) + 1}">Next</a>' if end < len(_BOOKS) else ""
    return _document("Books", f"<main>{cards}</main>{onward}") if cards else None


def _card(path: str, book: Book) -> str:
    return (
        f'<article class="book"><h2><a href="{path}">{escape(book.title)}</a></h2>'
        f'<p class="subject">{book.subject}</p><p class="price">{book.price}</p></article>'
    )


def _document(title: str, body: str) -> str:
    head = f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{escape(title)}</title>'
    return f"{head}<style>{_STYLE}</style><h1>{escape(title)}</h1>{body}"
