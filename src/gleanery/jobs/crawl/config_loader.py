"""The loader of a crawl's configuration, which checks and normalises it before any request is made."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gleanery.inputs.options_file import Options
from gleanery.inputs.urllist import UrlList, read_urls
from gleanery.inputs.yaml_loader import Yaml
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.crawl_scope import READABLE
from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.extras import require
from gleanery.model.request import Json
from gleanery.page.text import languages
from gleanery.page.text.language import Detector
from gleanery.page.text.languages import Languages
from gleanery.runners.process import cores

_CURLY_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e")
_BETWEEN_SEEDS = re.compile(r",\s*(?=https?://)|,\s+")


class LoadedConfig(NamedTuple):
    """A checked configuration, with its file's name, its language tables and the warnings for the user."""

    name: str
    config: Config
    languages: Languages
    warnings: list[str]


def load(path: Path, *, from_warc: bool = False) -> LoadedConfig:
    """Return the configuration in a file. Raise InputError, with the line and the fix, for a mistake."""
    return from_options(Options(path), from_warc=from_warc)


def from_options(options: Options, *, from_warc: bool = False) -> LoadedConfig:
    """Check and normalise a configuration that has been parsed. Raise InputError for a mistake.

    With `from_warc` it needs no seed, and some options have other defaults.
    """
    _check_quotes(options)
    config = options.build(Config)
    warnings: list[str] = []
    if not config.user_agent.strip().isprintable():
        raise options.at("user_agent").error("must be one line of text.")
    if config.text_extractor == "trafilatura":
        require("trafilatura", "trafilatura", f"{options.at('text_extractor').where}: this extractor")
    blacklist = [name for entry in config.url_blacklist for name in _split_blacklist_entry(entry)]
    config = replace(
        config, url_blacklist=blacklist, accepted_content=config.accepted_content.replace(", ", "|")
    )
    _check_patterns(options, config)
    _check_content(options, config)
    config = replace(
        config,
        user_agent=config.user_agent.strip(),
        output_dir=str(_expand_home(options, "output_dir", config.output_dir)),
        seed_urls=_seeds(options, config, warnings),
        accepted_tlds=[_tld(options, index, tld) for index, tld in _words(config.accepted_tlds)],
        custom_fasttext_langid=_model_path(options, config),
    )
    if not (config.seed_urls or from_warc):
        raise InputError(
            f"{options.path}: has no seeds. Add seed_urls, or seed_urls_from_file. "
            "Only a crawl with --from-warc needs none."
        )
    if from_warc:
        config = _with_defaults_for_archives(options, config)
    config, tables = _languages(options, config)
    return LoadedConfig(
        options.path.name, _lower_unreachable_minimum(options, config, warnings), tables, warnings
    )


def _with_defaults_for_archives(options: Options, config: Config) -> Config:
    # Common Crawl has about as many sites as pages, and their files would take longer than all the rest.
    defaults: Json = {"max_jobs": cores(), "site_files": False}
    return replace(
        config, **{key: value for key, value in defaults.items() if options.values.get(key) is None}
    )


def _words(entries: list[str]) -> list[tuple[int, str]]:
    """Return each word with the index of its entry. One entry may hold several, as in "es, cat"."""
    return [(index, word) for index, entry in enumerate(entries) for word in re.findall(r"[^\s,;]+", entry)]


def _split_blacklist_entry(entry: str) -> list[str]:
    """Split an entry of the blacklist at its commas, except those that may be part of a pattern."""
    return re.split(", ?" if re.fullmatch(r"[\w*., -]+", entry) else ", ", entry)


def _find_file(options: Options, key: str, name: str) -> Path:
    """Find a file relative to the working folder, as linguacrawl does, or else beside the configuration."""
    path = _expand_home(options, key, name)
    if existing := next(filter(os.path.exists, (path, options.path.parent / path)), None):
        return existing
    raise options.at(key).error(f"names {path}, and there is no such file. Check its folder.")


def _expand_home(options: Options, key: str, name: str) -> Path:
    try:
        return Path(name).expanduser()
    except RuntimeError:
        raise options.at(key).error(f"names {name}, and there is no such user. Start it with ~/.") from None


def _check_quotes(options: Options) -> None:
    for name, value in options.values.items():
        for index, text in enumerate(value if isinstance(value, list) else [value]):
            if isinstance(text, str) and text.startswith(_CURLY_QUOTES):
                fix = "has curly quotes, as a word processor makes them. Write straight ones."
                raise options.at(name, index).error(fix)


