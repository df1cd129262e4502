"""A reply whose format is not the one that its definition expects."""

import pytest

from gleanery.model.capture import Capture, Head
from gleanery.model.errors import ContentError
from gleanery.model.request import Request
from gleanery.page.formats import readers


@pytest.mark.parametrize("expected", ["text", "csv", "json"])
@pytest.mark.parametrize("before", [b"", b"Warning: the report is late\n"])
def test_a_pdf_that_is_read_as_text_is_called_a_pdf(expected, before):
    content = before + b"%PDF-1.4\n%\xe2\xe3\x81\n"
    capture = Capture("https://shop.test/", Head.of_type("text/plain"), content=content)
    with pytest.raises(ContentError, match=r"it is (a )?PDF"):
        readers.read(Request(capture.url), capture, expected)
