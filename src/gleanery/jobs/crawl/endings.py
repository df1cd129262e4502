"""What a site serves at URLs that end like files which a crawl cannot use, learned from its replies.

An ending is only a hint: /wiki/Node.js is a page, and /static/menu.js is not. So such URLs are grouped by
their ending and their place, and each group has some credit. Replies that are not pages use it up, and pages
add to it. The rest of a group is skipped when it has none left.
"""

import re

from gleanery.jobs.crawl import losses
from gleanery.model import urls
from gleanery.model.request import Json

# What each reply adds to the credit of its group. A failure or a redirect says less than a file does.
PAGE, FILE, UNCLEAR = 30, -3, -1
FIRST_CREDIT = -3 * FILE
FEW_GROUPS = 10  # On a site with more that are used up, one file is enough for each new group.
MAX_GROUPS = 60  # Past this, new groups are told apart by their ending alone, which keeps the state small.

_EXTENSIONS = frozenset(
    """7z avi bmp css deb dmg doc docx epub exe flac flv gif gz ico iso jpeg jpg js m4a mkv mov mp3 mp4
    mpeg mpg odp ods odt ogg pdf png ppt pptx ps rar rpm svg tar tgz tif tiff ttf wav webm webp wmv woff
    woff2 xls xlsx xz zip""".split()
)
_NUMBER = re.compile(r"\d+")


class Endings:
    """Reads and updates the credit of each group, which is kept in the site's state."""

    def __init__(self, *, accepts_pdf: bool) -> None:
        self._unwanted = _EXTENSIONS - {"pdf"} if accepts_pdf else _EXTENSIONS

    def of(self, url: str) -> str:
        """Return a URL's ending if it is that of an unwanted file, or else ""."""
        path = url.partition("?")[0]
        # What follows a host's last dot has a slash in it, so it is no extension.
        return ending if (ending := path[path.rfind(".") + 1 :].lower()) in self._unwanted else ""

    def refusal(self, url: str, state: Json) -> str:
        """Return why a URL is taken for an unwanted file, or "" if it is to be fetched."""
        if (ending := self.of(url)) and self._credit(url, state) <= 0:
            reason = f"accepted_content does not admit .{ending} files, and URLs like it have not been pages"
            return losses.note(losses.SKIPPED, losses.FILE_ENDING, f"{reason}. As a seed it is fetched")
        return ""

    def is_in_doubt(self, url: str, state: Json) -> bool:
        """Return whether a URL ends like an unwanted file, and its group is not known to have pages."""
        return bool(self.of(url)) and self._credit(url, state) <= FIRST_CREDIT

    def learn(self, url: str, reply: int, state: Json) -> None:
        """Count the reply to a URL with an unwanted ending, which is PAGE, FILE or UNCLEAR."""
        credit = self._credit(url, state) + reply
        groups = state.setdefault("endings", {})
        groups[self._group(url, groups)] = credit

    def _credit(self, url: str, state: Json) -> int:
        groups: dict[str, int] = state.get("endings", {})
        if (group := self._group(url, groups)) in groups:
            return groups[group]
        return FIRST_CREDIT if sum(credit <= 0 for credit in groups.values()) < FEW_GROUPS else -FILE

    def _group(self, url: str, groups: dict[str, int]) -> str:
        """Return the name of a URL's group, from its host, its first folder, its depth and its ending."""
        *folders, name = urls.path(url).split("/")[1:]
        # A wiki's page about a file is named like File:Map.png.
        kind = f"{':' if ':' in name or '%3a' in name.lower() else ''}.{self.of(url)}"
        first = _NUMBER.sub("0", folders[0][:40]) if folders else ""
        group = f"{urls.authority(url)}/{first} {len(folders)} {kind}"
        return group if group in groups or len(groups) < MAX_GROUPS else kind
