"""The command for scraping."""

import logging
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from gleanery.cli.options import OUTPUT, AllowPrivate, Contact, Output, Proxy, fetching
from gleanery.model.errors import InputError

# Every level of quickscrape's is accepted, so that scripts written for it run.
Level = Literal["info", "warn", "error", "silent", "data", "verbose", "debug"]
_LOG_LEVELS = {"silent": logging.ERROR, "error": logging.ERROR, "warn": logging.WARNING}


def scrape(
    url: Annotated[list[str] | None, Option("--url", "-u", metavar="URL", help="A URL or a DOI.")] = None,
    urllist: Annotated[
        Path | None, Option("--urllist", "-r", metavar="FILE", help="URLs, one on each line, or a CSV file.")
    ] = None,
    scraper: Annotated[
        Path | None, Option("--scraper", "-s", metavar="FILE", help="A scraperJSON definition.")
    ] = None,
    scraperdir: Annotated[
        Path | None,
        Option(
            "--scraperdir",
            "-d",
            metavar="DIR",
            help="A folder of definitions. A page gets the most specific for its final URL.",
        ),
    ] = None,
    output: Output = OUTPUT,
    numberdirs: Annotated[
        bool, Option("--numberdirs", "-n", help="Name each folder by its URL's place in the list.")
    ] = False,
    ratelimit: Annotated[
        float, Option("--ratelimit", "-i", metavar="N", help="Requests a minute for each site.")
    ] = 20,
    outformat: Annotated[
        Literal["bibjson"] | None,
        Option("--outformat", "-f", metavar="bibjson", case_sensitive=False, help="Also write bib.json."),
    ] = None,
    headless: Annotated[
        bool | None,
        Option(
            "--headless/--no-headless",
            "-h",
            help="Render every page in Chromium, or none. Otherwise each definition decides.",
        ),
    ] = None,
    no_download: Annotated[
        bool, Option("--no-download", help="Fetch no files. Their elements still hold their URLs.")
    ] = False,
    from_warc: Annotated[
        Path | None,
        Option(
            metavar="PATH", help="Read a workspace, a WARC file or a folder of them, in place of the web."
        ),
    ] = None,
    new_run: Annotated[bool, Option("--new-run", help="Fetch everything afresh.")] = False,
    max_pages: Annotated[
        int, Option(metavar="N", help="The most pages of each listing. The same command reads as many more.")
    ] = 10_000,
    contact: Contact = None,
    header: Annotated[
        list[str] | None,
        fetching("--header", "-H", metavar="TEXT", help="'DOMAIN Name: value', or @FILE of such lines."),
    ] = None,
    cookies: Annotated[Path | None, fetching(metavar="FILE", help="A cookies.txt file.")] = None,
    env: Annotated[
        list[str] | None,
        fetching(metavar="NAME", help="Let a definition's login use this environment variable."),
    ] = None,
    proxy: Proxy = None,
    certificate: Annotated[
        list[str] | None,
        fetching(metavar="TEXT", help="'DOMAIN FILE': also trust this PEM file for that domain."),
    ] = None,
    allow_private: AllowPrivate = None,
    attempts: Annotated[int, fetching(metavar="N", help="Tries for each request.")] = 3,
    timeout: Annotated[
        float, fetching(metavar="SECONDS", help="The longest wait for a connection, or for more bytes.")
    ] = 30,
    max_page: Annotated[float, fetching(metavar="MB", help="The largest page.")] = 50,
    max_download: Annotated[float, fetching(metavar="MB", help="The largest download.")] = 2000,
    loglevel: Annotated[
        Level, Option("--loglevel", "-l", metavar="LEVEL", case_sensitive=False, help="info, warn or error.")
    ] = "info",
) -> None:
    """Scrape URLs by scraperJSON definitions, or for their main text.

    With no definition, each page, PDF or plain text gives its text, title, author, date and languages.

    The same command again resumes, retries what failed, and takes new URLs.
    """
    from gleanery.cli import terminal
    from gleanery.cli.reports import scrape as reports
    from gleanery.jobs.scrape import api
    from gleanery.runners import process, worker_process

    worker_process.prefork(min(process.cores(), 8) if from_warc else 1)
    if url and urllist:
        raise InputError("give --url or --urllist, not both.")
    if not (url or urllist or from_warc):
        raise InputError(
            "there is nothing to scrape. Give a URL with --url, or a list with --urllist. See --help."
        )
    if scraper and scraperdir:
        raise InputError("give either a definition with --scraper, or a folder of them with --scraperdir.")
    logging.getLogger("gleanery").setLevel(_LOG_LEVELS.get(loglevel, logging.INFO))
    with terminal.watch(reports.describe) as show:
        report = api.scrape(
            url or urllist,
            scraper or scraperdir,
            output,
            numbered=numberdirs,
            per_minute=ratelimit,
            bibjson=bool(outformat),
            download=not no_download,
            headless=headless,
            from_warc=from_warc,
            new_run=new_run,
            contact=contact,
            headers=header or (),
            cookies=cookies,
            env=env or (),
            proxy=proxy,
            certificates=certificate or (),
            allow_private=allow_private or (),
            attempts=attempts,
            timeout=timeout,
            max_page_mb=max_page,
            max_download_mb=max_download,
            max_pages=max_pages,
            progress=show,
        )
    reports.show(report)
    raise typer.Exit(not report.ok)
