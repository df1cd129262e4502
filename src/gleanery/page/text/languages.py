"""Language codes and names, by Unicode's CLDR. They are looked up once, so that workers need no tables."""

import functools
import re
import unicodedata
from dataclasses import dataclass

_RETIRED = ("in", "iw", "ji", "jw", "mo")
_SAME = {"nb": "no", "no": "nb"}  # Detectors label Bokmål as either.
# Names that language menus use, and CLDR does not.
_ALSO_CALLED = {
    "ca": ("valencià", "valenciano", "valencian"),
    "es": ("castellano", "castellà", "castelán", "gaztelania", "gaztelera", "cast"),
    "eu": ("euskaraz",),
    "fa": ("farsi",),
    "nl": ("vlaams",),
    "oc": ("aranés", "aranès"),
}


@dataclass(frozen=True, slots=True)
class Languages:
    """The tables by which a worker maps labels, tags and names to language codes."""

    codes: dict[str, str]  # the code for each of the detector's labels
    tags: dict[str, str]  # the wanted language that each lower-case tag stands for
    names: dict[str, str]  # the wanted language that each lower-case name stands for


def recognise(given: str, labels: list[str]) -> str | None:
    """Return the code for a language that the user wrote, or None if no label of the detector has it."""
    language, _, rest = given.strip().replace("_", "-").partition("-")
    code, known = _canonical(language), {_canonical(label) for label in labels}
    if len(rest) == 4 and (scripted := f"{code}-{rest.title()}") != "zh-Hans":  # CLD2 labels zh-Hans as zh.
        return scripted if scripted in map(_with_script, labels) else None
    return code if code in known or _SAME.get(code) in known else None


def guess(given: str, labels: list[str]) -> str:
    """Return a sentence to add to an error, if the user wrote a language's name or a needless script."""
    if code := recognise(_canonical(given), labels):
        return f" Without a script, as {code}, it is known."
    return f" The code of {given} is {code}." if (code := code_of(given)) else ""


def code_of(name: str) -> str | None:
    """Return the code of the language that has this English name, in any letter case."""
    return next((code for code, known in _names_in("en").items() if known.lower() == name.lower()), None)


def name_of(code: str) -> str:
    """Return a language's English name, or its code if it has none."""
    return _names_in("en").get(code, code)


def describe(wanted: list[str], labels: list[str]) -> Languages:
    """Build the tables for the wanted languages and a detector's labels."""
    codes = {}
    for label in labels:
        code = _canonical(label)
        codes[label] = next(
            (candidate for candidate in (_with_script(label), code, _SAME.get(code)) if candidate in wanted),
            code,
        )
    tags: dict[str, str] = {}
    names: dict[str, str] = {}
    for code in wanted:
        language = code.partition("-")[0]
        others = [old for old, new in _aliases().items() if new == language and len(old) == 3]
        tags |= dict.fromkeys(filter(None, (language, *others, _SAME.get(language))), code)
        # A menu may name a language in itself, in English or in another wanted language.
        called = [_names_in(reader.partition("-")[0]).get(language) for reader in ("en", *wanted)]
        called += _ALSO_CALLED.get(language, ())
        names |= {form: code for name in called if name for form in (name.casefold(), _unaccented(name))}
    return Languages(codes, tags, names)


@functools.cache
def _names_in(language: str) -> dict[str, str]:
    from babel import localedata

    language = {"nb": "no", "tl": "fil"}.get(language, language)  # where CLDR keeps their names
    return dict(localedata.load(language)["languages"]) if localedata.exists(language) else {}


@functools.cache
def _aliases() -> dict[str, str]:
    from babel.core import get_global

    return dict(get_global("language_aliases")) | {"fil": "tl", "tgl": "tl", "hbs": "sh"}


def _canonical(label: str) -> str:
    """Return a language's two-letter code if it has one, and otherwise its three-letter code."""
    code = re.split(r"[-_]", label.lower())[0]
    if len(code) == 2 and code not in _RETIRED:
        return code
    return code if "_" in (alias := _aliases().get(code, code)) else alias


def _with_script(label: str) -> str:
    return f"{_canonical(label)}-{label[-4:]}" if re.search(r"[-_][A-Z][a-z]{3}$", label) else ""


def _unaccented(name: str) -> str:
    return "".join(c for c in unicodedata.normalize("NFD", name.casefold()) if not "\u0300" <= c <= "\u036f")
