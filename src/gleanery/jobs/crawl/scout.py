"""The scout, which judges by a sample of a site's pages whether the rest is worth crawling.

The counts live in the state of the site's queue. A site that the scout has kept stays kept. Any other
verdict is computed from the counts, so a resumed crawl with another rule judges the same sample anew.
"""

from typing import NamedTuple

from gleanery.jobs.crawl.config import Config
from gleanery.model.request import Json
from gleanery.model.units import MB, count, duration, size

MAX_GAP = 60  # seconds; in a longer gap a site had nothing to do
UNJUDGED = "unjudged"  # the key in the state of a site that was read from an archive


class Closing(NamedTuple):
    """Why a site is crawled no further."""

    cause: str  # a short label, by which dropped sites are counted
    reason: str  # a sentence with this site's figures


def count_time(state: Json, config: Config, now: float, since: float) -> None:
    """Add the time since a site's last request, unless that came before this command began at `since`."""
    if state.get("last", 0) >= since:
        gap = min(max(now - state["last"], 0), max(MAX_GAP, 10 * config.crawl_delay))
        state["seconds"] = state.get("seconds", 0) + gap
    state["last"] = now


def count_page(state: Json, config: Config, language: str, bytes_: int) -> None:
    """Count a fetched page, and judge the site once its sample is complete."""
    state["pages"] = state.get("pages", 0) + 1
    state["bytes"] = state.get("bytes", 0) + bytes_
    languages = state.setdefault("languages", {})
    languages[language] = languages.get(language, 0) + 1
    if is_scouting(state, config) and state["pages"] >= config.scout_steps:
        state["sample"] = dict(languages)
    if not (is_scouting(state, config) or _drop_cause(state, config)):
        state["kept"] = True


def is_scouting(state: Json, config: Config) -> bool:
    """Return whether a site's sample is still being taken."""
    return "kept" not in state and sum(state.get("sample", {}).values()) < config.scout_steps


def shortfall(sample: dict[str, int], config: Config) -> str:
    """Return how a sample, given as pages by language, fails the scout's rule, or "" if it passes."""
    wanted = sum(language in sample for language in config.langs_of_interest)
    mandatory = config.mandatory_lang
    if not wanted and (mandatory or config.min_langs_in_site):
        return "no wanted language"
    if mandatory and mandatory not in sample:
        return f"no {mandatory}"
    if mandatory and sample[mandatory] * 100 < config.min_percent_mandatory_lang * sum(sample.values()):
        return f"under {config.min_percent_mandatory_lang:g}% {mandatory}"
    if wanted < config.min_langs_in_site:
        return f"fewer than {config.min_langs_in_site} wanted languages"
    return ""


def _drop_cause(state: Json, config: Config) -> str:
    return "" if "kept" in state else shortfall(state["sample"], config)


def is_dropped(state: Json, config: Config) -> bool:
    """Return whether a site's sample is complete and fails the scout's rule."""
    return not is_scouting(state, config) and bool(_drop_cause(state, config))


def closing(state: Json, config: Config) -> Closing | None:
    """Return why a site must be closed, if the scout has dropped it or it has reached a limit."""
    if is_dropped(state, config):
        return Closing(_drop_cause(state, config), verdict(state, config))
    if config.max_size_per_site and state.get("bytes", 0) >= config.max_size_per_site * MB:
        return Closing("max_size_per_site", f"it reached max_size_per_site with {size(state['bytes'])}")
    if config.max_time_per_site and state.get("seconds", 0) >= config.max_time_per_site:
        return Closing(
            "max_time_per_site", f"it reached max_time_per_site after {duration(state['seconds'])}"
        )
    return None


def verdict(state: Json, config: Config) -> str:
    """Return in words what the scout has made of a site so far."""
    if UNJUDGED in state:
        return f"the scout judges no archive, and this one gave {_describe_sample(state['languages'])}"
    if is_scouting(state, config):
        so_far = _describe_sample(state.get("languages", {}))
        return f"the scout judges it at {config.scout_steps:,} pages, and has seen {so_far}"
    cause, sample = _drop_cause(state, config), _describe_sample(state["sample"])
    return f"the scout dropped it: {cause} in {sample}" if cause else f"the scout kept it on {sample}"


def _describe_sample(sample: dict[str, int]) -> str:
    shares = ", ".join(
        f"{language} {n:,}" for language, n in sorted(sample.items(), key=lambda pair: -pair[1])
    )
    return count(sum(sample.values()), "page") + (f" ({shares})" if shares else "")
