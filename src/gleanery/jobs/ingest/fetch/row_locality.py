"""What a definition's values can see of a table, judged from their text. In doubt, they see everything."""

import re
from collections.abc import Iterator

from gleanery.jobs.ingest.definitions.pages import RecordSpec
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.values import Value
from gleanery.page.tree import tag_of

_LITERAL = re.compile(r"'[^']*'|\"[^\"]*\"")
# These find the steps of an XPath that may see other rows or count them, and those that may see any field.
_LEAVES_ROW = re.compile(r"/|\.\.|::|\$n\b|\bid\s*\(")
_SEES_ANY_FIELD = re.compile(r"[*@]|::|//|\(\s*\)|(?<![\w.])\.(?![.\d])|\.\.(?!/\w)|(?<![\w.\]])/")


def specs_of(record: RecordSpec) -> Iterator[RecordSpec]:
    """Yield a record's part of a definition, and then those of all its children."""
    yield record
    for child in record.children:
        yield from specs_of(child)


def is_plain(value: Value | None, finder: str) -> bool:
    """Return whether a value is this finder with fixed labels, and nothing more."""
    return (
        value is not None
        and value == Value(value.where, finder, templates=value.templates)
        and not any(template.queries for template in value.templates)
    )


def has_plain_columns(record: RecordSpec) -> bool:
    """Return whether each field of a record and of its children is the text of a column."""
    specs = list(specs_of(record))
    return (
        not any(spec.repeat.let or spec.repeat.when for spec in specs)
        and not any(spec.repeat.each for spec in specs[1:])
        and all(is_plain(value, "column") for spec in specs for value in spec.fields.values())
    )


def stays_in_row(record: RecordSpec) -> bool:
    """Return whether a record and its children are read from their own row alone."""
    specs = list(specs_of(record))
    # The copies of one such child are told by a number that counts through the whole page.
    if any(spec.repeat.each and (spec.type.is_single or spec.repeat.section) for spec in specs[1:]):
        return False
    values = [spec.repeat.each for spec in specs[1:]]
    for spec in specs:
        values += [*spec.fields.values(), *spec.repeat.let.values(), spec.repeat.when]
    parts = [part for value in values for part in _parts(value)]
    return not any(
        part.finder in ("label", "css", "list") or any(map(_LEAVES_ROW.search, _paths(part)))
        for part in parts
    )


def fields_that_rules_test(region: Region) -> set[str]:
    """Return the names of the fields whose texts decide whether any of a region's rules holds."""
    types = list(region.root.walk())
    every = {name for entity in types for name in entity.fields}
    parts = [part for rule in region.rules for part in _parts(rule.when)]
    paths = " ".join(path for part in parts for path in _paths(part))
    words = set(re.findall(r"\w+", paths.casefold()))
    if (
        any(part.finder != "selector" or not (part.query or part.options) for part in parts)
        or _SEES_ANY_FIELD.search(paths)
        or any(tag_of(entity.name) in words for entity in types)  # its text is that of all its fields
    ):
        return every
    return {name for name in every if name in words or tag_of(name) != name}


def _parts(value: Value | None) -> Iterator[Value]:
    if value:
        yield value
        for inner in (*value.options, value.when):
            yield from _parts(inner)


def _paths(value: Value) -> list[str]:
    """Return a value's own XPaths, without the texts that they quote."""
    queries = [value.query, *(query for template in value.templates for query in template.queries)]
    return [_LITERAL.sub("''", query.source) for query in queries if query]
