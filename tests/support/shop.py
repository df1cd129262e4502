"""A made-up shop with a paged list and a page for each book, which can be redesigned."""

from fakeweb import reply

URL = "http://www.shop.test/books"
TITLES = [
    "Salt Marsh",
    "Winter Bees",
    "A Year of Pears",
    "Moths <i>",
    "Low Tide",
    "Old Roads",
    "Hedges",
    "Rain",
]


class Shop:
    def __init__(self, web=None):
        self.price_class, self.broken = "price", set()
        if web:
            web.other = lambda hit: self.answer(hit.path)

    def answer(self, path):
        if path in self.broken:
            return reply("", 404)
        if path == "/shop.css":
            return reply(
                ".book { border: 1px solid rgb(1, 2, 3); margin: 8px } .tab { display: none }",
                kind="text/css",
            )
        head = "<title>Books</title><link rel=stylesheet href=/shop.css>"
        head += "<nav><a href=/>Home</a> <a href=/about>About</a></nav>"
        return head + (
            self.book(int(path[6:])) if path.startswith("/book/") else self.list(2 if "=2" in path else 1)
        )

    def list(self, page):
        cards = (
            f"<article class=book><h2><a href=/book/{n}>{TITLES[n].replace('<', '&lt;')}</a></h2>"
            f"<p class={self.price_class}>£{9 + n}.50</p>"
            f"<p class=binding>Paperback</p><button>Buy {n}</button></article>"
            for n in range(len(TITLES))[page * 5 - 5 : page * 5]
        )
        onward = "<a class=next href='/books?page=2'>Next</a>" if page == 1 else ""
        return f"<main><h1>Nature</h1>{''.join(cards)}{onward}</main>"

    def book(self, n):
        facts = f"<table><tr><th>Pages<td>{180 + n}<tr><th>Shop<td>Harbour Street</table>"
        isbn = f"<details><summary>More</summary><dl><dt>ISBN<dd>978-{n}</dl></details>"
        hidden = f"<div style='height: 300vh'></div><div class=tab>{isbn}</div>"
        return f"<main><h1>{TITLES[n].replace('<', '&lt;')}</h1>{facts}{hidden}</main>"
