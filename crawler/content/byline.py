"""Who wrote a page."""

import re
from collections.abc import Iterable, Iterator
from itertools import takewhile

from turbohtml import Element

from crawler.content.declared import Declared, letters, tidy
from crawler.content.ownership import Ownership

_LEAD_IN = re.compile(r"^(?:(?:\w+ ){0,2}(?:by|von|par|por)\b:?|(?:authors?|autor|autorin|text):) *", re.I)
_TRAILER = re.compile(r" [-–—] | ?[|•·]| (?:on|am|at|in|for|updated|published|posted)\b", re.I)
_ASIDE = re.compile(r" ?\([^()]*\)")
_CONJUNCTION = re.compile(r" ?[,;/] ?(?:and )?| (?:and|und|et|&) ")
_NOT_A_NAME = re.compile(
    r"[\d@:<>{}_?!]|www\.|\.(?:com|org|net|de)\b"
    r"|\b(?:admin\w*|authors?|autor(?:in)?|unknown|anonymous|user|guest|staff|team|editors?|editorial|redaktion"
    r"|webmaster|contributors?|about|posts?|more|share|follow|profile|by|the|inc|llc|ltd|gmbh|ph\.?d"
    r"|director|manager|reporter|correspondent|founder|ceo|publisher|veröffentlicht|geschrieben)\b",
    re.I,
)
_NAME = "[itemprop~=name], .fn, .p-name, [rel~=author], [class*=name i]"
_MAX_WORDS = 5


def find(declared: Declared, own: Ownership) -> str | None:
    for texts in _candidates(declared, own):
        if found := joined(text for text in texts if not declared.is_site_name(_LEAD_IN.sub("", text))):
            return found
    return None


def joined(bylines: Iterable[str]) -> str | None:
    """Return the distinct names in some bylines, joined by semicolons."""
    distinct = {letters(name): name for byline in bylines for name in _names(byline)}
    return "; ".join(distinct.values()) or None


def _candidates(declared: Declared, own: Ownership) -> Iterator[list[str]]:
    yield declared.values(declared.work, "author")
    # Scholarly tags hold one person each, as "Surname, Given".
    yield [" ".join(reversed(name.split(", ", 1))) for name in declared.meta("citation_author")]
    yield from map(_shown, own.select("[itemprop~=author], [rel~=author], .p-author, .author.vcard"))
    yield declared.meta("author")
    yield declared.meta("article:author", "parsely-author", "sailthru.author", "dc.creator", "dcterms.creator")
    yield from map(_shown, own.select("[class*=byline i], [class*=author i]:not(body, article)"))


def _shown(element: Element) -> list[str]:
    if element.matches("a[rel~=author]") and element.parent:
        parts = element.parent.select("a[rel~=author]")  # Each of several authors has a link.
    else:
        parts = element.select(_NAME)[:1] or element.select('a[href*="author"]') or [element]
    return [tidy(part.attr("content") or " ".join(part.stripped_strings)) for part in parts[:10]]


def _names(byline: str) -> list[str]:
    text = _TRAILER.split(_LEAD_IN.sub("", _ASIDE.sub("", byline)))[0]
    first, *others = (part.strip() for part in _CONJUNCTION.split(text))
    if not _is_name(first):
        return []
    # After a comma there is as often a degree or an agency as a second author, and those are single words.
    # What follows a job title is an employer.
    return [first, *takewhile(_is_name, (part for part in others if " " in part))]


def _is_name(text: str) -> bool:
    words = text.split()
    if len(letters(text)) < 2 or len(words) > _MAX_WORDS or _NOT_A_NAME.search(text):
        return False
    return len(words) == 1 or not (words[0].islower() or words[-1].islower())
