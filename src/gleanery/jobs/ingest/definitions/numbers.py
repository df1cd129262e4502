"""Numbers and amounts of money, read with a locale's digits, marks and grouping."""

import functools
import re
from decimal import Decimal

import babel.numbers

from gleanery.jobs.ingest.definitions.locales import Locale, simplify

_PLAIN = re.compile(r"([0-9]+(?:\.[0-9]{2})?)")
_PLAIN_MONEY = re.compile(rf"\$?{_PLAIN.pattern}")
_EXPONENT = re.compile(r"\d(\.\d+)?[eE][+-]?\d{1,2}")  # Java writes ten million as 1.0E7
_COMMON_CURRENCIES = r"[A-Z]{0,3}[$€£¥₹]|Rs\.?|Fr\."
_ARABIC_POINT, _ARABIC_GROUP = "٫", "٬"


def read_number(text: str, kind: str, locale: Locale) -> int | float:
    """Return the value of an "int", a "number" or "money". Raise ValueError or OverflowError."""
    plain = (_PLAIN_MONEY if kind == "money" else _PLAIN).fullmatch(text)  # as most are
    number = Decimal(plain[1]) if plain else _signed(simplify(text), kind, locale)
    if abs(number) >= 2**53:
        raise OverflowError
    if kind == "int" and number != int(number):
        raise ValueError("is not a whole number")
    return int(number) if number == int(number) else float(number)


def _signed(text: str, kind: str, locale: Locale) -> Decimal:
    # The digits run from the first to the last, so a currency or a sign counts only at either end.
    found = re.fullmatch(r"(\D*)(\d(?:.*\d)?)(\D*)", text)
    if not found:
        raise _unreadable(kind)
    before, digits, after = found.groups()
    if kind == "money":
        after = re.sub(r"^[.,][-–—]+", "", after)  # "30,-" is thirty exactly
        if re.search(r"[A-Z]{3}\.$", before):  # "USD.50" may be fifty, or a half
            raise _unreadable(kind)
        before, after = (_currencies(locale).sub("", side) for side in (before, after))
    if before.endswith((".", ",", _ARABIC_POINT)):
        before, digits = before[:-1], f"0{before[-1]}{digits}"
    signs = f"{before}#{after}".replace(" ", "")
    if signs in ("#", "+#"):
        return _unsigned(digits, kind, locale)
    if signs in ("-#", "(#)", "(-#)") or (signs == "#-" and _has_trailing_minus(locale)):
        return -_unsigned(digits, kind, locale)
    raise _unreadable(kind)


def _unsigned(text: str, kind: str, locale: Locale) -> Decimal:
    if _EXPONENT.fullmatch(text):
        return Decimal(text)
    symbols = locale.cldr.number_symbols["latn"]
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):
        mark = text[-4]
        if kind == "money" and mark == "." and not locale.is_given:
            raise ValueError(
                "may have a decimal point or thousands. Give the region a locale, like 'locale: en-US'"
            )
        if kind == "number" and mark not in (symbols["decimal"], symbols["group"]):
            raise ValueError("may have decimals or thousands, as its mark is not one of the locale's")
    whole, point, decimals = text.replace(_ARABIC_POINT, symbols["decimal"]).partition(symbols["decimal"])
    if (whole.isdecimal() or _grouped(locale).fullmatch(whole)) and (decimals.isdecimal() or not point):
        return Decimal(f"{''.join(filter(str.isdecimal, whole))}.{decimals or 0}")
    if re.fullmatch(r"\d+\.\d+", text):  # a point that cannot stand between thousands is decimal anywhere
        return Decimal(text)
    raise _unreadable(kind)


def _unreadable(kind: str) -> ValueError:
    return ValueError("is not an amount" if kind == "money" else "is not a number")


def _patterns(locale: Locale) -> list[babel.numbers.NumberPattern]:
    return [locale.cldr.decimal_formats[None], locale.cldr.currency_formats["standard"]]


def _has_trailing_minus(locale: Locale) -> bool:
    return any("-" in pattern.suffix[1] for pattern in _patterns(locale))


@functools.cache
def _grouped(locale: Locale) -> re.Pattern[str]:
    """Return a pattern for digits in threes or in the locale's own groups, with one mark between all."""
    marks = re.escape(f" '.,{_ARABIC_GROUP}{simplify(locale.cldr.number_symbols['latn']['group'])}")
    sizes = {(3, 3), *(pattern.grouping for pattern in _patterns(locale))}
    options = (
        rf"(?!0+\D)\d{{1,{rest}}}(?P<mark{n}>[{marks}])(?:\d{{{rest}}}(?P=mark{n}))*\d{{{last}}}"
        for n, (last, rest) in enumerate(sizes)
    )
    return re.compile("|".join(options))


@functools.cache
def _currencies(locale: Locale) -> re.Pattern[str]:
    """Return a pattern for every currency's code, and for the locale's symbols with or without their dot."""
    symbols = {simplify(symbol) for symbol in locale.cldr.currency_symbols.values()}
    symbols |= {symbol.rstrip(".") for symbol in symbols} | babel.numbers.list_currencies()
    options = map(re.escape, sorted(filter(None, symbols), key=len, reverse=True))
    return re.compile(rf"(?<![A-Za-z])(?:{'|'.join(options)})(?![A-Za-z$€£¥₹])|{_COMMON_CURRENCIES}")
