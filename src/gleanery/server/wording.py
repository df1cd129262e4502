"""Messages for a server's clients, who have neither its shell nor its folders."""

import re

# Each is a sentence or a clause that tells the reader to run a command, with what the app has in its place.
_ADVICE = {
    r", so run: gleanery mend .*?(?=; |$)": "",
    r" (?:See|List|Check)[\w ]*?:? '?gleanery \w+[^\n]*?(?:\.(?= |$)|$)": "",
    r"Add --headless to render it first": "Start again, and tick that it needs its scripts",
    r"(?:For that list|To choose others[\w, ]*), give learn [\w ]*": "To change that, click the page",
    r"(?:To read them, g|G)ive learn a CSV file of examples[\w, ]*": (
        "Start again with the list's own columns or, if this is a search form, with its results"
    ),
    r"List their URLs in a file[\w, ]*--urllist": "Add their addresses as more pages like this one",
    r"Set the locale in the region or in project\.yaml": "Choose how the site writes them",
    r"Ask the Wayback Machine with --wayback, or capture it with --new-run": (
        "Under “More options” of its form, ask the Wayback Machine or capture it as it is today"
    ),
    r"(?:use|add) --new-run": "run it again",
    r" with --new-run": "",
    r"Take that back first, with --undo": "Undo that first",
}


def without_commands(message: str) -> str:
    """Return a message without its advice for the command line."""
    for pattern, replacement in _ADVICE.items():
        message = re.sub(pattern, replacement, message)
    return message
