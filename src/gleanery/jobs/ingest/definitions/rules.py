"""Rules, which move and tidy a record's texts before they are converted."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass

from gleanery.inputs.suggestions import suggest
from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.ingest.definitions.schema import EntityType, Path
from gleanery.jobs.ingest.definitions.value_parser import ValueParser
from gleanery.jobs.ingest.definitions.values import Value

UP, NEW = "..", "+"  # in the path of a `set`: the parent, and the prefix of a new child


@dataclass(frozen=True, slots=True)
class Rule:
    """A rule that sets fields in each entity of one type for which `when` holds."""

    entity: str
    when: Value | None
    changes: Mapping[Path, Value | None]  # None clears the field


@functools.lru_cache(maxsize=256)
def compile_rules(
    layers: tuple[Yaml, ...], root: EntityType, types: tuple[str, ...]
) -> tuple[list[Rule], ValueParser]:
    """Return the rules of all layers in order, and the parser that noted what their values need."""
    parser, entities = ValueParser(types), {entity.name: entity for entity in root.walk()}
    rules = [_rule(node, entities, parser) for layer in layers for node in layer.items()]
    known = [name for entity in entities.values() for name in (entity.name, *entity.fields)]
    for name, node in parser.steps.items():
        if name not in known:
            raise node.error(
                f"names {name!r}, which is not a field. {suggest(name, known)} "
                "For fixed text, write {value: ...}."
            )
    return rules, parser


def _rule(node: Yaml, entities: Mapping[str, EntityType], parser: ValueParser) -> Rule:
    keys = node.fields(["in", "when", "set"], "a key of a rule")
    if "in" not in keys or "set" not in keys:
        raise node.error("must each have 'in' and 'set', like {in: charge, set: {level: degree}}.")
    entity = entities[keys["in"].choice(entities, "an entity")]
    changes = {
        _path(given, entity): None if given.value is None else parser.value(given)
        for given in keys["set"].mapping().values()
    }
    return Rule(entity.name, parser.optional(keys, "when"), changes)


def _path(node: Yaml, entity: EntityType) -> Path:
    *steps, name = node.key.strip().lower().split("/")
    for step in steps:
        target = entity.parent if step == UP else entity.children.get(step.removeprefix(NEW))
        if target is None:
            known = [*entity.children, UP] if entity.parent else list(entity.children)
            raise node.error(
                f"goes from {entity.name} to {step!r}, which is not there. {suggest(step, known)}"
            )
        entity = target
    if name not in entity.fields:
        raise node.error(f"is not a field of {entity.name}. {suggest(name, entity.fields)}")
    return (*steps, name)
