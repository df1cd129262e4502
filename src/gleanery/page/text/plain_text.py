"""Getting the text of titles, plain text files and PDFs, tidying it, and counting its words."""

import re
import unicodedata
from collections.abc import Iterable

import webencodings
from turbohtml.detect import detect

from gleanery.page.document import Page
from gleanery.page.text.line_wrapping import unwrapped

EXCERPT = 300  # characters

_LIGATURES = {code: unicodedata.normalize("NFKC", chr(code)) for code in range(0xFB00, 0xFB07)}
_SCRIPTS = "\u0e00-\u0fff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"  # Thai to Khmer, kana and Han
_UNSPACED = re.compile(f"[{_SCRIPTS}]|[^\\s{_SCRIPTS}]+")
_NOT_LETTERS = re.compile(r"[\W_]+")
_CONTROL = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufdd0-\ufdef\ufffe\uffff]")


def title(page: Page) -> str:
    """Return a page's title on one line, cut to 500 characters, or "" if it has none."""
    return " ".join(element.text.split())[:500] if (element := page.root.select_one("title")) else ""


def language(page: Page) -> str:
    """Return the language tag that a page declares in its `lang` attribute, or ""."""
    return ((page.root.root and page.root.root.attr("lang")) or "").strip()[:35]


def excerpt(page: Page) -> str:
    """Return a few sentences from the middle one of a page's `p` elements and those after it, or ""."""
    paragraphs, text = page.root.select("p"), ""
    for paragraph in paragraphs[len(paragraphs) // 2 :][:10]:
        if len(text := f"{text} {paragraph.text.strip()}") >= EXCERPT:
            break
    return text[:EXCERPT]


def decode(content: bytes, charset: str | None) -> str:
    """Return a plain text file as it is. Without a known charset, its encoding is detected."""
    encoding = webencodings.lookup(charset or "") or webencodings.lookup(detect(content).encoding or "")
    return str(webencodings.decode(content, encoding or "utf-8")[0])


def of_plain(content: bytes, charset: str | None) -> str:
    """Return the paragraphs of a plain text file."""
    return _paragraphs(decode(content, charset))


def of_pdf_pages(pages: Iterable[str]) -> str:
    """Return the paragraphs in the lines of a PDF's pages."""
    return _paragraphs("\n".join(pages).translate(_LIGATURES))


def _paragraphs(text: str) -> str:
    return prose(unwrapped(unicodedata.normalize("NFC", _CONTROL.sub("", text))))


def prose(text: str) -> str:
    """Return a text as `tidy` does, and without soft hyphens or no-break spaces."""
    return tidy(text.replace("\xad", "").replace("\xa0", " "))


def tidy(text: str) -> str:
    """Return a text without blank lines, and with single spaces between its words."""
    lines = filter(None, map(str.strip, text.splitlines()))
    return "\n".join([" ".join(line.split()) if "  " in line or "\t" in line else line for line in lines])


def single_spaced(text: str) -> str:
    """Return a text with one space for each run of white space, and none at its ends."""
    text = text.strip()
    # The space is the only white space that counts as printable. Most paragraphs are spared the splitting.
    return text if text.isprintable() and "  " not in text else " ".join(text.split())


def is_at_least(text: str, length: float) -> bool:
    """Return whether a text with single spaces has so many characters, without reading all of a long one."""
    enough = int(length) // 2 + 1  # words, as each has a letter and a space
    return len(text) >= length and len(" ".join(text.split(maxsplit=enough))) >= length


def letters(text: str) -> str:
    """Return a text's letters and digits in lower case, by which two spellings of it are compared."""
    return _NOT_LETTERS.sub("", text.casefold())


def split_words(text: str) -> list[str]:
    """Return a text's words. In a script without spaces, each character counts as a word."""
    words = text.split()
    return _UNSPACED.findall(text) if len(words) * 12 < len(text) else words


def count_words(text: str) -> int:
    """Return the number of words that `split_words` would find in a tidy text, but faster."""
    gaps = text.count(" ") + text.count("\n") + 1
    return gaps if gaps * 12 >= len(text) else len(split_words(text))


def printable(text: str) -> str:
    """Return a text with a space for each character that cannot be printed."""
    return text if text.isprintable() else "".join(letter if letter.isprintable() else " " for letter in text)
