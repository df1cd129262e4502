"""The learning of a region from examples of its fields, taken from a list's rows or from single pages."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from gleanery.inputs.suggestions import suggest
from gleanery.jobs.ingest.definitions.context import Context
from gleanery.jobs.ingest.definitions.schema import EntityType
from gleanery.jobs.ingest.learning import field_words, finders, list_pages
from gleanery.jobs.ingest.learning.draft_region import DraftRegion
from gleanery.jobs.ingest.learning.field_words import Target
from gleanery.jobs.ingest.learning.finders import Case, Spec
from gleanery.jobs.ingest.learning.region_text import Block, inline, literal
from gleanery.model.errors import GleaneryError, InputError
from gleanery.page.learning.value_places import key_of
from gleanery.page.tree import is_data, line_of

FileRow = tuple[int, str, Mapping[str, list[str]]]  # its number, its URL, and the values in each column


class Shown(NamedTuple):
    """The values that a row of the file expects in a place."""

    number: int
    place: Context
    values: dict[Target, list[str]]


def learn(path: Path, rows: Sequence[FileRow], draft: DraftRegion) -> None:
    """Add the pages that give a file's values. A row with only a URL names the list of the others."""
    targets = _targets(path, list(rows[0][2]), draft.root)
    pages = draft.read(url for _, url, _ in rows)
    by_url: dict[str, list[Shown]] = defaultdict(list)
    for number, url, cells in rows:
        if url not in pages:
            draft.fall_short(f"{path}, row {number}: {url}: {draft.sampler.failures[url]}.")
        elif values := {targets[name]: texts for name, texts in cells.items() if texts}:
            _add_example(by_url[url], Shown(number, pages[url], values))
    shown, record = [one for some in by_url.values() for one in some], Block()
    if each := _list_of_records(shown) if shown else None:
        url = next(iter(by_url))
        start = draft.pages["start"] = Block(url=literal(url))
        list_pages.add_paging(draft, start, pages[url], each)
        record["each"], start["record"] = each, record
        shown = [_in_its_row(one, each) for one in shown]
    elif shown:
        _add_way_to_pages(draft, list(by_url), {u: p for u, p in pages.items() if u not in by_url}, record)
    for entity in dict.fromkeys(field_words.list_of(target.entity) for target in targets.values()):
        own = [target for target in targets.values() if field_words.list_of(target.entity) is entity]
        _learn_fields(path, draft, record, own, _within_list(draft, record, entity, own, shown))
    if not any(map(draft.has, targets.values())):
        raise GleaneryError("\n".join([*draft.warnings, "nothing could be learned."]))
    if len(shown) == 1:
        draft.warnings.append("one example may not show what varies. Add two more for a safer region.")


def _targets(path: Path, names: Sequence[str], root: EntityType) -> dict[str, Target]:
    known = {target.label: target for target in field_words.targets(root)}
    found: dict[str, Target] = {}
    for name in names:
        label = ".".join(name.lower().replace(" ", "_").replace("/", ".").split(".")[-2:])
        label = label.removeprefix(f"{root.name}.")
        alike = [one for one in known.values() if label == one.label] or [
            one for one in known.values() if label == one.field
        ]
        if len(alike) != 1:
            fix = suggest(label, [one.label for one in alike] or known)
            raise InputError(f'{path}: the column "{name}" names no one field of the schema. {fix}')
        if alike[0] in found.values():
            raise InputError(f"{path}: two columns name {alike[0].label}. Remove one of them.")
        found[name] = alike[0]
    return found


def _own_values(shown: Shown) -> dict[Target, list[str]]:
    """Return the values that a record has only once, unlike those of its lists of children."""
    return {key: texts for key, texts in shown.values.items() if not field_words.list_of(key.entity).parent}


def _add_example(earlier: list[Shown], new: Shown) -> None:
    """Add a row of the file to those of its page. One that only gives another child extends the row above."""
    own = _own_values(new)
    if earlier and all(earlier[-1].values.get(target) == texts for target, texts in own.items()):
        for target in new.values.keys() - own.keys():
            earlier[-1].values[target] = earlier[-1].values.get(target, []) + new.values[target]
    else:
        earlier.append(new)


def _list_of_records(shown: Sequence[Shown]) -> Spec | None:
    """Return the `each` of the list whose rows the examples are, or None if they are whole pages."""
    cases = [
        Case(one.place, [text for texts in _own_values(one).values() for text in texts]) for one in shown
    ]
    cases = [case for case in cases if case.wanted]
    if len({id(one.place) for one in shown}) < len(shown):
        return _each(cases, finders.rows_by_xpath(cases))
    each = _each(cases, [])
    return each if each and len(finders.rows(each, shown[0].place)) > 1 else None


def _each(cases: Sequence[Case], others: Sequence[Spec]) -> Spec | None:
    """Return the `each` whose rows best hold the cases' texts, if they hold most of them."""

    def held(spec: Spec) -> float:
        return sum(
            max((_share(row, wanted) for row in finders.rows(spec, at)), default=0) for at, wanted in cases
        )

    tables = finders.distinct(table[0] for case in cases for table in finders.tables(case.context))
    best = max([*tables, *others], key=held, default=None)
    return best if best and held(best) > 0.6 * len(cases) else None


