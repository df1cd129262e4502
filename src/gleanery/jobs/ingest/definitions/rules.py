"""Rules, which move and tidy a record's texts before they are converted."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from gleanery.inputs.suggestions import suggest
from gleanery.inputs.yamltree import Yaml
from gleanery.jobs.ingest.definitions.schema import EntityType, Path
from gleanery.jobs.ingest.definitions.value_parser import ValueParser
from gleanery.jobs.ingest.definitions.values import Value

UP, NEW = "..", "+"


@dataclass(frozen=True, slots=True)
class Rule:
    entity: str
    when: Value | None
    changes: Mapping[Path, Value | None]  # None clears


@functools.lru_cache(maxsize=256)
def compile_rules(
    layers: tuple[Yaml, ...], root: EntityType, types: tuple[str, ...]
) -> tuple[list[Rule], ValueParser]:
    grammar, entities = ValueParser(types), {own.name: own for own in root.walk()}
    rules = [_rule(node, entities, grammar) for layer in layers for node in layer.items()]
    known = [name for own in entities.values() for name in (own.name, *own.fields)]
    for name, node in grammar.steps.items():
        if name not in known:
            raise node.error(
                f"names {name!r}, which is not a field. {suggest(name, known)} "
                "For fixed text, write {value: ...}."
            )
    return rules, grammar


def _rule(node: Yaml, entities: Mapping[str, EntityType], grammar: ValueParser) -> Rule:
    keys = node.fields(["in", "when", "set"], "a key of a rule")
    if "in" not in keys or "set" not in keys:
        raise node.error("must each have 'in' and 'set', like {in: charge, set: {level: degree}}.")
    own = entities[keys["in"].word(entities, "an entity")]
    changes = {
        _path(given, own): None if given.value is None else grammar.value(given)
        for given in keys["set"].mapping().values()
    }
    return Rule(own.name, grammar.optional(keys, "when"), changes)


def _path(node: Yaml, own: EntityType) -> Path:
    *steps, name = node.key.strip().lower().split("/")
    for step in steps:
        found = own.parent if step == UP else own.children.get(step.removeprefix(NEW))
        if found is None:
            ways = [*own.children, *[UP] * bool(own.parent)]
            raise node.error(f"goes from {own.name} to {step!r}, which is not there. {suggest(step, ways)}")
        own = found
    if name not in own.fields:
        raise node.error(f"is not a field of {own.name}. {suggest(name, own.fields)}")
    return (*steps, name)
