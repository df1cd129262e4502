"""The commands that validate users' files."""

import re
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument

from gleanery.model.errors import InputError

MAX_PROBLEMS = 20

# A spec is known by a timestamp, a property or a label. Bare URLs are far more often a list than a spec.
_SPEC_LINE = re.compile(r"(?im)^(?: *@|[\w -]+=|(?! *doi:)[^#:\t\n]+: *<?(?:https?://|doi:|10\.\d))")


def check(
    paths: Annotated[
        list[Path],
        Argument(
            metavar="PATH...",
            help="A scrape's definition or a folder of them, a crawl's or an archive's configuration, "
            "an ingest project or one of its files, a spec, or a list of URLs.",
        ),
    ],
) -> None:
    """Validate definitions, configurations, specs and lists, with no request.

    Exits 2 if one is broken, and 1 if only a selector or a line of a list is, which would stop no run.
    """
    from gleanery.inputs.text import read_text
    from gleanery.inputs.urllist import MAX_SIZE

    definitions = []
    is_valid = True
    for path in paths:
        if folder := _project_of(path):
            _check_project(folder, path)
        elif path.suffix.lower() in (".yaml", ".yml"):
            _check_configuration(path)
        elif not path.is_file():
            definitions.append(path)
        elif "langs_of_interest" in (text := read_text(path, MAX_SIZE)):
            _check_configuration(path)
        elif path.suffix.lower() == ".json" or text.lstrip().startswith("{"):
            definitions.append(path)
        elif path.suffix.lower() not in (".csv", ".tsv") and _SPEC_LINE.search(text):
            _check_spec(text, path)
        else:
            is_valid &= _check_list(text, path)
    if definitions:
        is_valid &= _check_definitions(definitions)
    raise typer.Exit(not is_valid)


def schema() -> None:
    """Print the JSON Schema of scraperJSON definitions, for your editor."""
    from gleanery.jobs.scrape.definition import SCHEMA

    print(SCHEMA.read_text(), end="")


def _project_of(path: Path) -> Path | None:
    """Return the folder of the ingest project that a path is or lies in, or None."""
    if path.is_dir() and (path / "regions").is_dir():
        return path
    if path.stem.lower() == "project" and (path.parent / "regions").is_dir():
        return path.parent
    for inner in (path, *path.parents, *path.absolute().parents) if path.exists() else ():
        if inner.name in ("regions", "vendors", "schemas") and (inner.parent / "regions").is_dir():
            return inner.parent
    return None


def _check_project(folder: Path, path: Path) -> None:
    """Check one region if `path` is a region's file, and otherwise the whole project."""
    import os

    from gleanery.cli import terminal
    from gleanery.jobs.ingest import startup
    from gleanery.jobs.ingest.definitions.project import Project
    from gleanery.model.progress import log
    from gleanery.model.units import count

    is_region = path.is_file() and "regions" in path.resolve().relative_to(folder.resolve()).parts
    codes = [path.stem] if is_region else []
    regions = startup.request_for(
        Project.open(folder), codes, os.environ.get("GLEANERY_CONTACT"), None, new_run=False
    ).regions
    startup.warn_of_passwords(regions)
    startup.read_variables(regions)
    if without_terms := [region.code for region in regions if not region.has_terms]:
        more = f" and {len(without_terms) - 3:,} more" if len(without_terms) > 3 else ""
        log.info(
            "no terms of use are recorded for %s%s. Add 'terms', or 'terms: none'.",
            ", ".join(without_terms[:3]),
            more,
        )
    terminal.say(terminal.out, f"A project with {count(len(regions), 'region')}: no problems.")


def _check_list(text: str, path: Path) -> bool:
    """Check a list of URLs, and return whether every line is good."""
    from gleanery.cli import terminal
    from gleanery.inputs.urllist import parse_urls
    from gleanery.model.progress import log
    from gleanery.model.units import count

    seeds = parse_urls(text, path, hosts=True)
    if not seeds.urls:
        raise InputError("\n".join(seeds.problems[:MAX_PROBLEMS]))
    for note in seeds.notes:
        log.info("%s", note)
    for problem in seeds.problems[:MAX_PROBLEMS]:
        log.warning("%s", problem)
    try:
        is_for_any_job = parse_urls(text, path).urls == seeds.urls
    except InputError:
        is_for_any_job = False
    if not is_for_any_job:
        log.info("%s: only a crawl takes a host with no https:// or http:// before it.", path)
    verdict = count(len(seeds.bad), "bad line") if seeds.bad else "no problems"
    terminal.say(terminal.out, f"A list of {count(len(seeds.urls), 'URL')}: {verdict}.")
    return not seeds.bad


def _check_spec(text: str, path: Path) -> None:
    from gleanery.cli import terminal
    from gleanery.jobs.archive.specs.spec import Spec
    from gleanery.model.units import count

    spec = Spec.parse(text, str(path))
    anchor = f", anchored at {spec.timestamp}" if spec.timestamp else ""
    terminal.say(terminal.out, f"A spec with {count(len(spec.resources), 'URL')}{anchor}: no problems.")


def _check_configuration(path: Path) -> None:
    """Check a configuration as an archive's if most of its keys are, and otherwise as a crawl's."""
    from gleanery.cli import terminal
    from gleanery.inputs.options_file import Options
    from gleanery.jobs.archive import config
    from gleanery.jobs.archive.services.extension_points import Resolver

    keys = Options(path).values.keys()
    if "langs_of_interest" in keys or 2 * len(keys & config.KEYS) < len(keys):
        _check_crawl(path)
    else:
        Resolver(config.load(path, {}), None).resolve()
        terminal.say(terminal.out, "An archive's configuration: no problems.")


def _check_crawl(path: Path) -> None:
    from gleanery.cli import terminal
    from gleanery.jobs.crawl.config_loader import load
    from gleanery.model.progress import log
    from gleanery.model.units import count

    _, config, _, warnings = load(path)
    for warning in warnings:
        log.warning("%s", warning)
    tlds = "".join(f" and .{tld}" for tld in config.accepted_tlds)
    languages = ", ".join(config.langs_of_interest)
    seeds = count(len(config.seed_urls), "seed")
    terminal.say(
        terminal.out,
        f"A crawl for {languages} from {seeds}, within the seeds' sites{tlds}, into {config.output_dir}.",
    )


def _check_definitions(paths: list[Path]) -> bool:
    """Check scraperJSON definitions, and return whether every selector is good."""
    from gleanery.cli import terminal
    from gleanery.jobs.scrape import definition
    from gleanery.model.progress import log
    from gleanery.model.units import count

    loaded = definition.load(paths)
    for scraper in loaded:
        for note in scraper.notes:
            log.info("%s", note)
        for fault in scraper.faults:
            log.warning("%s", fault)
    faults = sum(len(scraper.faults) for scraper in loaded)
    elements = count(sum(len(scraper.elements) for scraper in loaded), "element")
    verdict = count(faults, "bad selector") if faults else "no problems"
    terminal.say(terminal.out, f"{count(len(loaded), 'definition')} with {elements}: {verdict}.")
    return not faults
