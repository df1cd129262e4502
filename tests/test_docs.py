"""The manual keeps up with the product."""

import dataclasses
import re
import runpy
from pathlib import Path

import pytest
import typer

from gleanery.cli import app
from gleanery.jobs.archive.config import Config as ArchiveConfig
from gleanery.jobs.crawl.config import Config

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def test_the_reference_is_fresh():
    script = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert script["PAGE"].read_text() == script["render"](), "Run: python docs/reference.py"


@pytest.mark.parametrize(("config", "page"), [(Config, "crawling"), (ArchiveConfig, "archive-services")])
def test_every_key_of_a_configuration_is_explained(config, page):
    text = (ROOT / f"docs/reference/{page}.md").read_text()
    assert [
        field.name for field in dataclasses.fields(config) if not re.search(rf"`{field.name}\b", text)
    ] == []


def test_every_command_and_flag_that_is_shown_exists():
    commands = typer.main.get_command(app).commands
    for name, rest in re.findall(r"(?m)(?:^|`|^\$ )gleanery ([a-z]+)([^`#\n]*)", "\n".join(code(MANUAL))):
        flags = {flag for one in commands[name].params for flag in (*one.opts, *one.secondary_opts)}
        assert set(re.findall(r"(?<=[ \[])--?[a-z][a-z-]*", rest)) <= flags, name + rest


def code(text):
    return re.findall(r"(?s)```.*?```|`[^`]+`", text)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", re.sub(r"(?s)```.*?```", "", page.read_text()))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_help_is_grouped_and_shows_no_python(cli):
    assert "Any workspace:" in cli("-h").stdout
    shown = cli("export", "--help").stdout
    assert "export DIR [FILE] [OPTIONS]" in shown
    assert "For an ingest:" in shown
    assert "<path>" not in shown
