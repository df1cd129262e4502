"""The command that searches the words of an archive's version."""

from typing import Annotated

from typer import Argument, Option

from gleanery.cli.options import Folder

MAX_UNSEARCHED = 5  # that are named, unless all are asked for


def search(
    folder: Folder,
    words: Annotated[
        list[str],
        Argument(metavar="WORD...", help='A word, a "phrase" or a prefix*. A page must have all of them.'),
    ],
    archive: Annotated[
        str | None, Option(metavar="ID", help="A version's id, or the start of it. By default, the newest.")
    ] = None,
    everything: Annotated[bool, Option("--all", help="Show all the pages, and not the best 20.")] = False,
) -> None:
    """Find words in the pages and files of a version.

    Letter case and accents do not count.
    """
    from gleanery.cli.reports.archive_versions import open_versions
    from gleanery.cli.terminal import err, out, say
    from gleanery.export.text_formats import shell_quote
    from gleanery.jobs.archive.config import PORT
    from gleanery.jobs.archive.search import query, results
    from gleanery.model.units import count

    # The shell has taken the quotes off a phrase.
    terms = (
        f'"{word}"' if word.split()[1:] and set(word).isdisjoint(query.QUOTES) else word for word in words
    )
    with open_versions(folder) as versions:
        entry = versions.find(archive)
        limit = None if everything else results.SHOWN
        found = results.search(versions, versions.version(entry.id), " ".join(terms), 0, limit)
    say(out, (entry.title, "bold"), f", version {entry.number} of {entry.name}")
    for hit in found.hits:
        say(out)
        say(out, (hit.title or hit.url, "bold"), f"  {hit.url}" if hit.title else "")
        for snippet in hit.snippets:
            marked = ((f"«{piece.text}»", "bold yellow") if piece.match else piece.text for piece in snippet)
            say(out, "  ", *marked)
        say(out, (f"  copy: http://127.0.0.1:{PORT}{hit.view}", "dim"))
    say(out)
    say(out, f"{found.summary}.")
    if more := found.total - len(found.hits):
        say(out, f"These are the best {len(found.hits)}. --all shows the other {more:,}.")
    named = found.unsearched if everything else found.unsearched[:MAX_UNSEARCHED]
    for one in named:
        say(err, ("warning: ", "yellow"), f"{one.url} was not searched in full: {one.reason}.")
    if more := len(found.unsearched) - len(named):
        say(err, ("warning: ", "yellow"), f"the same goes for {count(more, 'more URL')}, which --all shows.")
    if found.hits:
        say(err, f"The copies open while this runs: gleanery replay {shell_quote(folder)}")
