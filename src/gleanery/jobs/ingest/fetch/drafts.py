"""Records as a page shows them, before conversion.

A draft is JSON, since it waits in the store until its night ends:

    fields     {name: [text, capture]}
    places     {name: place}, for the fields that were read from a PDF or a spreadsheet
    children   {entity: [draft, ...]}
    faults     why it cannot be trusted
    listed     true if it is one match of an `each`, and so part of a whole list
    same       equal for drafts that were made from one match, such as a bond for three charges
"""

import contextlib
from collections.abc import Callable, Iterator
from datetime import date

from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.conversions import Conventions
from gleanery.jobs.ingest.definitions.pages import RecordSpec
from gleanery.jobs.ingest.definitions.region import Region
from gleanery.jobs.ingest.definitions.rules import NEW, UP, Rule
from gleanery.jobs.ingest.definitions.schema import EntityType, Field, Path
from gleanery.jobs.ingest.definitions.values import Piece
from gleanery.model.request import Json
from gleanery.page.document import Element
from gleanery.page.tree import Origin, Tree, elements, looks_like_thousands

# Sees each field as it is read: where, its name, and what it matched.
Observer = Callable[[RecordSpec, Context, str, list[Piece]], None]

_NUMERIC = ("int", "number", "money")

_Line = list[Json]  # a draft, after its ancestors


def read(spec: RecordSpec, context: Context, observe: Observer | None = None) -> Json:
    """Empty if nothing in it is filled."""
    draft: Json = {}
    for name, value in spec.fields.items():
        found = value.evidence(context)
        if observe:
            observe(spec, context, name, [(text, origin.capture) for text, origin in found])
        _put(draft, spec.type, name, found)
    for child in spec.children:
        for inner in child.repeat.contexts(context):
            if made := read(child, inner, observe):
                if child.repeat.each and child.type.is_single:
                    serials = inner.tree.memo.setdefault(("serials", inner.tree.root), {})
                    made["same"] = serials.setdefault(inner.node, len(serials))
                made |= {"listed": True} if child.repeat.each else {}
                draft.setdefault("children", {}).setdefault(child.type.name, []).append(made)
    return draft


def tidy(draft: Json, region: Region, page: Context) -> None:
    """Apply the rules in order. Each sees what those before it did."""
    places: dict[str, list[tuple[Element, _Line]]] | None = None
    for rule in region.rules:
        if places is None:
            places = {}
            _plant(page.tree, page.tree.new_root(page.tree.capture), region.root.name, [draft], places)
        contexts = ((page.having({}, node), line) for node, line in places.get(rule.entity, ()))
        for context, line in [(c, line) for c, line in contexts if not rule.when or rule.when.holds(c)]:
            _apply(rule, context, line, region.root)
            places = None
    _try_patterns(draft, region.root, region.conventions)


def _try_patterns(draft: Json, own: EntityType, conventions: Conventions) -> None:
    """Run the enums' regexes now, so that one that never ends does so in a worker, which has a time limit."""
    for name, (whole, _) in draft.get("fields", {}).items():
        field = own.fields[name]
        if (enum := conventions.enums.get(field.type)) and enum.patterns:
            # The day matters only to lists of dates.
            items = conventions.split(field.type, whole, date.min, field.separators)
            for text in items if field.is_list else [whole]:
                with contextlib.suppress(ValueError):
                    enum.read(text)
    for name, children in draft.get("children", {}).items():
        for child in children:
            _try_patterns(child, own.children[name], conventions)


def _put(draft: Json, own: EntityType, name: str, found: list[tuple[str, Origin]]) -> None:
    """Store a field's text and its origin. Texts that differ are a list's lines, and otherwise a fault."""
    field = own.fields[name]
    if len(different := {text for text, _ in found}) > 1 and not field.is_list:
        draft.setdefault("faults", []).append(f"{own.name}.{name} matches {len(different)} different texts")
    elif found:
        texts = [_unambiguous(field, *one) for one in (found if field.is_list else found[:1])]
        origin = found[0][1]
        draft.setdefault("fields", {})[name] = ["\n".join(texts), origin.capture]
        if origin.place:
            draft.setdefault("places", {})[name] = origin.place


def _unambiguous(field: Field, text: str, origin: Origin) -> str:
    """Add a zero to a number such as 1.234 from JSON or a spreadsheet, so that no locale reads thousands."""
    is_ambiguous = text == origin.number and field.type in _NUMERIC and looks_like_thousands(text)
    return f"{text}0" if is_ambiguous else text


def _plant(
    tree: Tree, parent: Element, name: str, line: _Line, places: dict[str, list[tuple[Element, _Line]]]
) -> None:
    fields, found_at = line[-1].get("fields", {}), line[-1].get("places", {})
    node = tree.grow(parent, name, {field: text for field, (text, _) in fields.items()})
    if found_at:  # for a text that a rule works out from the fields
        tree.mark(node, Origin(tree.capture, next(iter(found_at.values()))))
    for element, (field, (_, capture)) in zip(elements(node), fields.items(), strict=True):
        if capture != tree.capture or found_at:
            tree.mark(element, Origin(capture, found_at.get(field, "")))
    places.setdefault(name, []).append((node, line))
    for entity, children in line[-1].get("children", {}).items():
        for child in children:
            _plant(tree, node, entity, [*line, child], places)


def _apply(rule: Rule, context: Context, line: _Line, root: EntityType) -> None:
    added: dict[Path, Json] = {}
    for path, value in rule.changes.items():  # the tree stays as it was, so each reads the old values
        found = value.evidence(context) if value else []
        own = _type_at(root, rule.entity, path[:-1])
        for target in list(_targets(line, path[:-1], 0, added if found else None)):
            target.get("fields", {}).pop(path[-1], None)
            target.get("places", {}).pop(path[-1], None)
            _put(target, own, path[-1], found)


def _type_at(root: EntityType, start: str, steps: Path) -> EntityType:
    """Return the type of entity that a rule's path leads to."""
    own = next(one for one in root.walk() if one.name == start)
    for step in steps:
        if step == UP:
            own = next(one for one in root.walk() if own.name in one.children)
        else:
            own = own.children[step.removeprefix(NEW)]
    return own


def _targets(line: _Line, steps: Path, at: int, added: dict[Path, Json] | None) -> Iterator[Json]:
    """The drafts that a path leads to. With `added`, those that are missing are made."""
    if at == len(steps):
        yield line[-1]
    elif (step := steps[at]) == UP:
        yield from _targets(line[:-1], steps, at + 1, added)
    else:
        name, here = step.removeprefix(NEW), steps[: at + 1]
        children = line[-1].get("children", {}).get(name, []) if name == step else []
        if not children and added is not None:
            if here not in added:
                added[here] = {}
                line[-1].setdefault("children", {}).setdefault(name, []).append(added[here])
            children = [added[here]]
        for child in children:
            yield from _targets([*line, child], steps, at + 1, added)
