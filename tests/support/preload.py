"""Work that every gleanery process would repeat, done once before the tests' processes are forked."""

import importlib
import os
import pkgutil
import tempfile
from pathlib import Path
from unittest import mock

import babel
import typer
from ruamel.yaml import YAML

import gleanery
from gleanery import cli
from gleanery.model import urls
from gleanery.workspace.folder import Workspace
from gleanery.workspace.verify import verify

# gleanery imports these only when it needs them.
LIBRARIES = (
    *("rich.console", "rich.live", "rich.progress", "rich.table", "pydantic.dataclasses", "pycld2"),
    *("sqlalchemy.dialects.sqlite", "playwright.async_api", "uvicorn", "encodings.idna", "encodings.cp1252"),
)


def everything():
    """Import gleanery and its libraries, and read the data that they would read on first use."""
    for module in pkgutil.walk_packages(gleanery.__path__, "gleanery."):
        # The modules of the command line look at the terminal as they are imported.
        if not module.name.startswith(("gleanery.cli.", "gleanery.__main__")):
            importlib.import_module(module.name)
    for name in LIBRARIES:
        importlib.import_module(name)
    urls.is_suffix("test")  # which reads the list of public suffixes
    for language in ("en_US", "ca", "es"):
        babel.localedata.load(language)
    babel.core.get_global("language_aliases")
    schemas()
    _commands()
    _tables()


def schemas():
    """Parse the built-in schemas once, since every ingest parses one several times."""
    compose = YAML.compose
    texts = [path.read_text() for path in Path(gleanery.__file__).parent.rglob("schemas/*.yaml")]
    parsed = {text: compose(YAML(typ="safe", pure=True), text) for text in texts}
    YAML.compose = lambda reader, text: parsed.get(text) or compose(reader, text)


def _commands():
    """Build the command line from its functions' signatures once."""
    build, built = typer.main.get_command, typer.main.get_command(cli.app)
    typer.main.get_command = lambda app: built if app is cli.app else build(app)


def _tables():
    """Use a store once, since SQLAlchemy works out much about each table at its first use."""
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.dict(os.environ, clear=True),  # which may name the store of the test that is running
        Workspace(Path(folder), create=True) as workspace,
    ):
        verify(workspace)
