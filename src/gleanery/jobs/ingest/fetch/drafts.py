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

# An observer is called for each field as it is read, with its record, its context, its name and its matches.
Observer = Callable[[RecordSpec, Context, str, list[Piece]], None]

_NUMERIC = ("int", "number", "money")

_Lineage = list[Json]  # a draft, after its ancestors


def read(spec: RecordSpec, context: Context, observe: Observer | None = None) -> Json:
    """Return the draft of one record with its children, which is empty if nothing in it is filled."""
    draft: Json = {}
    for name, value in spec.fields.items():
        evidence = value.evidence(context)
        if observe:
            observe(spec, context, name, [(text, origin.capture) for text, origin in evidence])
        _put(draft, spec.type, name, evidence)
    for child in spec.children:
        for inner in child.repeat.contexts(context):
            if child_draft := read(child, inner, observe):
                if child.repeat.each and child.type.is_single:
                    serials = inner.tree.memo.setdefault(("serials", inner.tree.root), {})
                    child_draft["same"] = serials.setdefault(inner.node, len(serials))
                if child.repeat.each:
                    child_draft["listed"] = True
                draft.setdefault("children", {}).setdefault(child.type.name, []).append(child_draft)
    return draft


def apply_rules(draft: Json, region: Region, page: Context) -> bool:
    """Apply a region's rules to a draft, in place and in order, and return whether any of them held.

    Each rule sees what those before it did.
    """
    has_applied = False
    nodes: dict[str, list[tuple[Element, _Lineage]]] | None = None
    for rule in region.rules:
        if nodes is None:
            nodes = {}
            _add_to_tree(page.tree, page.tree.new_root(page.tree.capture), region.root.name, [draft], nodes)
        contexts = ((page.with_variables({}, node), lineage) for node, lineage in nodes.get(rule.entity, ()))
        chosen = [
            (context, lineage) for context, lineage in contexts if not rule.when or rule.when.holds(context)
        ]
        for context, lineage in chosen:
            _apply(rule, context, lineage, region.root)
            nodes, has_applied = None, True
    _try_patterns(draft, region.root, region.conventions)
    return has_applied


def _try_patterns(draft: Json, entity: EntityType, conventions: Conventions) -> None:
    """Run the enums' regexes now, so that one that never ends does so in a worker, which has a time limit."""
    for name, (whole, _) in draft.get("fields", {}).items():
        field = entity.fields[name]
        if (enum := conventions.enums.get(field.type)) and enum.patterns:
            # The day matters only to lists of dates.
            items = conventions.split(field.type, whole, date.min, field.separators)
            for text in items if field.is_list else [whole]:
                with contextlib.suppress(ValueError):
                    enum.read(text)
    for name, children in draft.get("children", {}).items():
        for child in children:
            _try_patterns(child, entity.children[name], conventions)


def _put(draft: Json, entity: EntityType, name: str, evidence: list[tuple[str, Origin]]) -> None:
    """Store a field's text and its origin. Texts that differ are a list's lines, and otherwise a fault."""
    field = entity.fields[name]
    if len(different := {text for text, _ in evidence}) > 1 and not field.is_list:
        draft.setdefault("faults", []).append(
            f"{entity.name}.{name} matches {len(different)} different texts"
        )
    elif evidence:
        texts = [_unambiguous(field, *piece) for piece in (evidence if field.is_list else evidence[:1])]
        origin = evidence[0][1]
        draft.setdefault("fields", {})[name] = ["\n".join(texts), origin.capture]
        if origin.place:
            draft.setdefault("places", {})[name] = origin.place


def _unambiguous(field: Field, text: str, origin: Origin) -> str:
    """Add a zero to a number such as 1.234 from JSON or a spreadsheet, so that no locale reads thousands."""
    is_ambiguous = text == origin.number and field.type in _NUMERIC and looks_like_thousands(text)
    return f"{text}0" if is_ambiguous else text


def _add_to_tree(
    tree: Tree,
    parent: Element,
    name: str,
    lineage: _Lineage,
    nodes: dict[str, list[tuple[Element, _Lineage]]],
) -> None:
    """Add a draft to the tree, where rules can query it, and list its nodes in `nodes` by their entity."""
    fields, field_places = lineage[-1].get("fields", {}), lineage[-1].get("places", {})
    node = tree.add_child(parent, name, {field: text for field, (text, _) in fields.items()})
    if field_places:  # for a text that a rule works out from the fields
        tree.mark(node, Origin(tree.capture, next(iter(field_places.values()))))
    for element, (field, (_, capture)) in zip(elements(node), fields.items(), strict=True):
        if capture != tree.capture or field_places:
            tree.mark(element, Origin(capture, field_places.get(field, "")))
    nodes.setdefault(name, []).append((node, lineage))
    for entity, children in lineage[-1].get("children", {}).items():
        for child in children:
            _add_to_tree(tree, node, entity, [*lineage, child], nodes)


def _apply(rule: Rule, context: Context, lineage: _Lineage, root: EntityType) -> None:
    added: dict[Path, Json] = {}
    for path, value in rule.changes.items():  # the tree stays as it was, so each reads the old values
        evidence = value.evidence(context) if value else []
        entity = _type_at(root, rule.entity, path[:-1])
        for target in list(_targets(lineage, path[:-1], 0, added if evidence else None)):
            target.get("fields", {}).pop(path[-1], None)
            target.get("places", {}).pop(path[-1], None)
            _put(target, entity, path[-1], evidence)


def _type_at(root: EntityType, start: str, steps: Path) -> EntityType:
    """Return the type of entity that a rule's path leads to."""
    entity = next(other for other in root.walk() if other.name == start)
    for step in steps:
        if step == UP:
            entity = next(other for other in root.walk() if entity.name in other.children)
        else:
            entity = entity.children[step.removeprefix(NEW)]
    return entity


def _targets(lineage: _Lineage, steps: Path, depth: int, added: dict[Path, Json] | None) -> Iterator[Json]:
    """Yield the drafts that a rule's path leads to. With `added`, those that are missing are made."""
    if depth == len(steps):
        yield lineage[-1]
    elif (step := steps[depth]) == UP:
        yield from _targets(lineage[:-1], steps, depth + 1, added)
    else:
        name, here = step.removeprefix(NEW), steps[: depth + 1]
        children = lineage[-1].get("children", {}).get(name, []) if name == step else []
        if not children and added is not None:
            if here not in added:
                added[here] = {}
                lineage[-1].setdefault("children", {}).setdefault(name, []).append(added[here])
            children = [added[here]]
        for child in children:
            yield from _targets([*lineage, child], steps, depth + 1, added)
