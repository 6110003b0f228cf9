"""What the benchmark's hosts serve: each shape is a function of host and target that gives a gzipped body."""

import gzip
import random
import re
import struct
import zlib
from collections import Counter
from itertools import count
from pathlib import Path
from zlib import crc32

from bench.web import SUFFIX, host

POSTGRESQL_DOCS = Path("/usr/share/doc/postgresql-doc-15/html")
_SMALLEST = 20_000  # Smaller files in a test suite are seldom real pages.
_LAYOUTS_OF_A_HOST = 2
_ANCHOR = re.compile(rb"<a\s[^>]*href=[^>]*>.{0,2000}?</a>", re.I | re.S)
_AUTHORITY = re.compile(rb"""href=["']((?:https?:)?//[^/"']+)""", re.I)
# These would make a crawler drop the page or its links, or take it for a copy of another.
_UNWANTED = re.compile(
    rb"""<base\s[^>]*>|<(?:link|meta)\s[^>]*["'](?:canonical|robots|refresh)["'][^>]*>""", re.I
)
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
_WORDS = ["".join(random.Random(number).choices(_SYLLABLES, k=2 + number % 3)) for number in range(20_000)]


class Layout:
    """The start of a page, which is compressed once. Each request adds an end of its own."""

    def __init__(self, start, varying_links=0):
        packer = zlib.compressobj(6, wbits=31)
        self.packed = packer.compress(start) + packer.flush(zlib.Z_FULL_FLUSH)
        self.checksum, self.size, self.varying_links = crc32(start), len(start), varying_links

    def with_end(self, end):
        trailer = struct.pack("<II", crc32(end, self.checksum), self.size + len(end))
        return self.packed + zlib.compress(end, 1, wbits=-15) + trailer


def _anchors(hrefs):
    return "".join(f'<a href="{href}">a link</a>\n' for href in hrefs)


def _localised(page):
    """A real page, whose links to its own site now lead to whichever host serves it."""
    page = _UNWANTED.sub(b"", page)
    for own, _ in Counter(_AUTHORITY.findall(page)).most_common(1):
        page = page.replace(own + b"/", b"/")
    return page.rpartition(b"</body>")[0] or page


def _without_a_quarter_of_its_links(page):
    numbers = count()
    start = _ANCHOR.sub(lambda anchor: b"" if next(numbers) % 4 == 0 else anchor[0], page)
    return Layout(start, max(next(numbers) // 4, 3))


class Pages:
    """Shapes that are made from one half of a folder of real pages. The other half never shows."""

    def __init__(self, folder, half, hosts):
        paths = sorted(path for path in Path(folder).rglob("*") if path.name.endswith((".html", ".html.gz")))
        bodies = (
            gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes() for path in paths
        )
        real = [body for body in bodies if len(body) > _SMALLEST][half == "held-out" :: 2]
        if not real:
            raise SystemExit(f"no pages in {folder}: give PAGES= a folder of real .html or .html.gz files")
        self.real, self.hosts = list(map(_localised, real)), hosts
        links = sum(len(_ANCHOR.findall(page)) for page in real) / len(real)
        size = sum(map(len, real)) / len(real) / 1000
        self.about = (
            f"{len(real)} pages of the {half} half, with {size:.0f} kB and {links:.0f} links on average"
        )

    def _serving(self, layouts, hrefs=None):
        """Each page has a paragraph of its own.

        By default, a third of its varying links lead to other hosts.
        """

        def usual_hrefs(chance, number):
            for index in range(number):
                path = f"/{_WORDS[chance.randrange(8)]}/{'-'.join(chance.choices(_WORDS, k=3))}.html"
                yield f"//{host(chance.randrange(self.hosts))}{path}" if index % 3 == 2 else path

        def page(name, target):
            chance = random.Random(crc32(name + target))
            layout = layouts[(crc32(name) + chance.randrange(_LAYOUTS_OF_A_HOST)) % len(layouts)]
            links = _anchors((hrefs or usual_hrefs)(chance, layout.varying_links))
            return layout.with_end(f"<p>{' '.join(chance.choices(_WORDS, k=150))}.</p>{links}".encode())

        return page

    def usual(self):
        return self._serving(list(map(_without_a_quarter_of_its_links, self.real)))

    def tiny(self):
        return self._serving([Layout(b"<title>Page</title>", 5)])

    def manual(self):
        paths = sorted(POSTGRESQL_DOCS.glob("*.html"))
        if not paths:
            raise SystemExit("install Debian's postgresql-doc-15")
        return self._serving([Layout(path.read_bytes(), 3) for path in paths])

    def five_megabytes(self):
        def joined(seed):
            chance, page = random.Random(seed), b""
            while len(page) < 5_000_000:
                page += chance.choice(self.real)
            return Layout(page, 50)

        return self._serving([joined(seed) for seed in range(8)])

    def many_links(self):
        """Each page has 3,000 more links, out of 33,000 for its host."""

        def hrefs(chance, number):
            first = chance.randrange(100) * 300
            return (f"/topic/{first + index}.html" for index in range(3000))

        return self._serving(list(map(Layout, self.real)), hrefs)

    def not_utf8(self):
        def recoded(page):
            text = re.sub(
                r"(?i)charset=([\"']?)utf-8", r"charset=\1windows-1251", page.decode(errors="replace")
            )
            return text.replace(" the ", " это ").encode("cp1251", "xmlcharrefreplace")

        return self._serving([_without_a_quarter_of_its_links(recoded(page)) for page in self.real])

    def off_site(self):
        """Every link but three leads to a domain of its own, and a quarter of them are new on each page."""

        def outward(number, page):
            domains = count()
            return _ANCHOR.sub(
                lambda _: _anchors([f"https://site-{number}-{next(domains)}.example/"]).encode(), page
            )

        def hrefs(chance, number):
            yield from (f"/{chance.randrange(10**9)}.html" for _ in range(3))
            yield from (f"https://site-{chance.randrange(10**9)}.example/" for _ in range(number))

        layouts = [_without_a_quarter_of_its_links(outward(*each)) for each in enumerate(self.real)]
        return self._serving(layouts, hrefs)


def farmed(honest):
    """Honest sites that link to each other, and a farm of endless subdomains that links only to itself."""
    chance = random.Random(0)

    def page(name, target):
        if b"farm" in name:
            hrefs = [f"http://s{chance.randrange(10**9)}.farm.{SUFFIX}/" for _ in range(20)]
        else:
            hrefs = [f"http://{host(chance.randrange(honest))}/"]
        links = _anchors([*hrefs, *(f"/{chance.randrange(10**9)}.html" for _ in range(5))])
        return gzip.compress(f"<p>{' '.join(chance.choices(_WORDS, k=50))}</p>{links}".encode(), 1)

    return page
