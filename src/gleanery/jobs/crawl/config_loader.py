"""A configuration file, checked and put in its plain form before any request."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from gleanery.inputs.urllist import UrlList, read_urls
from gleanery.inputs.yamlfile import Options
from gleanery.inputs.yamltree import Yaml
from gleanery.jobs.crawl import languages
from gleanery.jobs.crawl.config import Config
from gleanery.jobs.crawl.crawl_scope import READABLE
from gleanery.jobs.crawl.languages import Languages
from gleanery.model import urls
from gleanery.model.errors import InputError
from gleanery.model.extras import require
from gleanery.page.language import Detector

_CURLY_QUOTES = tuple("\u2018\u2019\u201c\u201d\u201e")
_BETWEEN_SEEDS = re.compile(r",\s*(?=https?://)|,\s+")


class LoadedConfig(NamedTuple):
    name: str
    config: Config
    languages: Languages
    warnings: list[str]


def load(path: Path) -> LoadedConfig:
    return from_options(Options(path))


def from_options(options: Options) -> LoadedConfig:
    _check_quotes(options)
    config = options.build(Config)
    warnings: list[str] = []
    if not config.user_agent.strip().isprintable():
        raise options.at("user_agent").error("must be one line of text.")
    if config.text_extractor == "trafilatura":
        require("trafilatura", "trafilatura", f"{options.at('text_extractor').where}: this extractor")
    blacklist = [name for entry in config.url_blacklist for name in _names(entry)]
    config = replace(
        config, url_blacklist=blacklist, accepted_content=config.accepted_content.replace(", ", "|")
    )
    _check_patterns(options, config)
    _check_content(options, config)
    config = replace(
        config,
        user_agent=config.user_agent.strip(),
        output_dir=str(_from_home(options, "output_dir", config.output_dir)),
        seed_urls=_seeds(options, config, warnings),
        accepted_tlds=[_tld(options, place, tld) for place, tld in _words(config.accepted_tlds)],
        custom_fasttext_langid=_model(options, config),
    )
    config, known = _languages(options, config)
    return LoadedConfig(options.path.name, _reachable(options, config, warnings), known, warnings)


def _words(entries: list[str]) -> list[tuple[int, str]]:
    """Also from a list that was written without brackets, as in "es, cat"."""
    return [(place, word) for place, entry in enumerate(entries) for word in re.findall(r"[^\s,;]+", entry)]


def _names(entry: str) -> list[str]:
    """Names with commas between are a list, and no pattern. So is anything with a space after them."""
    return re.split(", ?" if re.fullmatch(r"[\w*., -]+", entry) else ", ", entry)


def _file(options: Options, key: str, name: str) -> Path:
    """Relative to the working folder, as in linguacrawl, or else beside the configuration."""
    path = _from_home(options, key, name)
    if found := next(filter(os.path.exists, (path, options.path.parent / path)), None):
        return found
    raise options.at(key).error(f"names {path}, and there is no such file. Check its folder.")


def _from_home(options: Options, key: str, name: str) -> Path:
    try:
        return Path(name).expanduser()
    except RuntimeError:
        raise options.at(key).error(f"names {name}, and there is no such user. Start it with ~/.") from None


def _check_quotes(options: Options) -> None:
    for name, value in options.values.items():
        for place, text in enumerate(value if isinstance(value, list) else [value]):
            if isinstance(text, str) and text.startswith(_CURLY_QUOTES):
                fix = "has curly quotes, as a word processor makes them. Write straight ones."
                raise options.at(name, place).error(fix)


def _check_patterns(options: Options, config: Config) -> None:
    lists = {
        "accepted_content": [config.accepted_content],
        "prefix_filter": config.prefix_filter,
        "url_blacklist": config.url_blacklist,
    }
    for name, patterns in lists.items():
        for place, pattern in enumerate(patterns):
            try:
                re.compile(pattern.removeprefix("*") if name == "url_blacklist" else pattern)
            except (re.error, OverflowError, RecursionError) as error:
                fix = "Put a backslash before a sign that is meant literally."
                raise options.at(name, place).error(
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
        listed = read_urls(_file(options, "seed_urls_from_file", config.seed_urls_from_file), hosts=True)
        warnings += listed.problems[:20]
    else:
        for place, entry in enumerate(config.seed_urls):
            for seed in [entry] if "?" in entry else _BETWEEN_SEEDS.split(entry):
                listed.add(seed.strip(), options.at("seed_urls", place).where, hosts=True)
    if listed.bad and not (config.seed_urls_from_file and listed.urls):
        raise InputError("\n".join(listed.problems[:20]))
    if not listed.urls:
        raise InputError(f"{options.path}: has no seeds. Add seed_urls, or seed_urls_from_file.")
    return list(dict.fromkeys(url.partition("#")[0] for url in listed.urls))


def _tld(options: Options, place: int, tld: str) -> str:
    if not re.fullmatch(r"[\w.-]+", name := tld.lstrip("*.")) or not (
        url := urls.fetchable(f"http://{name}/")
    ):
        raise options.at("accepted_tlds", place).error(
            f"has {tld!r}, which is no domain. Write it like cat or co.uk."
        )
    return urls.host(url)


def _model(options: Options, config: Config) -> str | None:
    if not config.custom_fasttext_langid:
        return None
    return str(_file(options, "custom_fasttext_langid", config.custom_fasttext_langid).resolve())


def _languages(options: Options, config: Config) -> tuple[Config, Languages]:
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
        dict.fromkeys(recognised(options.at("langs_of_interest", place), code) for place, code in given)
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
    return replace(config, langs_of_interest=wanted, mandatory_lang=mandatory), languages.describe(
        wanted, labels
    )


def _reachable(options: Options, config: Config, warnings: list[str]) -> Config:
    """Lower a scout's rule that no site could meet."""
    most = min(len(config.langs_of_interest), config.scout_steps)
    if config.mandatory_lang and config.min_percent_mandatory_lang:
        others = config.scout_steps * (100 - config.min_percent_mandatory_lang) // 100
        most = min(most, 1 + int(others))
    if config.min_langs_in_site <= most:
        return config
    if "min_langs_in_site" in options.values:
        warnings.append(
            f"{options.at('min_langs_in_site').where}: no site could show {config.min_langs_in_site} wanted "
            f"languages under these options, so min_langs_in_site is taken as {most}."
        )
    return replace(config, min_langs_in_site=most)
