"""The fields of each job's form, and the messages that the app shows."""

import ast
import re

import pytest
from paths import ROOT

from gleanery import InputError
from gleanery.server import submissions, wording
from gleanery.web.job_forms import FIELDS, FORMS, TEXT

FILLED = {
    "scrape": {"urls": "a.test\nb.test", "per_minute": "7.5", "download": "on", "headless": "no"},
    "ingest": {"region": "town", "definition": "schema: jail", "deadline": "8h"},
    "crawl": {
        "urls": 'a.test/?q="x"\nb.test',
        "languages": "ca, no",
        "endings": "cat",
        "max_pages": "10",
        "delay": "0",
        "contact": "desk@paper.example",
        "refresh": "on",
    },
    "archive": {"urls": "Home: http://a.test/", "title": "A = B", "author": "Ib\nOb", "depth": "1"},
}


@pytest.mark.parametrize("job", FILLED)
def test_a_saved_submission_fills_its_form_as_it_was_typed(job):
    order = submissions.parse(FORMS[job].order(FILLED[job])).model_dump()
    assert FORMS[job].values(order).items() >= FILLED[job].items()


@pytest.mark.parametrize(("job", "more"), [("crawl", "scout_steps: 3"), ("archive", "headless=false")])
def test_a_text_that_says_more_than_the_fields_stays_a_text(job, more):
    form = FORMS[job]
    as_text = form.switch(FILLED[job], TEXT)
    as_text[form.key] = f"{more}\n{as_text[form.key]}"
    with pytest.raises(InputError, match="stays as text"):
        form.switch(as_text, FIELDS)
    assert form.values(form.order(as_text))[form.key] == as_text[form.key].strip()


@pytest.mark.parametrize("job", ["scrape", "crawl", "archive"])
def test_a_box_of_spaces_is_named_as_empty(job):
    with pytest.raises(InputError, match=r"The list of \w+ is empty"):
        FORMS[job].order(FILLED[job] | {"urls": " \n "})


def test_advice_for_the_command_line_is_left_out():
    assert wording.without_commands("2 URLs failed. See why: gleanery status out") == "2 URLs failed."
    assert wording.without_commands("Fetch it again with --new-run.") == "Fetch it again."


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "entry.fee matched nothing (regions/town.yaml, line 9)",
            "the column fee matched nothing (line 9 of its definition)",
        ),
        ("http://entry.example is down", "http://entry.example is down"),
        ("{column: Name} may be holder", "“Name” may be holder"),
        ("rows has 0 matches, down from 7", "the first page's list has 0 rows, down from 7"),
    ],
)
def test_a_page_has_words_for_the_notation_of_definitions(message, shown):
    assert wording.in_plain_words(message) == shown


def test_each_advice_that_is_replaced_is_still_given_somewhere():
    files = [file for area in ("jobs", "fetch") for file in (ROOT / "src/gleanery" / area).rglob("*.py")]
    nodes = [node for file in files for node in ast.walk(ast.parse(file.read_text()))]
    texts = {node.value for node in nodes if isinstance(getattr(node, "value", None), str)}
    assert [advice for advice in wording._ADVICE if not any(re.search(advice, text) for text in texts)] == []
