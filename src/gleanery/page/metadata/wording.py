"""The words that lead to an author or a date in many languages, and the cleaning of a value."""

import html
import re
import unicodedata

from gleanery.page.text.plain_text import single_spaced

MAX_LENGTH = 500


def _any_of(phrases: str) -> str:
    """Return a pattern for the longest of these phrases, in which "_" stands for a space."""
    return "|".join(sorted(phrases.split(), key=len, reverse=True)).replace("_", " ")


# Each of these is the whole lead of a byline. Those that are common words count only in their language.
BY = {
    "en": "by", "de": "von", "fr": "par de", "es": "por", "pt": "por", "gl": "por", "ca": "per",
    "it": "di da", "nl": "door", "af": "deur", "sv": "av", "no": "av", "nb": "av", "nn": "av", "da": "af",
    "is": "eftir", "pl": "przez", "cs": "od", "sk": "od", "ro": "de", "id": "oleh", "ms": "oleh",
    "vi": "bởi", "tl": "ni", "sw": "na", "cy": "gan", "ga": "le", "sq": "nga", "el": "από του της",
    "ru": "от", "bg": "от", "uk": "від", "th": "โดย",
}  # fmt: skip
BY_IN_ANY_LANGUAGE = "by von par por door oleh"
WRITTEN = _any_of(
    """written posted published authored created submitted started asked reported words story text article
    post blog recipe geschrieben verfasst veröffentlicht erstellt gepostet ein_artikel ein_beitrag écrit
    rédigé publié posté escrito publicado postado escrit publicat scritto pubblicato a_cura geschreven
    geplaatst gepubliceerd skrivet skriven skrevet publicerad publisert udgivet napisane opublikowane dodane
    scris ditulis diposting viết đăng ysgrifennwyd"""
)
AUTHOR = _any_of(
    r"""authors? author\(s\) writer autor autora autore autori autores autorin autoren autorka autorzy
    autrice auteure?s? författare forfatter höfundur kirjoittaja kirjoittanut teksti szerző írta napsala?
    napísala? napisała? avtor piše autorius autors yazar yazan penulis tác_giả egilea awdur mwandishi
    автор авторы автори аутор συντάκτης συγγραφέας γράφει מאת بقلم كتب الكاتب نویسنده تحریر लेखक লেখক
    ผู้เขียน เขียนโดย 作者 著者 筆者 執筆者? 撰文 记者 記者 작성자 글쓴이 저자"""
)
AUTHOR_BEFORE_COLON = _any_of("text texte texto testo tekst words текст 文 글")
AND = _any_of("and und et y e i en och og ja és și ve dan và и та και &")

PUBLISHED = re.compile(
    _any_of(
        """publi posted created written asked started submitted veröffentlich erstellt erschienen pubblicat
        postad posté geplaatst gepubliceerd udgivet julkaistu opublikowan dodan zveřejněn vydán közzétéve
        megjelent objavljen yayın diterbitkan đăng опубликов опублік публикува δημοσι פורסם نشر प्रकाशित
        เผยแพร่ 公開 投稿 掲載 配信 发布 發布 發佈 发表 發表 입력 등록 작성 게시"""
    )
)
# A date after one of these is that of a change.
UPDATED = re.compile(
    _any_of(
        r"""updat modif edited revis refreshed lastmod aktualisier geändert bearbeitet \bstand\b mise?_à_jour
        \bmàj actuali[zt] atualiz aggiorna bijgewerkt gewijzigd uppdater oppdater opdater päivitetty muokattu
        aktualiz frissít módosít ažurir güncel diperbarui cập_nhật обновл оновл измен ενημ עודכן עדכון تحديث
        अपडेट อัปเดต แก้ไข 更新 修改 수정 업데이트"""
    )
)
# A date after one of these is that of a change, or of something other than the document.
NOT_PUBLISHED = re.compile(
    f"{UPDATED.pattern}|"
    + _any_of(
        r"""reviewed last_ \bactive joined founded member_since registered copyright © expir deadline \buntil
        \bborn \bdied retrieved accessed effective \bas_of \bvalid verified registriert inscri"""
    )
)

_TAG = re.compile(r"</?(?:a|b|br|em|i|p|span|strong|sub|sup)(?:\s[^<>]*)?/?>")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\u200e\u200f\u202a-\u202e\ud800-\udfff\ufeff]")


def one_line(text: str) -> str:
    """Return the start of a text on one line, without control characters."""
    line = single_spaced(text.lstrip()[: 20 * MAX_LENGTH])[:MAX_LENGTH]
    if line.isascii() and line.isprintable():
        return line
    return single_spaced(
        unicodedata.normalize("NFC", line if line.isprintable() else _INVISIBLE.sub("", line))
    )


def unescaped(text: str) -> str:
    """Return a declared value as `one_line` does, without the entities and tags that templates leave."""
    return one_line(_TAG.sub("", html.unescape(text[: 4 * MAX_LENGTH])))
