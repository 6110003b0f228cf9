"""The day on which a page was first published."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import date

from turbohtml import Element

from crawler.content.declared import Declared, tidy
from crawler.content.ownership import Ownership, names

_META = (
    *("article:published_time", "og:article:published_time", "og:published_time", "article:published"),
    *("citation_publication_date", "citation_date", "dcterms.issued", "dc.date.issued", "dcterms.created"),
    *("parsely-pub-date", "sailthru.date", "pubdate", "publishdate", "publish-date", "publish_date"),
)
_VAGUE_META = ("date", "dc.date", "dcterms.date")  # These may be the day of the last change.
# English, German, French, Spanish, Italian, Portuguese and Dutch, by the starts of their words.
_MONTH_STARTS = (
    "jan jän ene gen",
    "feb fév fev",
    "mar mär mrz maa",
    "apr avr abr",
    "may mai mag mei",
    "jun juin giu",
    "jul juil lug",
    "aug aoû ago",
    "sep set",
    "oct okt ott out",
    "nov",
    "dec dez déc dic",
)
_MONTHS = {start: month for month, starts in enumerate(_MONTH_STARTS, 1) for start in starts.split()}
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|\.)?"
_MONTH = rf"(?P<month>{'|'.join(_MONTHS)})[^\W\d]{{0,7}}\.?"
_YEAR = r"(?P<year>(?:19|20)\d\d)"
# 03/04/2020 is left out: it is March in one country and April in the next.
_FORMATS = (
    re.compile(rf"(?<!\d){_YEAR}[-/.年년] ?(?P<month>\d\d?)[-/.月월] ?(?P<day>\d\d?)(?!\d)"),
    re.compile(rf"\b{_DAY}(?: de | of |[ -]){_MONTH}(?: de |,? |-){_YEAR}"),
    re.compile(rf"\b{_MONTH} {_DAY},? {_YEAR}"),
    re.compile(rf"(?<!\d)(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}"),
)
_IN_URL = re.compile(rf"/{_YEAR}[/-](?P<month>\d\d)[/-](?P<day>\d\d)[/-](?!page/)[^?#]")  # Not a day's archive.
_CHANGED = re.compile(r"updat|modif|edited|revis|reviewed|aktualisi|geändert|mis à jour|actualiz|\bstand\b")
_FIRST_YEAR = 1980  # Earlier dates are placeholders, such as the Unix epoch.
_MAX_LABEL = 120


def find(declared: Declared, own: Ownership, url: str) -> str | None:
    return next(filter(None, _candidates(declared, own, url)), None)


def _candidates(declared: Declared, own: Ownership, url: str) -> Iterator[str | None]:
    """Yield the most trusted first. It is lazy, so a page that declares its date is never searched."""
    yield from map(_parse, declared.values(declared.work, "datePublished"))
    yield from map(_parse, declared.meta(*_META))
    for element in own.select("[itemprop~=datePublished], .published, .dt-published"):
        yield _parse(_value(element))
    yield _iso(_IN_URL.search(url))
    yield from map(_shown, own.select("time"))
    yield from map(
        _shown, own.select("[class*=date i], [class*=publish i], [class*=posted], .byline, .post-meta")
    )
    yield from map(_parse, declared.meta(*_VAGUE_META))


def _shown(element: Element) -> str | None:
    """Read a date that only its place calls the page's, unless its label says that it is of a change."""
    text = tidy(element.text)
    if len(text) > _MAX_LABEL:
        return None
    before = element.previous_sibling
    label = f"{names(element)} {before.text.rstrip()[-20:] if before else ''} {text}".lower()
    if _CHANGED.search(label) or "event" in label:
        return None
    return _parse(_value(element))


def _value(element: Element) -> str:
    return tidy(element.attr("datetime") or element.attr("content") or element.text)


def _parse(text: str) -> str | None:
    """Return the day as the publisher wrote it, in its own time zone."""
    return next(filter(None, (_iso(pattern.search(text.lower())) for pattern in _FORMATS)), None)


def _iso(match: re.Match[str] | None) -> str | None:
    if match and int(match["year"]) >= _FIRST_YEAR:
        with suppress(ValueError):
            month = _MONTHS.get(match["month"]) or int(match["month"])
            return date(int(match["year"]), month, int(match["day"])).isoformat()
    return None
