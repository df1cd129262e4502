"""The JSON by which a server is asked for a crawl."""

import json
import os
from dataclasses import asdict, replace
from pathlib import Path
from typing import Literal

from pydantic import Field

from gleanery.inputs.access import Access
from gleanery.inputs.options_file import Options
from gleanery.jobs.crawl import config_loader, startup
from gleanery.jobs.crawl.config import EARLIER, SOURCES, Config
from gleanery.jobs.crawl.refresh.startup import last_named, open_after
from gleanery.jobs.driver import Opener
from gleanery.jobs.submission import ServerConfig, Submission, credentials_of
from gleanery.store.database import Db
from gleanery.store.runs import Run
from gleanery.workspace.folder import Workspace

_OPERATOR_ONLY = ("seed_urls_from_file", "custom_fasttext_langid", "allow_private")


class Crawl(Submission):
    """A request to start a crawl."""

    job: Literal["crawl"]
    config: str = Field(description="A crawl's YAML. Its output_dir is ignored.")
    refresh: bool = Field(
        False,
        description="Whether to visit again the last crawl with these languages and this first seed. "
        "If there is none, it is crawled.",
    )

    @classmethod
    def why_unrepeatable(cls, run: Run) -> str:
        has_files = SOURCES in run.config or run.config["options"]["custom_fasttext_langid"]
        return "it read files on the server" if has_files else credentials_of(run)

    @classmethod
    def of_run(cls, db: Db, run: Run, server: ServerConfig, *, only_failed: bool = False) -> "Crawl":
        stored = asdict(Config(**run.config["options"]))
        defaults = asdict(Config("", [], "")) | {
            name: stored[name] for name in (*_OPERATOR_ONLY, "output_dir")
        }
        options = {name: value for name, value in stored.items() if value != defaults[name]}
        text = "".join(f"{name}: {json.dumps(value)}\n" for name, value in options.items())
        return cls(job="crawl", config=text, refresh=EARLIER in run.config)

    def prepare(self, workspace: Workspace, server: ServerConfig) -> Opener:
        options = Options(Path("the configuration"), self.config)
        if forbidden := next((key for key in _OPERATOR_ONLY if options.values.get(key)), None):
            raise options.at(forbidden).error("can be used only on the command line. Remove it.")
        options.values["output_dir"] = str(workspace.folder)
        loaded = config_loader.from_options(options)
        config = replace(loaded.config, max_jobs=min(loaded.config.max_jobs, os.cpu_count() or 1))
        name = f"{', '.join(config.langs_of_interest)} from {config.seed_urls[0]}"
        loaded, access = loaded._replace(name=name, config=config), Access().reference()

        def open_run(db: Db) -> Run:
            if self.refresh and (last := last_named(db, name)):
                return open_after(workspace, db, loaded, None, access, last)
            return startup.open_run(workspace, db, loaded, None, access, new_run=True)

        return open_run
