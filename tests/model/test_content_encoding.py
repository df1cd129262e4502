import gzip
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from gleanery.model.content_encoding import decode, zstd
from gleanery.model.errors import ContentError

CODERS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", lambda data: zlib.compress(data)[2:-4]),
    ("br", lambda data: brotli.compress(data, quality=1)),
    ("zstd", zstd.compress),
    ("GZIP, br", lambda data: brotli.compress(gzip.compress(data), quality=1)),
]


@pytest.mark.parametrize(("name", "encode"), CODERS)
@given(data=st.binary(max_size=300), times=st.sampled_from([1, 3000]), step=st.integers(8, 5000))
def test_what_was_encoded_comes_back(name, encode, data, times, step):
    sent = encode(data * times)
    assert (
        b"".join(decode((sent[n : n + step] for n in range(0, len(sent), step)), name, 10**7)) == data * times
    )


@pytest.mark.parametrize(("name", "encode"), CODERS)
def test_a_bomb_is_refused_before_it_is_unpacked(name, encode):
    with pytest.raises(ContentError, match="over the limit of 1 MB"):
        list(decode([encode(bytes(30_000_000))], name, 1_000_000))


@pytest.mark.parametrize(("name", "encode"), CODERS)
def test_half_a_stream_is_not_a_page(name, encode):
    sent = encode(bytes(range(256)) * 20)
    with pytest.raises(ContentError, match="labelled"):
        list(decode([sent[: len(sent) // 2]], name, 10**6))


def test_members_are_joined_and_a_tail_or_an_unknown_name_is_ignored():
    assert (
        b"".join(decode([gzip.compress(b"one ") + gzip.compress(b"two") + b"\r\n"], "gzip", 99)) == b"one two"
    )
    assert b"".join(decode([b"plain"], "UTF-8", 99)) == b"plain"