def _check_patterns(options: Options, config: Config) -> None:
    lists = {
        "accepted_content": [config.accepted_content],
        "prefix_filter": config.prefix_filter,
        "url_blacklist": config.url_blacklist,
    }
    for name, patterns in lists.items():
        for index, pattern in enumerate(patterns):
            try:
                re.compile(pattern.removeprefix("*") if name == "url_blacklist" else pattern)
            except (re.error, OverflowError, RecursionError) as error:
                fix = "Put a backslash before a sign that is meant literally."
                raise options.at(name, index).error(
                    f"has {pattern!r}, which is no regular expression: {error}. {fix}"
                ) from None


def _check_content(options: Options, config: Config) -> None:
    types = [*READABLE, *(f"{mime}; charset=utf-8" for mime in READABLE)]
    if not any(map(re.compile(config.accepted_content, re.IGNORECASE).search, types)):
        raise options.at("accepted_content").error(
            f"admits no type that can be read. Use some of {'|'.join(READABLE)}."
        )


def _seeds(options: Options, config: Config, warnings: list[str]) -> list[str]:
    listed = UrlList()
    if config.seed_urls_from_file:
        if config.seed_urls:
            warnings.append(
                f"{options.at('seed_urls').where}: seed_urls is not used, since seed_urls_from_file is set."
            )
        listed = read_urls(_find_file(options, "seed_urls_from_file", config.seed_urls_from_file), hosts=True)
        warnings += listed.problems[:20]
    else:
        for index, entry in enumerate(config.seed_urls):
            for seed in [entry] if "?" in entry else _BETWEEN_SEEDS.split(entry):
                listed.add(seed.strip(), options.at("seed_urls", index).where, hosts=True)
    if listed.bad and not (config.seed_urls_from_file and listed.urls):
        raise InputError("\n".join(listed.problems[:20]))
    return list(dict.fromkeys(url.partition("#")[0] for url in listed.urls))


def _tld(options: Options, index: int, tld: str) -> str:
    name = tld.lstrip("*.")
    if not re.fullmatch(r"[\w.-]+", name) or not (url := urls.fetchable(f"http://{name}/")):
        raise options.at("accepted_tlds", index).error(
            f"has {tld!r}, which is no domain. Write it like cat or co.uk."
        )
    return urls.host(url)


def _model_path(options: Options, config: Config) -> str | None:
    if not config.custom_fasttext_langid:
        return None
    return str(_find_file(options, "custom_fasttext_langid", config.custom_fasttext_langid).resolve())


def _languages(options: Options, config: Config) -> tuple[Config, Languages]:
    """Return the configuration with canonical language codes, and the tables for those languages."""
    try:
        labels = Detector(config.custom_fasttext_langid).labels()
    except InputError as error:
        raise type(error)(f"{options.at('custom_fasttext_langid').where}: {error}") from None

    def recognised(node: Yaml, given: str) -> str:
        if code := languages.recognise(given, labels):
            return code
        if config.custom_fasttext_langid:
            fix = "which the model does not know. Use an ISO 639 code among its labels"
        else:
            fix = "which CLD2 cannot recognise. Check the ISO 639 code, or name a custom_fasttext_langid"
        raise node.error(f"has {given!r}, {fix}.{languages.guess(given, labels)}")

    given = _words(config.langs_of_interest)
    wanted = list(
        dict.fromkeys(recognised(options.at("langs_of_interest", index), code) for index, code in given)
    )
    if not wanted:
        raise options.at("langs_of_interest").error("is empty. Give it a value.")
    mandatory = (
        recognised(options.at("mandatory_lang"), config.mandatory_lang) if config.mandatory_lang else None
    )
    if mandatory and mandatory not in wanted:
        raise options.at("mandatory_lang").error(
            f"is {mandatory}, so no site could be kept. Add it to langs_of_interest."
        )
    config = replace(config, langs_of_interest=wanted, mandatory_lang=mandatory)
    return config, languages.describe(wanted, labels)


def _lower_unreachable_minimum(options: Options, config: Config, warnings: list[str]) -> Config:
    """Lower min_langs_in_site if no site could meet it."""
    reachable = min(len(config.langs_of_interest), config.scout_steps)
    if config.mandatory_lang and config.min_percent_mandatory_lang:
        others = config.scout_steps * (100 - config.min_percent_mandatory_lang) // 100
        reachable = min(reachable, 1 + int(others))
    if config.min_langs_in_site <= reachable:
        return config
    if "min_langs_in_site" in options.values:
        warnings.append(
            f"{options.at('min_langs_in_site').where}: no site could show {config.min_langs_in_site} wanted "
            f"languages under these options, so min_langs_in_site is taken as {reachable}."
        )
    return replace(config, min_langs_in_site=reachable)
