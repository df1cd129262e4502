"""Each language's share of a text, and the paragraphs that are in the wanted ones."""

import pytest
from crawling import prose, write_model

from gleanery.page.text import languages
from gleanery.page.text.language import Detector
from gleanery.page.text.language_shares import LanguageIdentifier
from gleanery.page.text.paragraphs import Paragraph, as_text, of_text

CA, ES, EN = (prose(code, sentences=3) for code in ("ca", "es", "en"))
CODE = Paragraph("# Say hello to all of the people who are there\n" * 9, "```", "code")


def identifier(model=None):
    detector = Detector(model)
    return LanguageIdentifier(detector, languages.describe(["ca"], detector.labels()).codes)


def paragraphs(*parts):
    return [
        Paragraph(part.removeprefix("# "), part, "heading" if part[0] == "#" else "prose")
        if isinstance(part, str)
        else part
        for part in parts
    ]


def table(text):
    return Paragraph(text, f"| {text} |", "table")


def test_a_text_in_one_language_is_read_once(monkeypatch):
    telling, lengths = identifier(), []
    ask = Detector._by_cld2
    monkeypatch.setattr(Detector, "_by_cld2", lambda self, text: lengths.append(len(text)) or ask(self, text))
    told = telling.identify("\n".join(prose("ca", n) for n in range(50)))
    assert (told.language, told.shares) == ("ca", {"ca": 1.0})
    assert sum(lengths) < 2100


@pytest.mark.parametrize("place", [0, 13, 27, 34])
def test_a_minority_is_found_wherever_it_stands(place):
    lines = [prose("es", n) for n in range(34)]
    lines[place:place] = [prose("ca", n) for n in range(6)]
    told = identifier().identify("\n".join(lines))
    assert (told.language, told.score) == ("es", told.shares["es"])
    assert told.shares == pytest.approx({"es": 0.85, "ca": 0.15}, abs=0.02)


def test_code_is_in_no_language():
    page = paragraphs(CA, CODE)
    assert identifier().identify(as_text(page), page).shares == {"ca": 1.0}


@pytest.mark.parametrize(
    ("page", "kept"),
    [
        (["# 2024", CA, "10 h", "# 2025", ES, "11 h"], [0, 1, 2]),
        ([ES, "11 h", "# 1.", "# 1.1", CA, "10 h"], [2, 3, 4, 5]),
        ([ES, "Gracias.", "Horaris", CA, "Gràcies.", "Horarios", ES], [2, 3, 4]),
        ([CA, "Maria Puig", "apt-get install foo", "Download the ebook", CA], [0, 1, 2, 3, 4]),
        ([CA, CODE, "# Dos", ES, CODE, ES], [0, 1]),
        ([ES, CODE, "# 2", CA], [2, 3]),
        ([CA, ES, CODE, CA, ES], [0, 2, 3]),
        ([CA, table("1\t2\n3\t4"), table(ES), table(CA)], [0, 1, 3]),
        ([ES, EN, CODE], []),
        (["1", "2"], []),
        (["La biblioteca obre els dissabtes"], [0]),
    ],
)
def test_short_lines_and_code_go_with_their_neighbours(page, kept):
    page = paragraphs(*page)
    assert identifier().keep(page, ["ca"])[0] == [page[n] for n in kept]


@pytest.mark.parametrize("between", ["\n", " ", " / "])
def test_a_paragraph_in_two_languages_is_cut(between):
    both = Paragraph(*[between.join([EN, CA])] * 2)
    assert identifier().keep([both], ["ca"]) == (of_text(CA), {"ca": 1.0})
    assert identifier().keep([both], ["ca", "en"])[0] == [both]


def test_a_sentence_counts_alike_in_any_script():
    japanese = "図書館は毎朝開いています。近所の人のための無料の講座もあります。" * 3
    assert identifier().identify(f"{EN}\n{japanese}").shares["ja"] == pytest.approx(0.5, abs=0.1)


@pytest.mark.parametrize("english", [3, 6])
def test_fasttext_tells_each_paragraph(english):
    write_model("model.bin", {"falamos": "ast_Latn", "hello": "eng_Latn"})
    page = of_text(("hello there, " * 10 + "\n") * english + "Títulu\n" + ("equí falamos " * 10 + "\n") * 3)
    told = identifier("model.bin").identify(as_text(page))
    assert told.shares["ast"] == pytest.approx(3 / (3 + english), abs=0.05)
    assert identifier("model.bin").keep(page, ["ast"])[0][-3:] == page[-3:]
    assert identifier("model.bin").keep(page, ["en"])[0][:english] == page[:english]
    assert identifier("model.bin").identify("falamos " * 900).shares == {"ast": 1.0}
