"""A list field through a whole night: its matches, its rows, its order, and the erasure of its names."""

from fakeweb import reply
from ingesting import URL, everything, night, pick, region, table, workbook, write

SCHEMA = """
entities:
  case:
    fields: {number: id, parties: {type: name, list: true, private: true}, tags: list}
    keys: [number]
"""


def define(record, more=""):
    write("schemas/cases.yaml", SCHEMA)
    region(f"schema: cases\npages:\n  start: {{url: '{URL}', record: {record}}}\n{more}")


def test_matches_and_rows_add_up_and_a_new_order_is_no_change(web, cli):
    define("{each: {rows: Case}, number: {column: Case}, tags: .//i}")
    web[URL] = table(["Case", "Tags"], [1, "<i>civil</i><i>tax, rent</i>"], [1, "<i>appeal</i>"])
    assert pick(night()[1], "tags") == [["civil", "tax", "rent", "appeal"]]
    web[URL] = table(["Case", "Tags"], [1, "<i>appeal</i><i>rent</i><i>tax</i><i>civil</i>"])
    night()
    assert cli.export("output", "--changes") == []


def test_each_name_of_a_list_is_erased_also_from_a_spreadsheet(web, cli):
    page = "  index: {url: 'http://jail.test/index.xlsx'}"
    write("schemas/cases.yaml", SCHEMA)
    record = "{each: {rows: Case}, number: {column: Case}, parties: {column: Parties}}"
    region(f"schema: cases\npages:\n  start: {{url: '{URL}', record: {record}, follow: index}}\n{page}")
    web[URL] = table(["Case", "Parties"], [1, "Quaxley, Ibrin; Lum, Ob"], [2, "Zed, Tu"])
    web[f"{URL}index.xlsx"] = reply(workbook(["Name", "Town"], ["Ibrin Quaxley", "Alder"]))
    night()
    assert b"xl/workbook.xml" in everything()
    cli("erase", "output", "number=1")
    assert b"xl/workbook.xml" not in everything()


def test_a_value_that_holds_a_secret_is_left_empty_with_a_warning(web, monkeypatch):
    monkeypatch.setenv("KEY", "hunter2-hunter2")
    write("schemas/cases.yaml", SCHEMA)
    record = "{number: //b, tags: //i}"
    region(f"schema: cases\npages:\n  start: {{url: \"{URL}?k={{env('KEY')}}\", record: {record}}}")
    web.other = lambda hit: "<b>1</b><i>hunter2-hunter2</i>"
    found, records = night()
    assert pick(records, "tags") == [None]
    assert "holds the secret KEY" in found.warnings[0]
