"""The JSON by which a server is asked for a scrape."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from gleanery.inputs.access import Access
from gleanery.inputs.jsonfile import parse_json
from gleanery.inputs.urllist import UrlList, parse_urls
from gleanery.jobs.driver import Opener
from gleanery.jobs.scrape import definition, startup
from gleanery.jobs.submission import ServerConfig, Submission
from gleanery.model.errors import InputError
from gleanery.workspace.folder import Workspace


class Scrape(Submission):
    """A request to start a scrape."""

    job: Literal["scrape"]
    urls: list[str] | str = Field(description="A list, or the text of one.")
    definitions: list[dict[str, Any]] | dict[str, Any] | str = Field(
        description="A scraperJSON definition, a list of them, or the text of either."
    )
    per_minute: float = Field(default=20, ge=0.001, le=1e6)
    download: bool = True
    headless: bool | None = None
    contact: str | None = None

    def prepare(self, workspace: Workspace, server: ServerConfig) -> Opener:
        urls = self.urls
        listed = (
            parse_urls("\n".join(urls.splitlines()), Path("the list"))
            if isinstance(urls, str)
            else UrlList.of(urls)
        )
        if listed.bad or not listed.urls:
            raise InputError("\n".join(listed.problems[:20]) or "no URL was given.")
        given = (
            parse_json(self.definitions, "the definition")
            if isinstance(self.definitions, str)
            else self.definitions
        )
        numbered = enumerate(given if isinstance(given, list) and given else [given], 1)
        loaded = [definition.parse(data, f"definition {number}") for number, data in numbered]
        if faults := [fault for parsed in loaded for fault in parsed.faults]:
            raise InputError("\n".join(faults))
        if named := [parsed.name for parsed in loaded if parsed.login]:
            raise InputError(
                f"{named[0]}: login needs a secret from the environment, which a submitted job never gets. "
                "Run it with gleanery scrape --env."
            )
        config = startup.config_for(loaded, self.download, self.headless, None, Access())
        settings = startup.settings_for(self.per_minute, self.contact or server.contact)
        request = startup.ScrapeRequest(listed, listed.urls[0], config, settings, False, False, new_run=True)
        return lambda db: startup.open_run(workspace, db, request)
