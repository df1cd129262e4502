"""A project in the test's folder, and a small jail whose roster a test can change between nights."""

import gzip
import io
import textwrap
from html import escape
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

import openpyxl
from fakeweb import reply

import gleanery

SETTINGS = "contact: desk@paper.example\nschema: jail\nlocale: en-US\nrate: 600000\nattempts: 1\n"
URL = "http://jail.test/"

# For a Jail: a list with a total and a next link, and a page for each person.
ROSTER = """
vars: {site: null}
pages:
  start:
    url: "{$site}"
    expect: {rows: Name}
    total: {selector: //p, regex: '(\\d+) people'}
    next: //a[. = 'Next']
    follow:
      person: {each: {rows: Name}, click: .//a}
  person:
    record:
      person_id: {label: Number}
      full_name: {label: Name}
      birthdate: {label: Born}
      booking:
        booking_id: {label: Booking}
        total_bond_amount: {label: Bail}
        charge: {each: {rows: Charge}, name: {column: Charge}}
"""

_SYLLABLES = ["Bra", "Clo", "Dwi", "Fle", "Gru", "Kna", "Plo", "Sme", "Twa", "Vri"]


def write(path, text):
    file = Path("project", path)
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(textwrap.dedent(text).lstrip("\n"))


def region(text, name="county"):
    if not Path("project/project.yaml").exists():
        write("project.yaml", SETTINGS)
    write(f"regions/{name}.yaml", text)


def start(page):
    """A region of one page, from that page's keys."""
    keys = textwrap.indent(textwrap.dedent(page).strip(), "    ")
    region(f"pages:\n  start:\n    url: {URL}\n{keys}\n")


def ingest(*regions, **options):
    return gleanery.ingest("project", "output", regions, **options)


def night(state="complete", **options):
    """The only region's night, and all its records in the order of their ids at the site."""
    report = ingest(**options)
    (only,) = report.nights
    assert only.state == state, only
    return only, sorted(
        report.records(), key=lambda one: (one.get("person_id") or "", one.get("full_name") or "")
    )


def people():
    """The records after a complete night, which may warn only of fields that the site left blank."""
    found, records = night()
    assert [warning for warning in found.warnings if "on any page" not in warning] == []
    return records


def charges(person):
    return [charge for booking in person["booking"] for charge in booking["charge"]]


def pick(entities, *fields):
    return [tuple(one[field] for field in fields) if fields[1:] else one[fields[0]] for one in entities]


def table(headings, *rows):
    lines = ["".join(f"<th>{cell}" for cell in headings), *("".join(f"<td>{c}" for c in row) for row in rows)]
    return f"<table>{''.join(f'<tr>{line}' for line in lines)}</table>"


def sent(hit):
    return dict(parse_qsl(urlsplit(hit.url).query, True) + parse_qsl(hit.body.decode(), True))


def name_of(number):
    tens, ones = _SYLLABLES[number // 10 % 10], _SYLLABLES[number % 10]
    return f"{tens}{ones.lower()}ton, {ones}na"


class Jail:
    def __init__(self, web, size=12, *, name="county", host="jail.test", more=""):
        self.people, self.broken, self.heading, self.page_size = {}, {}, "Charge", 5
        self.host, self._other, web.other = host, web.other, self
        self.admit(*range(1, size + 1))
        write("vendors/roster.yaml", ROSTER)
        region(f"extends: roster\nvars: {{site: 'http://{host}/'}}\n{more}", name)

    def admit(self, *numbers):
        for n in numbers:
            facts = {"Number": f"{n:03}", "Name": name_of(n), "Born": f"1/{n % 28 + 1}/1980"}
            self.people[n] = facts | {"Booking": f"B{n}", "Bail": f"${n},000", "charges": ["Theft"]}

    def release(self, *numbers):
        for number in numbers:
            del self.people[number]

    def __call__(self, hit):
        if hit.host != self.host:
            return self._other(hit)
        if hit.path in self.broken:
            return self.broken[hit.path]
        if hit.path.startswith("/person/"):
            if (person := self.people.get(int(hit.path.removeprefix("/person/")))) is None:
                return reply("", 404)
            facts = "".join(
                f"<dt>{key}<dd>{escape(text)}" for key, text in person.items() if key != "charges"
            )
            return f"<dl>{facts}</dl>" + table([self.heading], *([name] for name in person["charges"]))
        page, size = int(sent(hit).get("page", 1)), self.page_size
        shown = sorted(self.people.items())[page * size - size : page * size]
        rows = ([f"<a href=/person/{n}>{escape(person['Name'])}</a>"] for n, person in shown)
        onward = f"<a href=/?page={page + 1}>Next</a>" * (page * size < len(self.people))
        return f"<p>{len(self.people)} people</p>{table(['Name'], *rows)}{onward}"


def everything():
    """All the workspace's bytes, with the archive unpacked."""
    files = [path for path in Path("output").rglob("*") if path.is_file()]
    return b"".join(gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files)


def workbook(*rows, merged="", change=None):
    book = openpyxl.Workbook()
    book.active.title = "Permits"
    for row in rows:
        book.active.append(row)
    for cells in merged.split():
        book.active.merge_cells(cells)
    if change:
        change(book)
    book.save(file := io.BytesIO())
    return file.getvalue()
