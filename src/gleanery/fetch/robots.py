"""The rules of robots.txt, by RFC 9309 and with Crawl-delay."""

import re
import time

import webencodings
from protego import Protego

from gleanery.fetch.retry import MAX_WAIT
from gleanery.model.capture import Capture
from gleanery.model.failure import Failure, Kind
from gleanery.model.outcome import RobotsFile

MAX_SIZE = 512 * 1024  # the RFC asks for at least 500 KiB
CACHE_SECONDS = 86_400  # seconds
RETRY_SECONDS = 300  # seconds before a file that could not be read is fetched again

# As in Google's parser, the colon may be left out, and a star counts only as a word of its own.
_AGENT = re.compile(r"(?im)^user[- ]?agent(?: ?: ?| )(\*(?!\S)|[\w-]*).*$")
# A line that is neither a user agent nor a rule. Protego takes "diasllow" and the like for "disallow".
_OTHER_RECORD = re.compile(r"(?im)^(?!user[- ]?agent|allow|dis|dias).+$")
_US = "us"  # the name that stands for our product token in what Protego is given


def product_token(user_agent: str) -> str:
    """Return the name that robots.txt knows a user agent by, even within a browser-like string."""
    match = re.search(r"(?i)compatible;\s*([\w-]+)", user_agent) or re.search(r"([\w-]+)", user_agent)
    return match[1].lower() if match else ""


def from_capture(origin: str, capture: Capture, earlier: RobotsFile | None) -> RobotsFile:
    """Return the robots.txt to obey, given its last capture (RFC 9309 section 2.3.1).

    `earlier` is the copy that was in use until now, which stands if the server cannot be reached.
    """
    failure, text = capture.failure, ""
    if failure is None:
        content = capture.content[:MAX_SIZE]
        if len(content) == MAX_SIZE:  # half a rule could mean something else
            content = content.rpartition(b"\n")[0]
        text = webencodings.decode(content, "utf-8")[0]
    elif failure.kind not in (Kind.STATUS, Kind.REDIRECT):
        until = time.time() + RETRY_SECONDS
        if earlier and not earlier.failure:  # the RFC lets the last good copy stand
            return earlier._replace(expires=until)
        if failure.kind is not Kind.PRIVATE_ADDRESS:
            failure = Failure(Kind.ROBOTS_UNREACHABLE, f"robots.txt cannot be read: {failure.reason}")
        return RobotsFile(origin, "", failure, until)
    return RobotsFile(origin, text.replace("\0", ""), None, time.time() + CACHE_SECONDS)


class RobotsRules:
    """The rules, the Crawl-delay and the sitemaps that a robots.txt has for one product token."""

    def __init__(self, file: RobotsFile, token: str) -> None:
        self.file = file
        # Protego matches a group by prefix and misses "name/1.0", so each group is renamed "us" or "them".
        names = {"*": "*", token: _US}
        text = _AGENT.sub(
            lambda line: f"User-agent: {names.get(line[1].lower(), 'them')}", _records(file.text)
        )
        parsed = Protego.parse(text)
        self.delay = min(parsed.crawl_delay(_US) or 0, MAX_WAIT)
        self.sitemaps = list(parsed.sitemaps)
        # Records outside the RFC, such as Crawl-delay, must not end a group of rules (section 2.2.4).
        rules_only = _OTHER_RECORD.sub("", text)
        self._rules = parsed if rules_only == text else Protego.parse(rules_only)

    def refusal(self, url: str) -> Failure | None:
        """Return why a URL may not be fetched, or None if it may."""
        if self.file.failure or self._rules.can_fetch(url, _US):
            return self.file.failure
        return Failure(Kind.ROBOTS, "robots.txt forbids it")


def _records(text: str) -> str:
    """Return the lines as Protego divides them, without comments and with single spaces."""
    return "\n".join(" ".join(line.partition("#")[0].split()) for line in text.splitlines())
