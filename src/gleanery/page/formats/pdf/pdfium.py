"""The words and ruled lines of each page, as PDFium finds them."""

import contextlib
import ctypes
import io
import itertools
import math
import re
import threading
import unicodedata
from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from gleanery.model.errors import ContentError
from gleanery.page.formats.pdf import metadata_stream
from gleanery.page.formats.pdf.layout import PrintedPage, Rule, Word, join_rules, lines_of

MAX_PAGES = 10_000
MAX_CHARACTERS = 200_000  # on one page
MAX_SHAPES = 100_000  # on one page. Those of a map or a drawing beyond that are not looked at

_LOCK = threading.Lock()  # PDFium must not be called from two threads at once, even for different files
_THIN = 2.5  # points, up to which a filled rectangle is a line
_BOLD = re.compile(rb"(?i)bold|black|heavy|demi|cmbx")
_HYPHENS = (0x02, 0xAD, 0xFFFE)  # what PDFium gives for a hyphen at the end of a line

_Point = tuple[float, float]


class _Style(NamedTuple):
    size: float
    is_bold: bool
    is_monospaced: bool
    turns: int | None  # the text's direction, in quarter turns. None if it is slanted


class _Glyph(NamedTuple):
    text: str
    left: float
    right: float
    baseline: float
    style: _Style
    text_object: int  # tells apart the file's commands to show text
    after_space: bool


class Document:
    """An open PDF. Raises ContentError if it has too many pages."""

    def __init__(self, pdf: Any, content: bytes) -> None:
        self._pdf, self._content = pdf, content
        self.page_count: int = len(pdf)
        if self.page_count > MAX_PAGES:
            raise ContentError(f"it has over {MAX_PAGES:,} pages")
        self._has_form = pdf.get_formtype() != raw.FORMTYPE_NONE
        if self._has_form:
            pdf.init_forms()

    def info(self, key: str) -> str:
        """Return an entry of the Info dictionary, such as "Title", or ""."""
        size = raw.FPDF_GetMetaText(self._pdf.raw, key.encode(), None, 0)
        raw.FPDF_GetMetaText(self._pdf.raw, key.encode(), text := ctypes.create_string_buffer(size), size)
        return text.raw[:-2].decode("utf-16-le", "replace")

    def xmp(self) -> bytes:
        """Return the document's XMP packet, or nothing if it has none."""
        if not metadata_stream.may_be_in(self._content):
            return b""
        # PDFium has no function for it, but writes a copy in which it is plain to find.
        self._pdf.save(copy := io.BytesIO(), flags=raw.FPDF_NO_INCREMENTAL | raw.FPDF_REMOVE_SECURITY)
        return metadata_stream.of_copy(copy.getvalue())

    def plain_text(self, number: int) -> str:
        """Return a page's lines in the order in which they are drawn, without working out its layout."""
        with (
            contextlib.closing(self._pdf[number - 1]) as page,
            contextlib.closing(page.get_textpage()) as text,
        ):
            lines: str = text.get_text_range()
        # PDFium joins a line that ends in a hyphen to the next, with U+FFFE in the hyphen's place.
        return lines.replace("\r\n", "\n").replace("\ufffe", "-\n")

    def page(self, number: int) -> PrintedPage:
        """Return the lines and rules of the page with this number, counted from 1."""
        if self._has_form:  # what was typed into a form is no part of its page until then
            with contextlib.closing(self._pdf[number - 1]) as page:
                raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
        with contextlib.closing(self._pdf[number - 1]) as page:
            return _read_page(page, number)


@contextlib.contextmanager
def opened(content: bytes) -> Iterator[Document]:
    """Open a PDF. Raises ContentError, also for a page that cannot be loaded later."""
    if b"%%EOF" not in content.rstrip(b"\0\r\n ")[-50_000:]:  # PDFium would mend it, without the lost pages
        raise ContentError("it is a PDF that is cut short")
    try:
        with _LOCK, contextlib.closing(pdfium.PdfDocument(content)) as pdf:
            yield Document(pdf, content)
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        cause = "encrypted with a password" if is_locked else "damaged"
        raise ContentError(f"it is a PDF that is {cause}") from None


