"""Sites that answer alike with and without www, or over both http and https.

Where two such origins have the same home page, links to the later one are read as links to the first.
"""

from gleanery.model import urls
from gleanery.model.request import Json, digest

MOST_HOMES = 20  # of one site


def observe(state: Json, url: str, text: str) -> None:
    if urls.target(url) != "/":
        return
    homes, origin = state.setdefault("homes", {}), urls.origin(url)
    mark = f"{digest(urls.authority(url).removeprefix('www.'), text.encode()):x}"
    if homes.get(mark, origin) != origin:
        state.setdefault("mirrors", {})[origin] = homes[mark]
    elif len(homes) < MOST_HOMES:
        homes[mark] = origin


def original(mirrors: dict[str, str], url: str) -> str:
    return first + urls.target(url) if mirrors and (first := mirrors.get(urls.origin(url))) else url


def describe(state: Json) -> list[str]:
    return [
        f"links to {later} are read as links to {first}" for later, first in state.get("mirrors", {}).items()
    ]
