"""Messages for a server's clients, who have neither its shell nor its folders."""

import re

from gleanery.jobs.ingest.learning.draft_region import ENTRY

# Each is a sentence or a clause that tells the reader to run a command, with what the app has in its place.
_ADVICE = {
    r", so run: gleanery mend .*?(?=; |$)": "",
    r" (?:See|List|Check)[\w ]*?:? '?gleanery \w+[^\n]*?(?:\.(?= |$)|$)": "",
    r"Add --headless to render it first": "Fetch it again with its scripts, below or under “More options”",
    r", add --headless": ", edit it to run them",
    r'To click it, add "actions": .*': "To have a run press it, choose it as the link to the next page",
    r"(?:For that list|To choose others[\w, ]*), give learn [\w ]*": "To change that, click the page",
    r"(?:To read them, g|G)ive learn a CSV file of examples[\w, ]*": (
        "Start again with the list's own columns or, if this is a search form, with its results"
    ),
    r"It is left as a comment": "To take it, choose that field above the page, and then one of its values",
    r", add a 'next' to the region": ", the others are not read",
    r" (?:Add a 'next'|Check it with gleanery try)\.": "",
    r"Make its value pick one, or 'join' them": "Replace that column, or remove it",
    r"Keep it beside the new key, or ingest into another workspace": (
        "Keep it beside the new key, or follow the register anew under another name"
    ),
    r", or skip what is no record with 'when'": "",
    r"^--language has": "the list of languages has",
    r", or name a custom_fasttext_langid": "",
    r"To allow it, add (?=--allow-private)": "Whoever runs this server can allow it, with ",
    r"List their URLs in a file[\w, ]*--urllist": "Add their addresses as more pages like this one",
    r"Set the locale in the region or in project\.yaml": "Choose how the site writes them",
    r"Ask the Wayback Machine with --wayback, or capture it with --new-run": (
        "Under “More options” of its form, ask the Wayback Machine or capture it as it is today"
    ),
    r"(?:use|add) --new-run": "run it again",
    r" with --new-run": "",
    r"Take that back first, with --undo": "Undo that first",
}


# Each is a part of a definition's text, with the words for it.
_NOTATION = {
    r"\{(?:column|label): ([^{}]+)\}": r"“\1”",
    rf"(?<![\w./-]){ENTRY}\.(\w+)(?= [a-z])": r"the column \1",
    r"^rows (?:in .* )?has ([\d,]+) matches": r"the first page's list has \1 rows",
    r"^next (?:in .* )?no longer leads": "the link to the next page no longer leads",
    r"\(regions/[\w.-]+\.yaml, (line \d+)\)": r"(\1 of its definition)",
}


def in_plain_words(message: str) -> str:
    """Return a message for a page, whose reader may never have seen a definition's text."""
    message = without_commands(message)
    for pattern, replacement in _NOTATION.items():
        message = re.sub(pattern, replacement, message)
    return message


def without_commands(message: str) -> str:
    """Return a message without its advice for the command line."""
    for pattern, replacement in _ADVICE.items():
        message = re.sub(pattern, replacement, message)
    return message