def _read_page(page: Any, number: int) -> PrintedPage:
    with contextlib.closing(page.get_textpage()) as text:
        if text.count_chars() > MAX_CHARACTERS:
            raise ContentError(f"page {number} has over {MAX_CHARACTERS:,} characters")
        glyphs = list(_glyphs(text.raw))
    directions = Counter(glyph.style.turns for glyph in glyphs if glyph.style.turns is not None)
    turns = max(directions, key=directions.__getitem__, default=0)
    shapes = _Shapes(turns)
    shapes.add(page.raw, raw.FPDFPage_CountObjects, raw.FPDFPage_GetObject, pdfium.PdfMatrix())
    words = _words([glyph for glyph in glyphs if glyph.style.turns == turns])
    verticals = join_rules(shapes.verticals)
    lines = lines_of(words, verticals)
    typed = [
        Rule(line.middle, line.phrases[0].left, line.phrases[-1].right) for line in lines if line.is_rule()
    ]
    printed = PrintedPage(number, lines, join_rules(shapes.horizontals + typed), verticals)
    left, bottom, right, top = page.get_bbox()
    printed.centre = _upright((left + right) / 2, (bottom + top) / 2, turns)[0]
    printed.turned = [word.text for word in _words([g for g in glyphs if g.style.turns != turns])]
    width, height = page.get_size()
    if shapes.is_picture(words, width * height):
        printed.problem = "is a scan or a picture"
    elif sum(map(_is_unknown, glyphs)) > max(len(glyphs) / 4, 10):
        printed.problem = "is set in a font that does not say which letters it shows"
    return printed


def _is_unknown(glyph: _Glyph) -> bool:
    return glyph.text == "\ufffd" or unicodedata.category(glyph.text[0]) in ("Co", "Cc")


def _upright(x: float, y: float, turns: int) -> _Point:
    return ((x, -y), (y, x), (-x, y), (-y, -x))[turns]


def _glyphs(text: Any) -> Iterator[_Glyph]:
    box, x, y = raw.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
    styles: dict[int, _Style] = {}
    after_space, high, last_origin = False, 0, (0.0, 0.0)
    for index in range(raw.FPDFText_CountChars(text)):
        code = raw.FPDFText_GetUnicode(text, index)
        if 0xD800 <= code < 0xDC00:  # the first half of a character that takes two
            high = code
            continue
        if 0xDC00 <= code < 0xE000:
            code = 0x10000 + (high - 0xD800 << 10) + code - 0xDC00 if high else 0
        character = "-" if code in _HYPHENS else chr(code) if 8 < code < 0x110000 else "\ufffd"
        if character.isspace():
            after_space |= not raw.FPDFText_IsGenerated(text, index)
            continue
        shown_by = raw.FPDFText_GetTextObject(text, index)
        run = ctypes.addressof(shown_by.contents) if shown_by else 0
        if (style := styles.get(run)) is None:
            style = styles[run] = _style(text, index)
        raw.FPDFText_GetLooseCharBox(text, index, box)
        raw.FPDFText_GetCharOrigin(text, index, x, y)
        left, baseline = _upright(x.value, y.value, turns := style.turns or 0)
        right = (box.right, box.top, -box.left, -box.bottom)[turns]
        if (left, baseline) == last_origin:  # the box of a ligature's letter has its ink, without its margin
            right += 0.08 * style.size
        last_origin = left, baseline
        if "\ufb00" <= character <= "\ufb06":  # a ligature
            character = unicodedata.normalize("NFKC", character)
        yield _Glyph(character, left, right, baseline, style, run, after_space)
        after_space = False


def _style(text: Any, index: int) -> _Style:
    matrix, name, flags = raw.FS_MATRIX(), ctypes.create_string_buffer(256), ctypes.c_int()
    raw.FPDFText_GetMatrix(text, index, matrix)
    raw.FPDFText_GetFontInfo(text, index, name, len(name), flags)
    size = abs(raw.FPDFText_GetFontSize(text, index)) * math.hypot(matrix.c, matrix.d)
    turns = math.atan2(matrix.b, matrix.a) / (math.pi / 2)
    is_monospaced = bool(flags.value & 1 or re.search(rb"(?i)courier|mono|consol", name.value))
    is_straight = abs(turns - round(turns)) < 0.05
    return _Style(
        size or 1, bool(_BOLD.search(name.value)), is_monospaced, round(turns) % 4 if is_straight else None
    )


def _words(glyphs: list[_Glyph]) -> list[Word]:
    # Most files have a space between the words of a cell, and none between cells. TeX writes none at all.
    has_spaces = any(glyph.after_space for glyph in glyphs)
    words, start = [], 0
    for end in range(1, len(glyphs) + 1):
        if end == len(glyphs) or _starts_word(glyphs[end - 1], glyphs[end]):
            first, last = glyphs[start], glyphs[end - 1]
            size, is_bold, is_monospaced, _ = first.style
            text = unicodedata.normalize("NFC", "".join(glyph.text for glyph in glyphs[start:end]))
            space = first.right - first.left if is_monospaced else 0.28 * size
            follows = (
                first.after_space or not has_spaces or first.text_object == glyphs[start - 1].text_object
            )
            words.append(Word(text, first.left, last.right, first.baseline, size, is_bold, space, follows))
            start = end
    return words


