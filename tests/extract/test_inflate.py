import gzip
import random
import zlib

import pytest

from crawler.extract.inflate import CodingError, inflate, stream

TEXT = b"<p>" + b"oak and ash " * 1000


@pytest.mark.parametrize(
    ("body", "coding"),
    [
        (gzip.compress(TEXT), "GZIP"),
        (gzip.compress(TEXT[:99]) + gzip.compress(TEXT[99:]) + b"\n<!-- junk -->", "x-gzip"),
        (gzip.compress(gzip.compress(TEXT)), "gzip, gzip"),
        (zlib.compress(TEXT), "deflate"),
        (zlib.compress(TEXT, wbits=-15), "deflate"),
        (TEXT, "gzip"),
        (TEXT, "utf-8"),
    ],
    ids=range(7),
)
def test_codings(body, coding):
    assert inflate(body, coding, 10**6) == (TEXT, None)
    assert b"".join(stream(body, coding)) == TEXT


def test_damage_is_an_error_unless_the_body_is_known_to_be_partial():
    cut = gzip.compress(TEXT)[:-20]
    with pytest.raises(CodingError):
        inflate(cut, "gzip", 10**6)
    assert inflate(cut, "gzip", 10**6, partial=True).data.startswith(TEXT[:100])


def test_the_cap_is_exact_and_the_kept_part_of_the_body_gives_the_same_text():
    chance = random.Random(5)
    for _ in range(40):
        text = chance.randbytes(chance.randrange(200_000)) + bytes(chance.randrange(2_000_000))
        body, cap = gzip.compress(text, 1), chance.choice([len(text), chance.randrange(1, len(text))])
        data, capped_at = inflate(body, "gzip", cap)
        assert data == text[:cap] and (capped_at is None) == (cap == len(text))
        assert inflate(body[:capped_at], "gzip", cap, partial=True).data == data
