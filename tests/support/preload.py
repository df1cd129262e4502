"""Work that every gleanery process would repeat, done once before the tests' processes are forked."""

import importlib
import pkgutil
from pathlib import Path

from ruamel.yaml import YAML

import gleanery
from gleanery.model import urls

# gleanery imports these only when it needs them.
LIBRARIES = (
    *("rich.console", "rich.live", "rich.progress", "rich.table", "pydantic.type_adapter"),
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
    schemas()


def schemas():
    """Parse the built-in schemas once, since every ingest parses one several times."""
    compose = YAML.compose
    texts = [path.read_text() for path in Path(gleanery.__file__).parent.rglob("schemas/*.yaml")]
    parsed = {text: compose(YAML(typ="safe", pure=True), text) for text in texts}
    YAML.compose = lambda reader, text: parsed.get(text) or compose(reader, text)
