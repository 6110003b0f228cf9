"""What every site is filled with: Perl's manual, as articles with authors, dates, categories and tags."""

import html
import json
import random
import re
import sys
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

AUTHORS = ["author1", "author2", "author3", "author4"]
CATEGORIES = ["Tutorials", "Internals", "Platforms", "Community", "Reference"]
TAGS = [
    *["perl", "unix", "regex", "unicode", "security", "modules", "debugging", "objects"],
    *["style", "performance", "testing", "windows", "history", "syntax", "io"],
]
MOST_BLOCKS = 70

MARKUP = {
    "html": {"heading": "<h2>{}</h2>", "text": "<p>{}</p>", "code": "<pre><code>{}</code></pre>"},
    "mediawiki": {
        "heading": "== <nowiki>{}</nowiki> ==",
        "text": "<nowiki>{}</nowiki>",
        "code": "<pre>{}</pre>",
    },
    "dokuwiki": {"heading": "===== {} =====", "text": "<nowiki>{}</nowiki>", "code": "<code>\n{}\n</code>"},
    "trac": {"heading": "== {} ==", "text": "{}", "code": "{{{{{{\n{}\n}}}}}}"},
}


class Block(NamedTuple):
    kind: str  # heading, text or code
    text: str


@dataclass
class Article:
    slug: str
    title: str
    blocks: list[Block]
    author: str
    category: str
    tags: list[str]
    date: datetime

    @property
    def paragraphs(self):
        return [block.text for block in self.blocks if block.kind == "text" and len(block.text) > 60]

    def render(self, markup, share=1):
        """The first `share` of the article: an early revision has less of it."""
        blocks = self.blocks[: round(len(self.blocks) * share)]
        escape = html.escape if markup in ("html", "mediawiki") else str
        return "".join(MARKUP[markup][kind].format(escape(text)) + "\n\n" for kind, text in blocks)


def plain(pod):
    """A paragraph without POD's formatting codes, such as B<bold>."""
    text = re.sub(r"[XZ]<[^<>]*>", "", pod)
    text = re.sub(r"[A-Z]<<+ (.*?) >>+", r"\1", text, flags=re.DOTALL)
    for name, stand_in in {"lt": "\x01", "gt": "\x02", "sol": "/", "verbar": "|"}.items():
        text = text.replace(f"E<{name}>", stand_in)
    while (inner := re.sub(r"[A-Z]<([^<>]*)>", r"\1", text)) != text:
        text = inner
    return " ".join(text.replace("\x01", "<").replace("\x02", ">").split())


def parse(path):
    """The title and the blocks of one page of the manual."""
    body = path.read_text(errors="replace").split("=head1", 1)[1]
    name, *paragraphs = (part for part in re.split(r"\n\s*\n", body) if part.strip() not in ("", "NAME"))
    # Wikis refuse some characters in titles.
    title = re.sub(r"[][#<>|{}/?&+%_]", " ", plain(name).split(" - ", 1)[-1].lstrip("- "))
    title = " ".join(title[:70].split())
    blocks = []
    for paragraph in paragraphs:
        if heading := re.match(r"=head\d\s+(.*)", paragraph, re.DOTALL):
            blocks.append(Block("heading", plain(heading[1])))
        elif paragraph[0] in " \t":
            blocks.append(Block("code", paragraph.rstrip()))
        elif not paragraph.startswith("=") and plain(paragraph):
            blocks.append(Block("text", plain(paragraph)))
    return title[0].upper() + title[1:], blocks[:MOST_BLOCKS]


def articles(count):
    """The same articles every time, no two with the same title."""
    chance = random.Random(1)
    pages = {}
    for path in sorted(Path("/usr/share/perl").glob("5.*.*/pod/perl?*.pod")):
        if 4000 < path.stat().st_size < 70_000 and not re.search("delta|cheat|perl(cn|jp|ko|tw)", path.stem):
            title, blocks = parse(path)
            pages.setdefault(title, (path.stem, title, blocks))
    if len(pages) < count:
        raise SystemExit(f"Perl's manual gave {len(pages)} articles of {count}: is perl-doc installed?")
    days = chance.sample(range(0, 17 * count, 17), count)
    return [
        Article(
            *page,
            author=AUTHORS[number % len(AUTHORS)],
            category=CATEGORIES[number % len(CATEGORIES)],
            tags=chance.sample(TAGS, 3),
            date=datetime(2022, 1, 9, 9, 30, tzinfo=UTC) + timedelta(days=days[number]),
        )
        for number, page in enumerate(list(pages.values())[:count])
    ]


class Revision(NamedTuple):
    article: Article
    number: int
    author: str
    date: datetime
    text: str
    see_also: list[Article]


def revisions(pages, markup):
    """A wiki's history: three growing revisions of each page, which links to the next and to two others."""
    chance = random.Random(1)
    links = [[pages[(index + 1) % len(pages)], *chance.sample(pages, 2)] for index in range(len(pages))]
    for number, share in enumerate((0.5, 0.75, 1)):
        for index, page in enumerate(pages):
            author = AUTHORS[(index + number) % len(AUTHORS)]
            date = page.date + timedelta(days=9 * number)
            yield Revision(page, number, author, date, page.render(markup, share), links[index])


def write_truth(paths):
    """List the site's true pages, by path and query."""
    Path("truth.txt").write_text("".join(f"{path}\n" for path in paths))


def dump(rows):
    """Hand some records to a script in another language."""
    json.dump(list(rows), sys.stdout, default=str)
