"""The demo: a table from a URL, then each job on the made-up sites, and what to try next."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from gleanery.cli import terminal
from gleanery.cli.reports import archive_versions, common
from gleanery.cli.reports import crawl as crawl_reports
from gleanery.cli.reports import ingest as ingest_reports
from gleanery.cli.reports import scrape as scrape_reports
from gleanery.cli.reports.nights import show_nights
from gleanery.cli.terminal import out, say
from gleanery.demo import bookshop, register, site
from gleanery.export.text_formats import shell_quote
from gleanery.jobs.archive.api import archive
from gleanery.jobs.crawl.api import crawl_web
from gleanery.jobs.crawl.config_loader import load
from gleanery.jobs.ingest.api import ingest
from gleanery.jobs.ingest.report import Night
from gleanery.jobs.scrape.api import scrape
from gleanery.jobs.scrape.learning import from_url, printing
from gleanery.jobs.scrape.learning.sampler import Sampler
from gleanery.model.errors import MissingExtraError
from gleanery.workspace.folder import disk_errors

Suggestions = dict[str, str]  # commands to try next, by their purpose


def run(folder: Path) -> None:
    """Run each job into a workspace of its own under `folder`, and print the commands to try next."""
    suggestions = _every_job(folder, folder.joinpath)
    suggestions["See it all in the web app"] = f"demo --app -o {shell_quote(folder)}"
    say(out, ("Try next", "bold"))
    for purpose, command in suggestions.items():
        say(out, (f"  # {purpose}", "dim"))
        say(out, f"  {site.own_command()} {command}")


def run_in_app(folder: Path, port: int) -> None:
    """Run every job into one workspace under `folder`, and serve the web app on it until Ctrl-C."""
    from gleanery.cli import server_main
    from gleanery.jobs.submission import ServerConfig
    from gleanery.web import server

    with server.listen("127.0.0.1", port) as listener:
        _every_job(folder, lambda job: folder / "app", f"{server.address(listener)}/archives/")
        server_main.serve(ServerConfig(folder / "app", ""), listener, {}, new_token=True)


def _every_job(folder: Path, workspace_of: Callable[[str], Path], base_url: str | None = None) -> Suggestions:
    site.copy_inputs(folder)
    with site.serve() as proxy:
        suggestions = _table(folder, workspace_of("books"), proxy)
        suggestions |= _scrape(folder, workspace_of("scrape"), proxy)
        suggestions |= _crawl(folder, workspace_of("crawl"), proxy)
    return (
        suggestions
        | _ingest(folder, workspace_of("ingest"))
        | _archive(folder, workspace_of("archive"), base_url)
    )


def _table(folder: Path, workspace: Path, proxy: str) -> Suggestions:
    say(out, ("Learning", "bold"), f" a definition from {bookshop.LIST}, a made-up shop on this machine.")
    with Sampler(per_minute=1200, proxy=proxy) as sampler:
        definition = printing.as_text(from_url.learn(bookshop.LIST, sampler).definition)
    with disk_errors(file := folder / "books.json"):
        file.write_text(f"{definition}\n", encoding="utf-8")
    for line in definition.splitlines():
        say(out, (line, "dim"))
    with terminal.watch(scrape_reports.describe) as show:
        report = scrape(
            bookshop.LIST, file, workspace, per_minute=1200, new_run=True, proxy=proxy, progress=show
        )
    columns = ["title", "subject", "price", "pages", "published"]
    say(out)
    terminal.table(out, columns, [[row[name] for name in columns] for row in report.rows()])
    say(out)
    table = shell_quote(folder / "books.xlsx")
    return {"Get the books as a spreadsheet": f"export {shell_quote(workspace)} {table}"}


def _scrape(folder: Path, workspace: Path, proxy: str) -> Suggestions:
    urls, scrapers = folder / "urls.txt", folder / "scrapers"
    say(out, ("Scraping", "bold"), " two made-up journals.")
    say(out, "Two URLs fail on purpose: one wants a sign-in, and robots.txt forbids one.")
    with terminal.watch(scrape_reports.describe) as show:
        report = scrape(
            urls, scrapers, workspace, numbered=True, per_minute=600, new_run=True, proxy=proxy, progress=show
        )
    rows = [
        [
            result.folder,
            " ".join(result.values.get("title", ())),
            " ".join(download.file or "(failed)" for download in result.downloads),
        ]
        for result in report.results()
        if result.scraper
    ]
    say(out)
    terminal.table(out, ["folder", "title", "files"], rows)
    scrape_reports.show(report)
    say(out)
    again = f"-d {shell_quote(scrapers)} --from-warc {shell_quote(workspace)}"
    again += f" -o {shell_quote(folder / 'again')} --no-download"
    return {
        "See the values as a table": f"export {shell_quote(workspace)} --format csv",
        "Follow a DOI to the archived page behind it": f"why {shell_quote(workspace)} {site.DOI}",
        "Check every digest": f"verify {shell_quote(workspace)}",
        "Edit a definition, and run it on the archive with no network": f"scrape {again}",
    }


def _crawl(folder: Path, workspace: Path, proxy: str) -> Suggestions:
    say(out, ("Crawling", "bold"), " for Catalan, from a village's site that links to an English paper.")
    try:
        loaded = load(folder / "crawl.yaml")
    except MissingExtraError as error:  # CLD2 has no wheel for some Pythons
        say(out, ("Skipped: ", "yellow"), str(error))
        say(out)
        return {}
    loaded = loaded._replace(config=replace(loaded.config, output_dir=str(workspace)))
    with terminal.watch(crawl_reports.describe) as show:
        report = crawl_web(loaded, None, new_run=True, proxy=proxy, progress=show)
    say(out)
    rows = [[document["url"], document["language"], document["title"]] for document in report.documents()]
    terminal.table(out, ["page", "language", "title"], rows)
    crawl_reports.show(report)
    say(out)
    return {
        "Read the corpus": f"export {shell_quote(report.output)} --format jsonl",
        "Ask why the paper was dropped": f"why {shell_quote(report.output)} http://gazette.example/5.html",
    }


def _ingest(folder: Path, workspace: Path) -> Suggestions:
    say(out, ("Ingesting", "bold"), " a register of licences on three nights. On the last, one page is down.")
    nights: list[Night] = []
    for night in range(1, register.NIGHTS + 1):
        with site.serve(night) as proxy, terminal.watch(ingest_reports.describe) as show:
            nights += ingest(folder / "project", workspace, new_run=True, proxy=proxy, progress=show).nights
    say(out)
    show_nights(out, nights, workspace, dated=True)
    say(out)
    return {
        "See the second night's changes": (
            f"export {shell_quote(workspace)} --changes --run {nights[1].run} -f csv"
        ),
        "Follow one licence, with its evidence": f"history {shell_quote(workspace)} number=F-103",
    }


def _archive(folder: Path, workspace: Path, base_url: str | None) -> Suggestions:
    say(out, ("Archiving", "bold"), " the pages about a program, before and after its next release.")
    for night in (1, 2):
        with site.serve(night) as proxy, terminal.watch(common.describe) as show:
            report = archive(
                folder / "spec.txt", workspace, base_url=base_url, per_minute=1200, proxy=proxy, progress=show
            )
    say(out)
    with archive_versions.open_versions(workspace) as versions:
        archive_versions.show_diff(versions, None, None)
    say(out, "Its pages say: ", ", ".join(f"{key} {report.analysis[key]}" for key in ("version", "licence")))
    say(out)
    return {
        "Cite the archive": f"export {shell_quote(workspace)} --format bibtex",
        "Open its report and its pages in your browser": f"replay {shell_quote(workspace)}",
    }
