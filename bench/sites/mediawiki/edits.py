"""Forty articles with three revisions each, their categories, some talk, and a front page that links to ten."""

from datetime import UTC, datetime

from articles import AUTHORS, CATEGORIES, articles, dump, revisions


def edit(title, text, author=AUTHORS[0], date=None):
    return {"title": title, "text": text, "author": author, "date": f"{date or datetime.now(UTC):%Y%m%d%H%M%S}"}


def links(pages):
    return "".join(f"* [[{page.title}]]\n" for page in pages)


def edits(pages):
    for page, _, author, date, text, see_also in revisions(pages, "mediawiki"):
        yield edit(
            page.title, f"{text}== See also ==\n{links(see_also)}[[Category:{page.category}]]", author, date
        )
    for category in CATEGORIES:
        yield edit(f"Category:{category}", f"Articles about {category.lower()}.")
    for page in pages[:8]:
        yield edit(f"Talk:{page.title}", "Should this be split in two? ~~~")
    categories = " ".join(f"[[:Category:{category}]]" for category in CATEGORIES[:2])
    yield edit("Main Page", f"Welcome to the wiki.\n{links(pages[::4])}{categories}")


dump(edits(articles(40)))
