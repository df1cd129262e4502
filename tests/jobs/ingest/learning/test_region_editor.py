"""Changing a region by pointing at its pages."""

import json

import pytest
from fakeweb import reply
from ingesting import URL, Jail, night, region, table, workbook, write

from gleanery import InputError
from gleanery.jobs.editing import Edit
from gleanery.jobs.ingest.learning.editor import RegionEditor
from gleanery.jobs.ingest.learning.simple_region import compile_text
from gleanery.jobs.scrape.learning.kept_sampler import KeptSampler
from gleanery.jobs.submission import ServerConfig

PERMITS = [[1, "P-9", "Una", "3/4/2025"], [2, "P-10", "Ib", "3/5/2025"], [3, "P-11", "Ib", "3/6/2025"]]


class Draft:
    def __init__(self, folder, schema=None, stored=()):
        sampler = KeptSampler(folder / "samples", ServerConfig(folder, ""), per_minute=600_000)
        self._editor = RegionEditor(URL, sampler, schema, 600_000, stored)
        self.text, self.notes = self._editor.propose()

    def __call__(self, action, **keys):
        self.text = self._editor.apply(self.text, Edit(action=action, **keys))

    @property
    def preview(self):
        return self._editor.preview(self.text)

    @property
    def first_row(self):
        preview = self.preview
        return dict(zip((column.heading for column in preview.columns), preview.rows[0], strict=True))

    def keys(self):
        return [column.heading for column in self.preview.columns if column.is_key]


def test_a_region_without_a_schema_has_the_lists_own_columns(web, tmp_path):
    web[URL] = table(["#", "Permit", "Holder", "First seen"], *PERMITS)
    draft = Draft(tmp_path)
    assert draft.first_row == {"Permit": "P-9", "Holder": "Una", "Entry first seen": "3/4/2025"}
    with pytest.raises(InputError, match="one column at least must tell the records apart"):
        draft("remove", column="permit")
    draft("rename", column="permit", value="Stall no.")
    draft("identify", column="holder")
    draft("protect", column="holder")
    draft("remove", column="entry_first_seen")
    assert draft.keys() == ["Stall no", "Holder"]
    assert compile_text(draft.text).root.fields["holder"].private

    write("project.yaml", "contact: desk@paper.example")
    region(draft.text)
    assert sorted([one["stall_no"], one["holder"]] for one in night()[1]) == sorted(draft.preview.rows)


def test_a_box_that_is_ticked_or_cleared_twice_stays_so(web, tmp_path):
    web[URL] = table(["#", "Permit", "Holder", "First seen"], *PERMITS)
    draft = Draft(tmp_path)
    for checked in (True, True, False, False):
        draft("identify", column="holder", checked=checked)
        draft("protect", column="holder", checked=checked)
        assert draft.keys() == (["Permit", "Holder"] if checked else ["Permit"])
        assert compile_text(draft.text).root.fields["holder"].private == checked


def test_a_file_of_rows_needs_no_click(web, tmp_path):
    web[URL] = reply("Licence,Holder\r\nL1,Una\r\nL2,Ib\r\n", kind="text/csv")
    draft = Draft(tmp_path)
    assert (draft.preview.rows, draft.keys()) == ([["L1", "Una"], ["L2", "Ib"]], ["Licence"])
    assert draft.notes == []
    for words in ("holder", "Ib"):
        draft("remove", column="holder")
        draft("add", words=words)
        assert draft.first_row == {"Licence": "L1", "Holder": "Una"}
    with pytest.raises(InputError, match="columns are: Licence, Holder"):
        draft("add", words="Zebra")


def test_a_workbook_is_read_and_a_sheet_of_notes_is_named_as_left_out(web, tmp_path):
    def add_notes(book):
        notes = book.create_sheet("Notes")
        for row in (["Code", "Meaning"], ["a", "Active"], ["b", "Barred"]):
            notes.append(row)

    rows = [[f"L{n}", "Una"] for n in range(6)]
    web[URL] = reply(
        workbook(["Licence", "Holder"], *rows, change=add_notes), kind="application/vnd.ms-excel"
    )
    draft = Draft(tmp_path)
    assert (draft.preview.rows, draft.keys()) == (rows, ["Licence"])
    assert draft.notes == ["it leaves out 2 rows with other columns, as on another sheet."]


def test_json_gives_every_page_every_key_and_its_lists(web, tmp_path):
    entries = [{"id": f"L{n}", "trades": ["roofs", "pipes"]} for n in range(9)]
    entries[6]["note"] = "Barred"
    for url, part, onward in ((URL, entries[:7], f"{URL}?page=2"), (f"{URL}?page=2", entries[7:], None)):
        web[url] = reply(json.dumps({"next": onward, "results": part}), kind="application/json")
    draft = Draft(tmp_path)
    assert (draft.preview.rows[6], draft.notes) == (["L6", "roofs; pipes", "Barred"], [])
    write("project.yaml", "contact: desk@paper.example")
    region(draft.text)
    assert len(night()[1]) == 9


def test_a_register_that_has_records_keeps_its_keys_and_its_names(web, tmp_path):
    web[URL] = table(["#", "Permit", "Holder", "Issued"], *PERMITS)
    draft = Draft(tmp_path, stored={"permit", "holder"})
    assert [column.may_rename for column in draft.preview.columns] == [False, False, True]
    for action, column in (("rename", "holder"), ("identify", "holder"), ("remove", "permit")):
        with pytest.raises(InputError, match="this register has records"):
            draft(action, column=column, value="Other")
    draft("rename", column="issued", value="Since")
    draft("remove", column="holder")
    assert list(draft.first_row) == ["Permit", "Since"]


def test_a_click_fills_a_field_of_a_schema(web, tmp_path):
    Jail(web, 7)
    draft = Draft(tmp_path, "jail")
    assert (draft.preview.rows, draft.preview.warnings[0]) == ([], "no record can be kept yet")
    assert "booking.booking_id" in [column.name for column in draft.preview.unfilled]
    draft("replace", column="booking.booking_id", words="B1", page=1)
    draft("locale", value="en-GB")
    draft("remove", column="charge.name")
    assert draft.first_row == {"Full name": "Bracloton, Clona", "Birthdate": "1980-02-01", "Booking ID": "B1"}
    draft("no_next")
    assert not draft.preview.follows_next
    draft("next", words="Next")
    for action, keys in (("add", {"words": "B1", "page": 1}), ("protect", {"column": "full_name"})):
        with pytest.raises(InputError, match="a schema has its own"):
            draft(action, **keys)
    region(draft.text)
    assert len(night()[1]) == 7


@pytest.mark.parametrize(("line", "query"), [("proxy: http://proxy.test/", ""), ("", "?key={env('HOME')}")])
def test_a_clients_text_names_no_proxy_and_no_secret(line, query):
    text = f'schema: jail\n{line}\npages: {{start: {{url: "{URL}{query}", record: {{full_name: //h1}}}}}}'
    with pytest.raises(InputError, match="only in a project on the server's disk"):
        compile_text(text)
