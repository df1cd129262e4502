"""XLSX keeps text as text, and says where Excel's limits changed it."""

import io

import openpyxl

from gleanery.export import xlsx


def written(titles, rows):
    xlsx.write_xlsx(file := io.BytesIO(), titles, rows)
    return openpyxl.load_workbook(file)


def test_no_text_becomes_a_formula_a_number_or_markup(caplog):
    texts = ["=1+1", "{=A1}", "007", "1e5", "http://a.test/", "é\nü", "<r><t>a & b</t></r>", "#N/A"]
    cells = [cell for (cell,) in written(["=it"], ([text] for text in texts)).active]
    assert [cell.value.strip() for cell in cells] == ["=it", *texts]
    assert ({cell.data_type for cell in cells}, caplog.text) == ({"s"}, "")


def test_each_limit_is_kept_and_reported(monkeypatch, caplog):
    monkeypatch.setattr(xlsx, "MAX_ROWS", 2)
    first, second = written(["it"], [["a\x1bb"], ["😀" * 20_000], ["last"]])
    assert list(first.values) == [("it",), ("a\ufffdb",), ("😀" * 16_383 + "…",)]
    assert list(second.values) == [("it",), ("last",)]
    assert "has 2 sheets" in caplog.text
    assert "1 cell cut to Excel's 32,767 characters, first Sheet1!A3" in caplog.text
    assert "control characters, which XLSX cannot hold, first Sheet1!A2" in caplog.text
