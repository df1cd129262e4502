"""Why a part of a definition found nothing on a page.

A hint quotes the page, so it may hold personal data. Show it to the user, and never store it.
"""

import contextlib
import difflib
import re
from collections.abc import Iterator
from dataclasses import replace

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.values import Repeat, Value
from gleanery.model.errors import ContentError, DefinitionError
from gleanery.page.labels import label_lookup
from gleanery.page.selectors.xpath import compile_query
from gleanery.page.tables.table_lookup import normalize_label
from gleanery.page.tree import line_of

QUOTED_TEXTS = 3
QUOTED_LENGTH = 120

# Past any opening calls, up to an operator or a comma that is not in a predicate.
_FIRST_PATH = re.compile(r"\s*(?:[\w-]*\(\s*)*((?:\[[^\]]*\]|[^\s=<>!,()\[])+)")


def hint(value: Value, context: Context) -> str:
    """Return the step at which a value comes to nothing, with the text that this step saw."""
    if value.when and not value.when.holds(context):
        return f"its 'when' does not hold: {hint(value.when, context)}"
    before = _unshaped(value)
    found = before.find(context)
    if not isinstance(found, list) and not (value.python or any(_shapers(value))):
        return _false_hint(value, context)
    is_blank = not value.attribute and not before.texts(context)
    if found == [] or (value.options and is_blank):
        return _finder_hint(value, context)
    if is_blank:
        return f"the {_finder_name(value)} matches, and its text is blank"
    for after, failure in _shapers(value):
        if not after.find(context):
            return f"{failure} {_quoted(before, context)}"
        before = after
    if value.python:
        return f"{value.python} returns nothing for {_quoted(before, context)}"
    return f"nothing is left of {_quoted(before, context)}"


def repeat_hint(repeat: Repeat, context: Context) -> str:
    """Return why the `each` and `when` of a record or a follow admit nothing here."""
    first = next(repeat.matches(context), None)
    if first is None and repeat.each:
        return f"'each' finds nothing: {hint(repeat.each, context)}"
    if first is not None and repeat.when and (bound := replace(repeat, when=None).admit(first)):
        return f"'when' never holds: {hint(repeat.when, bound)}"
    return ""


def text_before_shaping(value: Value, context: Context) -> str:
    """Return the text that a value's `regex`, `split`, `is` or `python` is given, or "" if it has none."""
    if not (value.regex or value.split or value.reads_as or value.python):
        return ""
    texts = replace(_unshaped(value), attribute=value.attribute).texts(context)
    return " | ".join(dict.fromkeys(text for text, _ in texts))


def _unshaped(value: Value) -> Value:
    return replace(
        value, when=None, attribute="", split="", regex=None, reads_as="", join=None, python="", parse=""
    )


def _shapers(value: Value) -> Iterator[tuple[Value, str]]:
    """Yield the value with one more of its shapers each time, and the words for that shaper's failure."""
    shaped = _unshaped(value)
    if value.attribute:
        shaped = replace(shaped, attribute=value.attribute)
        yield shaped, f"the attribute {value.attribute} is missing or blank on the match, whose text is"
    if value.split:
        shaped = replace(shaped, split=value.split)
        yield shaped, f"splitting at {value.split!r} leaves nothing of"
    if value.regex:
        shaped = replace(shaped, regex=value.regex)
        yield shaped, f"its regex /{value.regex.source}/ captures nothing in"
    if value.reads_as:
        yield replace(shaped, reads_as=value.reads_as), f"'is: {value.reads_as}' does not accept"


def _finder_name(value: Value) -> str:
    return value.finder if value.finder in ("label", "column") else "selector"


def _finder_hint(value: Value, context: Context) -> str:
    if value.options:
        tried = (f"({number}) {hint(option, context)}" for number, option in enumerate(value.options, 1))
        return f"no alternative gives a text: {'; '.join(tried)}"
    if value.finder not in ("label", "column", "rows"):
        return f"nothing matches ({value.where})"
    kind = "heading" if value.finder == "rows" else value.finder
    shown = {
        normalize_label(label): label for label in label_lookup.candidates(context.tree, context.tree.root)
    }
    if (wanted := value.wanted_labels(context)) and not any(label in shown for label in wanted):
        near = difflib.get_close_matches(wanted[0], shown, n=1, cutoff=0.5)
        return f"the page has no such {kind}" + (f'. Did you mean "{shown[near[0]]}"?' if near else "")
    if value.finder == "rows":
        return "the page has this heading, with no row under it"
    return f"the page has this {kind}, and its value is blank or lies outside this record"


def _false_hint(value: Value, context: Context) -> str:
    """Return an XPath test that is false, with the text of the first path in it."""
    if value.query is None:
        return f"it is false ({value.where})"
    test = value.query.source
    if (path := _FIRST_PATH.match(test)) and path[1] != ".":
        with contextlib.suppress(DefinitionError, ContentError):  # what was cut out may be no whole path
            subject = Value(value.where, query=compile_query(path[1]))
            return f"{test} is false where {path[1]} is {_quoted(subject, context)}"
    return f"{test} is false for {_quote(line_of(context.node))}"


def _quoted(value: Value, context: Context) -> str:
    texts = list(dict.fromkeys(text for text, _ in value.texts(context))) or [""]
    shown = ", ".join(map(_quote, texts[:QUOTED_TEXTS]))
    return shown + (f" and {len(texts) - QUOTED_TEXTS:,} more" if len(texts) > QUOTED_TEXTS else "")


def _quote(text: str) -> str:
    return f'"{text}"' if len(text) <= QUOTED_LENGTH else f'"{text[: QUOTED_LENGTH - 1]}…"'
