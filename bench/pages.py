"""What the benchmark's hosts serve: each function gives a function of host and target."""

import gzip
import random
from functools import cache
from pathlib import Path
from zlib import crc32

from bench.web import SUFFIX, host

PYTHON_DOCS = Path("/usr/share/doc/python3.11/html")
POSTGRESQL_DOCS = Path("/usr/share/doc/postgresql-doc-15/html")


def _any_of(bodies):
    packed = [gzip.compress(body, 6) for body in bodies]
    return lambda name, target: packed[crc32(name + target) % len(packed)]


def _read(folder, smallest, largest):
    bodies = [
        path.read_bytes() for path in sorted(folder.glob("*.html")) if smallest < path.stat().st_size < largest
    ]
    if not bodies:
        raise SystemExit(f"no pages in {folder}: install Debian's python3.11-doc and postgresql-doc-15")
    return bodies


def library():
    return _read(PYTHON_DOCS / "library", 100_000, 220_000)


@cache
def usual():
    """Python's library reference, unchanged. Any URL gives one of its pages of 100 to 220 kB."""
    return _any_of(library())


def _with_links(bodies, links):
    return _any_of(
        body.replace(b"<body", links(number).encode() + b"<body", 1) for number, body in enumerate(bodies)
    )


def _anchors(hrefs):
    return "".join(f'<a href="{href}">a link</a>\n' for href in hrefs)


def tiny():
    return _any_of(
        f"<title>Page</title>{_anchors(f'/{n * 5 + m}.html' for m in range(5))}".encode() for n in range(2000)
    )


def other_manual():
    return _any_of(_read(POSTGRESQL_DOCS, 0, 10**7))


def five_megabytes():
    pages = library()
    return _any_of(b"".join(random.Random(n).choices(pages, k=34)) for n in range(8))


def many_links():
    return _with_links(library(), lambda n: _anchors(f"/topic/{n * 300 + m}.html" for m in range(3000)))


def not_utf8():
    def recode(body):
        text = body.decode().replace('charset="utf-8"', 'charset="windows-1251"').replace(" the ", " это ")
        return text.encode("cp1251", "xmlcharrefreplace")

    return _any_of(map(recode, library()))


def off_site():
    """Every link but the one to the next page leads to a domain of its own."""

    def rewrite(number, body):
        first, *rest = body.split(b' href="')
        outward = (b' href="https://site-%d-%d.example/%s' % (number, n, part) for n, part in enumerate(rest))
        return first + b"".join(outward) + _anchors(f"/{number}-{n}.html" for n in range(3)).encode()

    return _any_of(rewrite(number, body) for number, body in enumerate(library()))


def farmed(honest):
    """Honest sites that link to each other, and a farm of endless subdomains that links only to itself."""
    chance = random.Random(0)

    def page(name, target):
        if b"farm" in name:
            hrefs = [f"http://s{chance.randrange(10**9)}.farm.{SUFFIX}/" for _ in range(20)]
        else:
            hrefs = [f"http://{host(chance.randrange(honest))}/"]
        return gzip.compress(
            _anchors([*hrefs, *(f"/{chance.randrange(10**9)}.html" for _ in range(5))]).encode(), 1
        )

    return page
