"""The command for the demo, a first run that needs no network."""

from pathlib import Path
from typing import Annotated

from typer import Option

from gleanery.model.errors import InputError

_OUTPUT = Path("gleanery-demo")


def demo(
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Where to put it.")] = _OUTPUT,
    app: Annotated[bool, Option("--app", help="End in the web app, with the results loaded.")] = False,
    serve: Annotated[bool, Option("--serve", help="Only serve the sites, for the quickstarts.")] = False,
    night: Annotated[
        int, Option(metavar="N", min=1, max=3, help="With --serve: the sites as on night 1, 2 or 3.")
    ] = 1,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="With --app or --serve: the port.")
    ] = 8642,
) -> None:
    """Run each job on small built-in sites, with no network."""
    if app and serve:
        raise InputError("give --app or --serve, not both.")
    if night > 1 and not serve:
        raise InputError("--night goes with --serve. Without it, the demo runs all three nights.")
    if serve:
        _serve(night, port)
        return
    from gleanery.cli import demo_steps

    if app:
        demo_steps.run_in_app(output, port)
    else:
        demo_steps.run(output)


def _serve(night: int, port: int) -> None:
    import threading

    from gleanery.cli.terminal import out, say
    from gleanery.demo import site

    with site.serve(night, port) as url:
        say(out, f"Night {night} of the register is at {url}/ until you press Ctrl-C.")
        say(out, f"A job reaches the demo's other sites with: --proxy {url}")
        threading.Event().wait()
