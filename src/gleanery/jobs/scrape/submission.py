"""The JSON by which a server is asked for a scrape."""

from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from gleanery.inputs.access import Access
from gleanery.inputs.jsonfile import parse_json
from gleanery.inputs.urllist import UrlList, parse_urls
from gleanery.jobs.driver import Opener
from gleanery.jobs.scrape import definition, main_text, startup
from gleanery.jobs.scrape.listing import MAX_PAGES
from gleanery.jobs.scrape.results import newest
from gleanery.jobs.submission import ServerConfig, Submission, credentials_of
from gleanery.model.errors import InputError
from gleanery.model.settings import contact_in
from gleanery.store import scopes
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace


class Scrape(Submission):
    """A request to start a scrape."""

    job: Literal["scrape"]
    urls: list[str] | str = Field(description="A list, or the text of one.")
    definitions: list[dict[str, Any]] | dict[str, Any] | str | None = Field(
        None,
        description="A scraperJSON definition, a list of them, or the text of either. "
        "Without one, each URL gives its main text.",
    )
    per_minute: float = Field(default=20, ge=0.001, le=1e6)
    download: bool = True
    headless: bool | None = None
    contact: str | None = None
    max_pages: int = Field(default=MAX_PAGES, ge=1, le=10**9, description="Of each listing.")

    @classmethod
    def why_unrepeatable(cls, run: Run) -> str:
        return "it read a WARC file" if run.config["warc"] else credentials_of(run)

    @classmethod
    def of_run(cls, db: Db, run: Run, server: ServerConfig, *, only_failed: bool = False) -> "Scrape":
        return cls(
            job="scrape",
            urls=[scope.name for scope in newest(db, run.id) if scope.state != scopes.State.LEFT],
            definitions=list(run.config["definitions"].values()) or None,
            per_minute=min(max(round(60 / run.settings.delay, 3), 0.001), 1e6),
            download=run.config["download"],
            headless=run.config["headless"],
            contact=contact_in(run.settings.user_agent),
            max_pages=run.config.get("max_pages", MAX_PAGES),
        )

    def prepare(self, workspace: Workspace, server: ServerConfig) -> Opener:
        listed, loaded = self.url_list(), self.compiled()
        if not loaded:
            main_text.check_detector()
        config = startup.config_for(loaded, self.download, self.headless, None, Access(), self.max_pages)
        settings = startup.settings_for(self.per_minute, self.contact or server.contact)
        request = startup.ScrapeRequest(listed, listed.urls[0], config, settings, False, False, new_run=True)
        return lambda db: startup.open_run(workspace, db, request)

    def with_texts(self, run: Run, texts: dict[str, str]) -> "Scrape":
        changed = run.config["definitions"] | {name: parse_json(text, name) for name, text in texts.items()}
        only, *others = changed.values()
        return self.model_copy(update={"definitions": [only, *others] if others else only})

    def url_list(self) -> UrlList:
        """Return the URLs, among which a bare host name stands for its home page. Raise InputError."""
        if isinstance(self.urls, str):
            listed = parse_urls("\n".join(self.urls.splitlines()), Path("the list"), hosts=True)
        else:
            listed = UrlList.of(self.urls, hosts=True)
        if listed.bad or not listed.urls:
            raise InputError("\n".join(listed.problems[:20]) or "no URL was given.")
        return listed

    def compiled(self) -> list[definition.Definition]:
        """Return the definitions. Raise InputError if one has a mistake, or needs a secret."""
        given: Any = self.definitions
        if given is None:
            return []
        given = parse_json(given, "the definition") if isinstance(given, str) else given
        numbered = enumerate(given if isinstance(given, list) and given else [given], 1)
        loaded = [definition.parse(data, f"definition {number}") for number, data in numbered]
        if faults := [fault for parsed in loaded for fault in parsed.faults]:
            raise InputError("\n".join(faults))
        if named := [parsed.name for parsed in loaded if parsed.login]:
            raise InputError(
                f"{named[0]}: login needs a secret from the environment, which a submitted job never gets. "
                "Run it with gleanery scrape --env."
            )
        return loaded
