"""A crawl's options: linguacrawl's, with its defaults, and those that gleanery adds."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from annotated_types import Interval, MinLen

from gleanery.model.progress import BYTES, PAGES
from gleanery.model.settings import Settings
from gleanery.model.units import MB
from gleanery.model.urls import authority

JOB = "crawl"
SOURCES = "from_warc"  # the key of the archives' paths in a run's configuration, if it reads any
EARLIER = "refreshes"  # the key of the runs that a refresh builds on: a crawl, and then its refreshes so far
MAX_SITEMAP = 50 * 1024 * 1024  # bytes, the limit of sitemaps.org

Text = Annotated[str, MinLen(1)]
Count = Annotated[int, Interval(ge=1, le=10**15)]
Amount = Annotated[float, Interval(gt=0, le=10**12)]


@dataclass(frozen=True, slots=True)
class Config:
    """A crawl's options, with their defaults and limits. A run stores them under these names."""

    user_agent: Text
    langs_of_interest: Annotated[list[str], MinLen(1)]
    output_dir: Text
    seed_urls: list[str] = field(default_factory=list)
    seed_urls_from_file: str | None = None
    accepted_tlds: list[str] = field(default_factory=list)
    accepted_content: Text = "(text/html)"
    verbose: bool = False
    max_jobs: Annotated[int, Interval(ge=1, le=256)] = 1
    resume_crawling: bool = False
    crawl_delay: Annotated[float, Interval(ge=0, le=86_400)] = 3
    max_time_per_site: Amount | None = None  # seconds
    max_size_per_site: Amount | None = None  # MB
    connection_timeout: Annotated[float, Interval(ge=0.01, le=3600)] = 30
    prefix_filter: list[str] = field(default_factory=list)
    max_folder_tree_depth: Annotated[int, Interval(ge=0)] = 20
    max_attempts: Annotated[int, Interval(ge=0, le=100)] = 3
    url_blacklist: list[str] = field(default_factory=list)
    scout_steps: Count = 200
    min_langs_in_site: Annotated[int, Interval(ge=0)] = 2
    mandatory_lang: str | None = None
    min_percent_mandatory_lang: Annotated[float, Interval(ge=0, le=100)] = 10
    custom_fasttext_langid: str | None = None
    # The options that gleanery adds:
    max_pages: Count | None = None
    max_size: Amount | None = None  # MB
    max_time: Amount | None = None  # seconds
    max_page_size: Annotated[float, Interval(ge=0.001, le=1000)] = 20  # MB
    max_connections: Count = 4000
    text_extractor: Literal["builtin", "fast", "trafilatura"] = "builtin"
    site_files: bool = True
    allow_private: list[str] = field(default_factory=list)

    def settings(self) -> Settings:
        """Return the engine's settings for these options."""
        budget = {PAGES: self.max_pages, BYTES: self.max_size and round(self.max_size * MB)}
        return Settings(
            delay=self.crawl_delay,
            user_agent=self.user_agent,
            attempts=max(self.max_attempts, 1),
            connect_timeout=self.connection_timeout,
            idle_timeout=self.connection_timeout,
            page_timeout=4 * self.connection_timeout,
            download_timeout=12 * self.connection_timeout,
            max_page=round(self.max_page_size * MB),
            max_download=MAX_SITEMAP,
            connections=self.max_connections,
            parks=True,
            budget={name: int(limit) for name, limit in budget.items() if limit},
            private=sorted({*map(authority, self.seed_urls), *self.allow_private}),
        )
