"""Changing a region by pointing at its pages."""

import pytest
from fakeweb import reply
from ingesting import URL, Jail, night, region, table, write

from gleanery import InputError
from gleanery.jobs.editing import Edit
from gleanery.jobs.ingest.learning.editor import RegionEditor
from gleanery.jobs.ingest.learning.simple_region import compile_text
from gleanery.jobs.scrape.learning.kept_sampler import KeptSampler
from gleanery.jobs.submission import ServerConfig

PERMITS = [[1, "P-9", "Una", "3/4/2025"], [2, "P-10", "Ib", "3/5/2025"], [3, "P-11", "Ib", "3/6/2025"]]


class Draft:
    def __init__(self, folder, schema=None):
        sampler = KeptSampler(folder / "samples", ServerConfig(folder, ""), per_minute=600_000)
        self._editor = RegionEditor(URL, sampler, schema, 600_000)
        self.text, _ = self._editor.propose()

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


def test_a_file_of_rows_needs_no_click(web, tmp_path):
    web[URL] = reply("Licence,Holder\r\nL1,Una\r\nL2,Ib\r\n", kind="text/csv")
    draft = Draft(tmp_path)
    assert (draft.preview.rows, draft.keys()) == ([["L1", "Una"], ["L2", "Ib"]], ["Licence"])
    with pytest.raises(InputError, match="a file of data"):
        draft("add", words="Una")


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
