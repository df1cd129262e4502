"""The quickstarts and the guide to corpora, followed to the letter."""

import contextlib
import os
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

DOCS = Path(__file__).parent.parent / "docs"
ADDRESS = "http://127.0.0.1:8642"


@contextlib.contextmanager
def serving(command):
    line = [sys.executable, "-m", *shlex.split(command)]
    with subprocess.Popen(line, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield re.search(r"http://[\d.:]+", process.stdout.readline())[0]
        finally:
            process.send_signal(signal.SIGINT)


def save(path, block):
    """An indented line replaces the one with its key."""
    if block.startswith(" "):
        key = re.escape(block.partition(":")[0])
        block = re.sub(f"{key}:.*\n", lambda _: block, path.read_text())
    path.write_text(block)


@pytest.mark.parametrize(("job", "commands"), [("scrape", 4), ("crawl", 4), ("ingest", 8), ("archive", 7)])
def test_each_step_shows_what_it_says(cli, job, commands):
    follow(cli, (DOCS / f"quickstart-{job}.md").read_text(), commands)


def test_the_guide_to_corpora_ends_in_datatroves_filters(cli):
    page = (DOCS / "corpus.md").read_text()
    follow(cli, page, 6)
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HOME": str(Path("cache").absolute())}
    done = subprocess.run([sys.executable, "clean.py"], env=offline, stdout=subprocess.PIPE, check=True)
    assert f"$ python clean.py\n{done.stdout.decode()}```" in page


def follow(cli, page, commands):
    """Save a page's files and run its commands, of which there must be so many."""
    address = None
    with contextlib.ExitStack() as site:
        for before, kind, block in re.findall(r"(?s)(.*?)```(\w+)\n(.*?)```", page):
            if kind == "sh":
                site.close()
                port = address.split(":")[2] if address else 0
                address = site.enter_context(serving(f"{block} --port {port}"))
                continue
            block = block.replace(ADDRESS, address)
            if kind != "console":
                if file := re.search(r"`(\S+)`:\s*$", before):
                    save(Path(file[1]), block)
                continue
            for command, *lines in (step.splitlines() for step in block.split("$ gleanery ")[1:]):
                done = cli(*shlex.split(command), status=int("incomplete" in block.lower()))
                shown, commands = " ".join((done.stdout + done.stderr).split()), commands - 1
                for line in lines:
                    pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
                    assert re.search(pattern, shown), shown
    assert commands == 0