def _share(row: Context, wanted: Sequence[str]) -> float:
    text = key_of(line_of(row.node)).casefold()
    return sum(key_of(one).casefold() in text for one in wanted) / len(wanted)


def _in_its_row(shown: Shown, each: Spec) -> Shown:
    wanted = [text for texts in shown.values.values() for text in texts]
    rows = finders.rows(each, shown.place)
    row = max(rows, key=lambda row: (_share(row, wanted), -len(line_of(row.node))), default=shown.place)
    # A list may have a row for each child of a record, and this row shows only one of them.
    kept = {target: [t for t in texts if _share(row, [t])] or texts for target, texts in shown.values.items()}
    return Shown(shown.number, row, kept)


def _add_way_to_pages(
    draft: DraftRegion, links: list[str], lists: Mapping[str, Context], record: Block
) -> None:
    """Add the pages that lead to the examples' pages: from a list if there is one, or else by their URLs."""
    name = draft.root.name
    for url, page in lists.items():
        if (each := list_pages.main_list(page)) and (
            click := list_pages.details(draft, finders.rows(each, page))[0]
        ):
            start = draft.pages["start"] = Block(url=literal(url))
            list_pages.add_paging(draft, start, page, each)
            start["follow"] = Block({name: {"each": each, "click": click}})
            draft.pages[name] = Block(record=record)
            return
        draft.fall_short(f"{url} has no examples, and no list that links to a page for each record.")
    way = Block(each={"value": [literal(link) for link in links]}, click=".")
    draft.pages.update(
        {"start": Block(url=literal(links[0]), follow=Block({name: way})), name: Block(record=record)}
    )
    draft.warnings.append(
        "the region reads only the examples' own pages. "
        "To read all, add a row to the file with nothing but the URL of the list that links to them."
    )


def _within_list(
    draft: DraftRegion, record: Block, entity: EntityType, targets: Sequence[Target], shown: list[Shown]
) -> list[Shown]:
    """Give a child its `each`, and return an example for each of its rows. If it has none, return `shown`."""
    if entity is draft.root:
        return shown
    items = []
    for one in shown:
        columns = {target: one.values[target] for target in targets if target in one.values}
        size = max(map(len, columns.values()), default=0)
        full = {target: texts for target, texts in columns.items() if len(texts) == size}
        items += [one._replace(values={t: [texts[at]] for t, texts in full.items()}) for at in range(size)]
    cases = [Case(one.place, [texts[0] for texts in one.values.values()]) for one in items]
    # An XPath has no heading to vouch for it, so it must find the examples' children and nothing else.
    paths = finders.rows_by_xpath(cases) if len(items) > len(shown) else []
    exact = [path for path in paths if sum(len(finders.rows(path, one.place)) for one in shown) == len(items)]
    each = _each(cases, exact) if items else None
    if each is None:
        return shown
    draft.block_of(record, entity)["each"] = each
    return [_in_its_row(one, each) for one in items]


def _learn_fields(
    path: Path, draft: DraftRegion, record: Block, targets: Sequence[Target], shown: Sequence[Shown]
) -> None:
    for target in targets if shown else ():
        cases = [Case(one.place, one.values.get(target, [])) for one in shown]
        if not (known := [one for one in shown if target in one.values]):
            draft.warnings.append(f"{path}: column {target.label} has no example, so it is left out.")
            continue
        key = finders.comparer(shown[0].place, target.kind)
        choice = finders.choose(cases, target.field, key)
        for one in known:
            given = finders.texts(choice.spec, one.place) if choice else []
            if {*map(key, given)} != {*map(key, one.values[target])}:
                problem = _problem(one.place, one.values[target], given)
                draft.fall_short(f"{path}, row {one.number}, column {target.label}: {problem}")
        if choice is None:
            continue
        options = [choice.spec, *choice.rivals]
        top = field_words.list_of(target.entity)
        by_words = [
            spec for spec in options if field_words.named(finders.words_of(spec), top) == ([target], True)
        ]
        options = by_words if len(by_words) == 1 else options
        if len(options) == 1 and 2 * choice.agreed > len(known):
            texts = [text for one in shown for text in finders.texts(options[0], one.place)]
            is_repeated = any(len(one.values[target]) > 1 for one in known)
            if is_repeated and top.parent and len(targets) == 1:  # Each text is a child of its own.
                draft.block_of(record, top)["each"], options = options[0], ["."]
            draft.fill(record, target, options[0], texts)
        else:
            names = " or ".join(map(inline, options[:3]))
            record[f"# {target.label} may be {names}, but the examples leave a doubt."] = None
            draft.fall_short(
                f"{target.label} may be {names}. It is left as a comment. Add examples that differ."
            )


def _problem(place: Context, wanted: Sequence[str], given: Sequence[str]) -> str:
    example = finders.example(place, wanted)
    for text in () if is_data(place.node) else wanted:
        if not example.places(text):
            nearest = example.index.nearest(text, example.scope)
            advice = f'The nearest text is "{nearest[:80]}".' if nearest else "No text there is like it."
            return f'"{text[:80]}" is not {"on the page" if example.row is None else "in its row"}. {advice}'
    ours, theirs = ("; ".join(texts)[:80] for texts in (given, wanted))
    return f'no value fits every example. The best gives "{ours}", not "{theirs}".'
