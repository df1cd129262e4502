"""A made-up manual, built and sized like one from Sphinx or MkDocs.

Its pages have 30 to 110 kB and are 3,000 to 12,000 pixels high. They share 330 kB of scripts, 130 kB of
styles, three fonts and a search index. Every third has a diagram of its own.
"""

import io
import json
import random
from importlib import resources

from pages import words
from PIL import Image, ImageDraw

_FONTS = {"regular": "Vera.ttf", "bold": "VeraBd.ttf", "italic": "VeraIt.ttf"}  # which ReportLab ships
_THEME = """
@font-face { font-family: Text; src: url(regular.ttf) }
@font-face { font-family: Text; src: url(bold.ttf); font-weight: bold }
@font-face { font-family: Text; src: url(italic.ttf); font-style: italic }
body { margin: 0; font: 16px/1.6 Text; color: #222; display: grid; grid-template-columns: 280px 1fr }
header { grid-column: 1 / 3; position: sticky; top: 0; padding: 12px; background: #347; color: white }
nav { position: sticky; top: 50px; height: 90vh; overflow: auto; font-size: 13px }
main { padding: 0 60px }
pre { background: #f4f4f4; border-radius: 4px; padding: 12px }
.k { color: #07a } .s { color: #a31 } .current { font-weight: bold }
.note { border-left: 4px solid #48f; padding: 8px 12px; box-shadow: 0 2px 6px #0003 }
"""
_BEHAVIOUR = """
addEventListener("DOMContentLoaded", async () => {
  for (const listing of document.querySelectorAll("pre")) {
    listing.before(Object.assign(document.createElement("button"), { textContent: "Copy" }));
  }
  const headings = [...document.querySelectorAll("h2")];
  addEventListener("scroll", () => {
    for (const one of headings) one.classList.toggle("current", one.getBoundingClientRect().top < 100);
  });
  const index = await (await fetch("/static/index.json")).json();
  document.querySelector("input").placeholder = `Search ${index.length} sections`;
});
"""


def files(pages: int) -> dict[str, bytes]:
    """By path. All the pages can be reached from /0.html."""
    chance, fonts = random.Random(0), resources.files("reportlab") / "fonts"
    texts = {
        "/static/theme.css": _THEME + _rules(chance, 1300),
        "/static/code.css": _rules(chance, 150),
        "/static/library.js": _functions(chance, 2000),
        **{f"/static/plugin{n}.js": _functions(chance, 100) for n in range(4)},
        "/static/theme.js": _BEHAVIOUR,
        "/static/index.json": json.dumps([words(chance, 60) for _ in range(400)]),
        **{f"/{n}.html": _page(n, pages) for n in range(pages)},
    }
    return {
        **{path: text.encode() for path, text in texts.items()},
        **{f"/static/{name}.ttf": (fonts / file).read_bytes() for name, file in _FONTS.items()},
        **{f"/diagram{n}.png": _diagram(n) for n in range(0, pages, 3)},
    }


def _rules(chance: random.Random, count: int) -> str:
    rule = ".part-{} > .item-{}:hover {{ margin: {}px; color: #{:06x}; transition: color .2s }}\n"
    return "".join(rule.format(n, n % 40, n % 9, chance.getrandbits(24)) for n in range(count))


def _functions(chance: random.Random, count: int) -> str:
    function = (
        "parts.f{0} = function (list) {{ "
        "return list.filter((one) => one.size > {1}).map((one) => `${{one.name}} {2}`).join() }};\n"
    )
    body = "".join(function.format(n, chance.randrange(99), words(chance, 4)) for n in range(count))
    return f"(function (parts) {{\n{body}}})(window.parts ??= {{}});"


def _page(number: int, pages: int) -> str:
    chance, layout = random.Random(number), random.Random(0)

    def section(place: int) -> str:
        line = '<span class="k">{}</span>(<span class="s">"{}"</span>, <span class="n">{}</span>)\n'
        listing = "".join(line.format(words(chance, 1), words(chance, 4), n) for n in range(8))
        text = "".join(
            f"<p>{words(chance, 30)} <code>{words(chance, 1)}</code> <em>{words(chance, 3)}</em> "
            f'<a href="/{chance.randrange(pages)}.html">{words(chance, 2)}</a> {words(chance, 25)}.</p>'
            for _ in range(3)
        )
        note = f'<div class="note">{words(chance, 25)}</div>' * (place % 3 == 0)
        return f'<section id="s{place}"><h2>{words(chance, 4)}</h2>{text}<pre>{listing}</pre>{note}</section>'

    entry = '<li class="entry"><a class="reference internal" href="/{}.html"><span>{}</span></a></li>\n'
    menu = "".join(entry.format(n % pages, words(layout, 3)) for n in range(200))
    scripts = ("library", *(f"plugin{n}" for n in range(4)), "theme")
    return "".join(
        [
            f'<!doctype html><html lang="en"><meta charset="utf-8"><title>{words(chance, 4)}</title>',
            *(f'<link rel="stylesheet" href="/static/{name}.css">' for name in ("theme", "code")),
            *(f'<script src="/static/{name}.js"></script>' for name in scripts),
            f"<body><header>Manual <input></header><nav><ul>{menu}</ul></nav>",
            f"<main><h1>{words(chance, 5)}</h1>",
            f'<img src="/diagram{number}.png">' * (number % 3 == 0),
            *map(section, range(chance.randint(4, 18))),
            f'<a href="/{(number + 1) % pages}.html">Next</a></main></body></html>',
        ]
    )


def _diagram(number: int) -> bytes:
    chance, picture, file = random.Random(number), Image.new("RGB", (640, 320), "white"), io.BytesIO()
    for _ in range(12):
        left, top = chance.randrange(540), chance.randrange(280)
        ImageDraw.Draw(picture).ellipse((left, top, left + 100, top + 40), f"#{chance.getrandbits(24):06x}")
    picture.save(file, "PNG")
    return file.getvalue()