def _starts_word(before: _Glyph, glyph: _Glyph) -> bool:
    size = glyph.style.size
    if glyph.style.turns is None:
        return glyph.after_space
    gap = (glyph.left - before.right) / size
    ends_label = before.text == ":" and before.style != glyph.style
    if glyph.text_object != before.text_object and (ends_label or not -0.3 < gap < 0.07):
        return True
    is_elsewhere = glyph.left < before.left - 0.3 * size or abs(glyph.baseline - before.baseline) > 0.5 * size
    return glyph.after_space or gap > 0.15 or is_elsewhere


class _Shapes:
    """The rules and pictures of a page."""

    def __init__(self, turns: int) -> None:
        self._turns = turns
        self.horizontals: list[Rule] = []
        self.verticals: list[Rule] = []
        self._pictures: list[tuple[_Point, _Point]] = []  # the top left and bottom right corners
        self._count = self._curves = 0

    def add(self, parent: Any, count_objects: Any, get_object: Any, parent_matrix: Any) -> None:
        """Add the objects of a page or of a group within it, given PDFium's functions for listing them."""
        for index in range(count_objects(parent)):
            shape = get_object(parent, index)
            if (kind := raw.FPDFPageObj_GetType(shape)) == raw.FPDF_PAGEOBJ_TEXT:
                continue
            self._count += 1
            if self._count > MAX_SHAPES:
                return
            raw.FPDFPageObj_GetMatrix(shape, inner := raw.FS_MATRIX())
            matrix = pdfium.PdfMatrix.from_raw(inner).multiply(parent_matrix)
            if kind == raw.FPDF_PAGEOBJ_FORM:
                self.add(shape, raw.FPDFFormObj_CountObjects, raw.FPDFFormObj_GetObject, matrix)
            elif kind == raw.FPDF_PAGEOBJ_IMAGE:
                self._pictures.append(_corners([self._point(matrix, 0, 0), self._point(matrix, 1, 1)]))
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                self._add_path(shape, matrix)

    def is_picture(self, words: list[Word], area: float) -> bool:
        """Return whether the page is mainly a picture, with no more text than a header or a stamp."""
        if not words:
            return bool(self._pictures) or self._curves > 100  # letters may be drawn as outlines
        covered = 0.0
        for (left, top), (right, bottom) in self._pictures:
            margin = (bottom - top) / 8
            if (
                sum(left < w.left < right and top + margin < w.baseline < bottom - margin for w in words[:60])
                < 4
            ):
                covered += (right - left) * (bottom - top)
        return len(words) < 60 and covered > area / 5

    def _point(self, matrix: Any, x: float, y: float) -> _Point:
        x, y = matrix.on_point(x, y)
        return _upright(x, y, self._turns)

    def _add_path(self, path: Any, matrix: Any) -> None:
        fill, stroke, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
        raw.FPDFPath_GetDrawMode(path, fill, stroke)
        outlines: list[list[_Point]] = []
        for index in range(raw.FPDFPath_CountSegments(path)):
            segment = raw.FPDFPath_GetPathSegment(path, index)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            kind = raw.FPDFPathSegment_GetType(segment)
            self._curves += kind == raw.FPDF_SEGMENT_BEZIERTO
            if kind != raw.FPDF_SEGMENT_LINETO or not outlines:
                outlines.append([])
            outlines[-1].append(self._point(matrix, x.value, y.value))
        for points in outlines:
            if stroke.value:
                for ends in itertools.pairwise(points):
                    self._add_box(*_corners(list(ends)), is_shading=False)
            elif fill.value and len(points) > 3:
                self._add_box(*_corners(points), is_shading=not _is_white(path))

    def _add_box(self, first: _Point, last: _Point, *, is_shading: bool) -> None:
        (left, top), (right, bottom) = first, last
        is_flat, is_narrow = bottom - top <= _THIN, right - left <= _THIN
        if is_flat and not is_narrow:
            self.horizontals.append(Rule((top + bottom) / 2, left, right))
        elif is_narrow and not is_flat:
            self.verticals.append(Rule((left + right) / 2, top, bottom))
        elif is_shading and not is_flat:
            self.horizontals += [Rule(top, left, right), Rule(bottom, left, right)]


def _corners(points: list[_Point]) -> tuple[_Point, _Point]:
    xs, ys = zip(*points, strict=True)
    return (min(xs), min(ys)), (max(xs), max(ys))


def _is_white(path: Any) -> bool:
    red, green, blue, alpha = (ctypes.c_uint() for _ in range(4))
    raw.FPDFPageObj_GetFillColor(path, red, green, blue, alpha)
    return red.value == green.value == blue.value == 255 or not alpha.value
