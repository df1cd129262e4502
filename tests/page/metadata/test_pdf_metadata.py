"""The title, author, date and TDM reservation of PDFs."""

import io

import pytest
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, NameObject
from reportlab.pdfgen.canvas import Canvas

from gleanery.model.errors import ContentError
from gleanery.page.metadata import Metadata, pdf

RESERVED = "<tdm:reservation>1</tdm:reservation>"


def packet(properties="", attributes=""):
    return f"""<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
        <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
        <rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
        xmlns:tdm="http://www.w3.org/ns/tdmrep/" {attributes}>{properties}</rdf:Description>
        </rdf:RDF></x:xmpmeta><?xpacket end="w"?>""".encode()


def attach(writer, owner, xmp, *, compressed=False, typed=True):
    stream = DecodedStreamObject()
    stream.set_data(xmp)
    stream[NameObject("/Type")] = NameObject("/Metadata")
    if typed:
        stream[NameObject("/Subtype")] = NameObject("/XML")
    owner[NameObject("/Metadata")] = writer._add_object(stream.flate_encode() if compressed else stream)


def written(writer):
    writer.write(file := io.BytesIO())
    return file.getvalue()


def document(xmp=None, info=None, **options):
    canvas = Canvas(file := io.BytesIO())
    canvas.drawString(72, 720, "The ferry stays.")
    canvas.save()
    writer = PdfWriter(clone_from=file)
    writer.metadata = info or {}
    if xmp:
        attach(writer, writer.root_object, xmp, **options)
    return writer


def test_the_info_dictionary_is_read_with_the_text():
    info = {"/Title": "Färjan", "/Author": "Ann Reed and Bo Lund", "/CreationDate": "D:20200304233000-08'00'"}
    found = pdf.read(written(document(info=info)))
    assert found == ("The ferry stays.", Metadata("Färjan", "Ann Reed; Bo Lund", "2020-03-04"), None)


def test_xmp_comes_before_the_info_dictionary():
    xmp = packet(
        """<dc:title><rdf:Alt><rdf:li xml:lang="sv">Färjan</rdf:li>
        <rdf:li xml:lang="x-default">Fish &amp; ferries</rdf:li></rdf:Alt></dc:title>
        <dc:creator><rdf:Seq><rdf:li>Reed, Ann</rdf:li><rdf:li>Bo Lund</rdf:li></rdf:Seq></dc:creator>""",
        'xmp:CreateDate="2020-03" xmp:ModifyDate="2021-05-06"',
    )
    found = pdf.read(written(document(xmp, {"/Title": "Draft", "/Author": "Cy Hart"})))
    assert found.metadata == Metadata("Fish & ferries", "Reed, Ann; Bo Lund", "2020-03")


@pytest.mark.parametrize(
    "title", ["Microsoft Word - doc1", "untitled", "report v2.docx", "PowerPoint Presentation", "scan_0042"]
)
def test_what_a_program_filled_in_is_left_out(title):
    info = {"/Title": title, "/Author": "Microsoft Office User", "/ModDate": "D:20210506"}
    assert pdf.read(written(document(info=info))).metadata == Metadata()


@pytest.mark.parametrize(
    ("xmp", "is_reserved"),
    [
        (packet(RESERVED), True),
        (packet(attributes='tdm:reservation="1"'), True),
        (packet('<t:reservation xmlns:t="http://www.w3.org/ns/tdmrep#"> 1 </t:reservation>'), True),
        (packet(RESERVED).decode().encode("utf-16"), True),
        (packet(RESERVED)[:-40], True),
        (packet(f"<dc:source>Fish & chips</dc:source>{RESERVED}"), True),
        (packet("<tdm:reservation>0</tdm:reservation>"), False),
        (packet("<tdm:reservation>2</tdm:reservation>"), None),
        (packet(f"<!-- {RESERVED} -->"), None),
        (packet('<t:reservation xmlns:t="http://hotel.test/">1</t:reservation>'), None),
        (b'<!DOCTYPE x [<!ENTITY a "1">]>' + packet("<tdm:reservation>&a;</tdm:reservation>"), None),
    ],
    ids=range(11),
)
def test_a_reservation_is_told_by_its_namespace_and_value(xmp, is_reserved):
    assert pdf.read(written(document(xmp))).is_reserved is is_reserved


@pytest.mark.parametrize("typed", [True, False])
def test_a_reservation_counts_when_compressed_and_encrypted(typed):
    writer = document(packet(RESERVED), compressed=True, typed=typed)
    writer.encrypt("", "owner", algorithm="RC4-128")
    assert pdf.read(written(writer)).is_reserved


def test_only_the_latest_metadata_of_the_whole_document_counts():
    first = document(packet(RESERVED))
    attach(first, first.pages[0], packet(RESERVED))
    update = PdfWriter(io.BytesIO(written(first)), incremental=True)
    attach(update, update.root_object, packet())
    assert pdf.read(written(update)).is_reserved is None


def test_a_damaged_pdf_is_refused():
    with pytest.raises(ContentError, match="damaged"):
        pdf.read(b"%PDF-1.4\n/Metadata\n%%EOF")
