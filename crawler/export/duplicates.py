"""Which texts are copies of one another, and which of them is the original.

Texts are taken best first. Each joins the group whose leader it resembles, or else leads a new one. Only
leaders are compared with, so a chain of small differences cannot join two texts that have little in common.
"""

from collections.abc import Sequence
from hashlib import blake2b
from operator import eq

from crawler.export.account import Account
from crawler.store.spool import Contender, Spool

_ALIKE = 0.8  # The share of their phrases that near-duplicates have in common.
_BAND = 6 * 4  # Bytes of a signature. Texts that are just alike share one of 20 such bands 998 times in 1,000.
_MOST_CONTENDERS = 50  # Their titles are compared in pairs.


def mark(spool: Spool, account: Account) -> None:
    for text, digest, signature in account.through("Finding duplicates", spool.best_first(), spool.count):
        if (leader := spool.leader_of(digest)) is not None:
            spool.join(text, leader, is_repeat=True)
        else:
            spool.join(text, _leader(spool, text, signature) if signature else text, is_repeat=False)
    for leader in spool.leaders_with_copies():
        spool.keep(leader, _original(spool.contenders(leader, _MOST_CONTENDERS)).id)


def _leader(spool: Spool, text: int, signature: bytes) -> int:
    """The leader that a text is most like. If there is none, it becomes one."""
    bands = _bands(signature)
    rivals = ((_likeness(signature, theirs), leader) for leader, theirs in spool.leaders_in(bands))
    likeness, leader = max(rivals, default=(0.0, text))
    if likeness >= _ALIKE:
        return leader
    spool.lead(text, bands)
    return text


def _bands(signature: bytes) -> list[int]:
    pieces = (signature[start : start + _BAND] for start in range(0, len(signature), _BAND))
    return [int.from_bytes(blake2b(piece, digest_size=8).digest(), signed=True) for piece in pieces]


def _likeness(signature: bytes, other: bytes) -> float:
    ours, theirs = memoryview(signature).cast("I"), memoryview(other).cast("I")
    return int(sum(map(eq, ours, theirs, strict=True))) / len(ours)


def _original(contenders: Sequence[Contender]) -> Contender:
    """They come best first. A title says more than a date does, since a copy may bear any date."""
    peers = [each for each in contenders if each.standing == contenders[0].standing]
    return next(each for each in peers if not any(_adds_to(each.title, other.title) for other in peers))


def _adds_to(title: str, other: str) -> bool:
    """As "Repost: Oaks in winter" does. A much shorter title is more likely the name of a site or a section."""
    return len(other) < len(title) <= 3 * len(other) and other.casefold() in title.casefold()
