"""The command that writes a definition, from a URL or from examples of its values."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from gleanery.cli.scrape import scrape
from gleanery.inputs import cluster
from gleanery.model.errors import InputError

if TYPE_CHECKING:
    from gleanery.jobs.scrape.learning.sampler import Sampler

_TABLES = (".csv", ".tsv", ".txt", ".xlsx")
# The options of `scrape` that say how to fetch, each with its name as an argument of `gleanery.scrape`.
_FETCHING = {
    "ratelimit": "per_minute",
    "headless": "headless",
    "from_warc": "from_warc",
    "contact": "contact",
    "header": "headers",
    "cookies": "cookies",
    "proxy": "proxy",
    "certificate": "certificates",
    "allow_private": "allow_private",
    "attempts": "attempts",
    "timeout": "timeout",
    "max_page": "max_page_mb",
}


def _with_fetching_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options in `_FETCHING`, in place of its `**options`."""
    *own, _ = inspect.signature(command).parameters.values()
    borrowed = [inspect.signature(scrape).parameters[name] for name in _FETCHING]
    command.__signature__ = inspect.Signature([*own, *borrowed])  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *borrowed)}
    return command


@_with_fetching_options
def learn(
    source: Annotated[
        str,
        Argument(metavar="URL|FILE", help="A page, or a CSV file with a url column and examples of values."),
    ],
    schema: Annotated[
        str | None, Option(metavar="NAME", help="Write an ingest's region for this schema, such as jail.")
    ] = None,
    project: Annotated[
        Path | None, Option(metavar="DIR", help="The project that has the schema and the locale.")
    ] = None,
    **options: Any,
) -> None:
    """Write a definition for a page's list, or from examples.

    The definition goes to standard output, and a preview of its table to standard error.
    """
    from gleanery.cli.reports import learn as reports
    from gleanery.inputs.urllist import parse_url
    from gleanery.jobs.scrape.learning import printing
    from gleanery.jobs.scrape.learning.preview import preview
    from gleanery.jobs.scrape.learning.sampler import Sampler
    from gleanery.runners import worker_process

    if project and not schema:
        raise InputError("--project is for an ingest's region. Name its schema with --schema.")
    if schema and options["headless"]:
        raise InputError("an ingest does not render pages. Leave out --headless or --schema.")
    cluster.stay_local()  # samples are not kept
    is_file = "://" not in source and (os.path.exists(source) or source.lower().endswith(_TABLES))  # noqa: PTH110
    worker_process.prefork(1 if is_file else 2)
    given = {_FETCHING[name]: value for name, value in options.items() if value is not None}
    with Sampler(**given) as sampler:
        if schema:
            raise typer.Exit(not _learn_region(source, is_file, schema, project, sampler))
        if is_file:
            from gleanery.jobs.scrape.learning import from_examples

            learned = from_examples.learn(Path(source), sampler)
        else:
            from gleanery.jobs.scrape.learning import from_url

            learned = from_url.learn(parse_url(source), sampler)
        if options["headless"]:
            learned.definition["headless"] = True
        print(printing.as_text(learned.definition), flush=True)
        reports.show(learned, preview(learned, sampler), Path(source) if is_file else None, given)
    raise typer.Exit(not learned.is_complete)


def _learn_region(source: str, is_file: bool, schema: str, project: Path | None, sampler: "Sampler") -> bool:
    """Print a region and its preview, and return whether it is ready to run."""
    from gleanery.cli.reports.regions import show_learned
    from gleanery.inputs.urllist import parse_url
    from gleanery.jobs.ingest.learning import from_examples, from_url
    from gleanery.jobs.ingest.learning.draft_region import DraftRegion
    from gleanery.jobs.scrape.learning.examples_file import read_examples

    draft = DraftRegion(schema, project, sampler)
    if is_file:
        from_examples.learn(Path(source), read_examples(Path(source)), draft)
    else:
        from_url.learn(parse_url(source), draft)
    trial = draft.finish()
    print(draft.text, flush=True)
    show_learned(draft, trial, project)
    return draft.is_complete
