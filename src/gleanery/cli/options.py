"""The arguments and options that several commands take, so that each means one thing."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from gleanery.inputs import cluster

OUTPUT = Path("output")
MAX_RUNS = 2**31 - 2

fetching = functools.partial(Option, rich_help_panel="Fetching")

Folder = Annotated[Path, Argument(metavar="DIR", help="A workspace.")]
Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="The workspace.")]
Regions = Annotated[list[str] | None, Argument(metavar="[REGION]...", help="Which regions, if not all.")]
Run = Annotated[
    int | None, Option(metavar="N", min=1, max=MAX_RUNS, help="Which run, if not each region's last.")
]
Port = Annotated[int, Option(metavar="N", min=0, max=65535, help="The port to listen on.")]
Contact = Annotated[
    str | None,
    fetching(
        metavar="ADDRESS", envvar="GLEANERY_CONTACT", help="Your e-mail address or URL, for the User-Agent."
    ),
]
Proxy = Annotated[
    str | None, fetching(metavar="URL", help="A proxy, in place of http_proxy and https_proxy.")
]
AllowPrivate = Annotated[
    list[str] | None, fetching(metavar="HOST", help="Let requests reach this private host or network.")
]

_CLUSTER = {
    "store": Annotated[
        str | None, Option(metavar="URL", help="PostgreSQL, in place of SQLite. Or set GLEANERY_STORE.")
    ],
    "segments": Annotated[
        str | None, Option(metavar="URL", help="With --store: s3://bucket/prefix, in place of warc/.")
    ],
    "cluster": Annotated[bool | None, Option("--cluster", help="With --store: let its workers do the work.")],
}


def with_flags(command: Callable[..., None], *names: str) -> Callable[..., None]:
    """Return the command with these flags added, which are passed to `inputs.cluster` and not to it."""

    @functools.wraps(command)
    def run(**arguments: Any) -> None:
        for name in names:
            if value := arguments.pop(name):
                cluster.set_flag(name, str(value))
        command(**arguments)

    signature = inspect.signature(command)
    added = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None) for name in names]
    run.__signature__ = signature.replace(parameters=[*signature.parameters.values(), *added])  # type: ignore[attr-defined]
    run.__annotations__ = command.__annotations__ | {name: _CLUSTER[name] for name in names}
    return run
