"""How --help is laid out. The manual's reference is made from the same rows."""

from typing import Any

from typer.core import TyperCommand, TyperGroup

TOPICS = {
    "To begin with": ("demo", "check"),
    "Scraping": ("learn", "scrape", "mend", "schema"),
    "Crawling": ("crawl",),
    "Ingesting": ("new", "try", "ingest", "nights", "accept", "review", "history", "test", "redo", "erase"),
    "Archiving": (
        "spec",
        "archive",
        "archives",
        "search",
        "diff",
        "regroup",
        "remove",
        "purge",
        "replay",
        "deposit",
    ),
    "Any workspace": ("export", "why", "runs", "verify"),
    "The web app": ("serve", "tokens"),
    "Clusters": ("cluster", "worker", "move"),
}


def arguments(command: Any) -> list[str]:
    """Return a command's positional arguments, as its usage line spells them."""
    return [param.metavar for param in command.params if param.param_type_name == "argument"]


def sections(command: Any) -> dict[str, list[tuple[str, str]]]:
    """Return the spelling and the meaning of each of a command's parameters, by heading."""
    by_heading: dict[str, list[tuple[str, str]]] = {"Arguments": [], "Options": []}
    for param in command.params:
        if param.param_type_name == "argument":
            heading, name = "Arguments", param.metavar.strip("[].")
        else:
            heading = param.rich_help_panel or "Options"
            name = ", ".join([*sorted(param.opts, key=len), *param.secondary_opts])
            name += "" if param.is_flag else f" {param.metavar}"
        notes = []
        if param.default is not None and param.default is not False:
            notes.append(f"Default: {param.default}.")
        if param.multiple:
            notes.append("Repeatable.")
        if param.envvar:
            notes.append(f"Or set {param.envvar}.")
        meaning = " ".join([param.help, *notes]).replace("Default: ..", "Default: this folder.")
        by_heading.setdefault(heading, []).append((name, meaning))
    return {heading: rows for heading, rows in by_heading.items() if rows}


class Command(TyperCommand):
    """A command whose help lists its arguments, and then its options under their headings."""

    def collect_usage_pieces(self, ctx: Any) -> list[str]:
        pieces = arguments(self)
        return [*pieces, "[OPTIONS]"] if len(self.params) > len(pieces) else pieces

    def format_options(self, ctx: Any, formatter: Any) -> None:
        for heading, rows in sections(self).items():
            with formatter.section(heading):
                formatter.write_dl(rows)


class Group(TyperGroup):
    """The root command, whose help lists the commands by topic."""

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, self.commands))
        for topic, names in TOPICS.items():
            with formatter.section(topic):
                formatter.write_dl(
                    [
                        (name.ljust(width), (self.commands[name].help or "").partition("\n")[0])
                        for name in names
                    ]
                )
        formatter.write_paragraph()
        formatter.write_text("gleanery COMMAND --help tells more about each.")
