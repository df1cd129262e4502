"""The splitting of WARC files in each form, whole and damaged."""

import functools
import gzip
import io
import zipfile
from pathlib import Path

import pytest
from crawling import page
from fakeweb import reply
from hypothesis import given
from hypothesis import strategies as st
from warcs import record

from gleanery import InputError
from gleanery.model.content_encoding import zstd
from gleanery.model.request import ARCHIVE_QUEUES
from gleanery.store.queues import SHARES, bucket_of
from gleanery.warc.files import warcs_in
from gleanery.warc.splitter import Damage, NotSeekable, Span, Splitter

RECORDS = [record("response", f"http://a.test/{n}", reply(page("ca", n)), n) for n in range(4)]
checked_zstd = functools.partial(zstd.compress, options={zstd.CompressionParameter.checksum_flag: 1})
FORMS = {"a.warc": bytes, "a.warc.gz": gzip.compress, "a.warc.zst": checked_zstd}


def split(name, content):
    """Return each whole record of a file, and the offset of each damaged place."""
    Path(name).write_bytes(content)
    found = []
    for warc in warcs_in(Path(name)):
        with warc.path.open("rb") as file:
            for span in Splitter(file, warc).spans():
                is_whole = isinstance(span, Span)
                found.append(Splitter(file, warc).read(*span[:2]) if is_whole else span.offset)
    return found


@pytest.mark.parametrize("name", FORMS)
def test_the_records_after_any_damage_are_found(name):
    a, b, c, d = map(FORMS[name], RECORDS)
    assert split(name, a + b + c + d) == RECORDS
    assert split(name, a + b[:200] + c + d) == [RECORDS[0], len(a), *RECORDS[2:]]
    assert split(name, a + b"\0" * 300_000 + b) == [RECORDS[0], len(a), RECORDS[1]]
    assert split(name, a[40:] + b) == [0, RECORDS[1]]
    for cut in (1, 5, 30, len(b) - 10):
        assert split(name, a + b[:cut]) == [RECORDS[0], len(a)]


@pytest.mark.parametrize("name", ["a.warc.gz", "a.warc.zst"])
def test_a_wrong_checksum_costs_only_its_record(name):
    a, b, c, _ = map(FORMS[name], RECORDS)
    assert split(name, a + b[:-4] + b"oops" + c) == [RECORDS[0], len(a), RECORDS[2]]


@pytest.mark.parametrize("pack_dictionary", [bytes, zstd.compress])
def test_zstandard_with_a_dictionary_and_records_of_several_frames(pack_dictionary):
    dictionary = zstd.train_dict([page("ca", n).encode() for n in range(200)], 2000)
    packed = pack_dictionary(dictionary.dict_content)
    content = b"\x5d\x2a\x4d\x18" + len(packed).to_bytes(4, "little") + packed
    for whole in RECORDS:
        content += b"".join(zstd.compress(half, zstd_dict=dictionary) for half in (whole[:50], whole[50:]))
        content += b"\x50\x2a\x4d\x18\2\0\0\0hi"  # an extension frame
    assert split("a.warc.zst", content) == RECORDS


def test_a_large_record_is_not_held_whole():
    block = reply(b"x" * 3_000_000 + b"the end")
    Path("a.warc.gz").write_bytes(gzip.compress(record("response", "http://a.test/", block)))
    with Path("a.warc.gz").open("rb") as file:
        [span] = Splitter(file, *warcs_in(Path("a.warc.gz"))).spans()
    assert (span.size, span.end[-8:], len(span.start) < 200_000) == (len(block), b"xthe end", True)


def test_packages_within_a_package():
    def package(members):
        with zipfile.ZipFile(content := io.BytesIO(), "w") as file:
            for name, member in members.items():
                file.writestr(name, member)
        return content.getvalue()

    inner = [package({"datapackage.json": "{}", "archive/a.warc.gz": gzip.compress(one)}) for one in RECORDS]
    outer = package({f"{n}.wacz": one for n, one in enumerate(inner)})
    assert split("all.wacz", outer) == RECORDS
    with pytest.raises(InputError, match="cut off or damaged"):
        split("cut.wacz", inner[0][:-30])


@given(st.sampled_from(list(FORMS)), st.integers(0, 3000), st.integers(0, 300), st.binary(max_size=8))
def test_no_edit_raises_or_loses_a_record_in_silence(tmp_path_factory, name, at, removed, added):
    content = b"".join(map(FORMS[name], RECORDS))
    path = tmp_path_factory.getbasetemp() / name
    path.write_bytes(content[:at] + added + content[at + removed :])
    with path.open("rb") as file:
        try:
            spans = list(Splitter(file, *warcs_in(path)).spans())
        except NotSeekable:
            pytest.fail("damage was taken for a file that is compressed as a whole")
    assert len(spans) >= 3 or any(isinstance(span, Damage) for span in spans)


def test_every_share_has_one_of_the_archives_queues():
    assert sorted(bucket_of(name) % SHARES for name in ARCHIVE_QUEUES) == list(range(SHARES))
