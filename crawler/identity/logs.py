"""Who claimed to be which crawler, in a web server's access log."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache, partial

from crawler.errors import UsageError
from crawler.extract import files
from crawler.identity import ranges
from crawler.identity.bots import Bot, Claims
from crawler.identity.ranges import Address

_LONGEST_LINE = 100_000
_MOST_EXAMPLES = 5
_ESCAPE = re.compile(r"\\(?:x\w\w|.)")
# The visitor writes the user name, the request and the referrer. So fields are told apart only by quotes,
# which the server escapes within them, and nothing backtracks.
_LINE = re.compile(
    r"""\s*+ (?:[^\s,]++[ ])?                            # The virtual host.
    (?=\w*+[.:]) (?P<client>[\da-fA-F.:]++) (?:%\w++)?
    [ ]\S++[ ] (?:""[ ])? [^"]*+ (?<=\][ ])              # The identity, the user and the time.
    "[^"]*+" [ ]\d{3}[ ][\d-]++                          # The request, its status and its size.
    (?: [ ]"[^"]*+"[ ]"(?P<agent>[^"]*+)"(?!\S) | \s*+$ )""",
    re.VERBOSE | re.ASCII,
)


@dataclass
class Log:
    claims: Counter[tuple[Address, Bot]] = field(default_factory=Counter)  # How many requests made each.
    lines: int = 0
    without_agent: int = 0  # In the common format, which cannot tell who made a claim.
    unreadable: int = 0
    examples: list[str] = field(default_factory=list)  # Where the first unreadable lines are.

    @property
    def complete(self) -> bool:
        return not self.unreadable and not self.without_agent


def read(names: Iterable[str], bots: Iterable[Bot]) -> Log:
    log = Log()
    claim_of = lru_cache(1000)(Claims(bots).made_by)
    address_of = lru_cache(50_000)(ranges.address)
    for name, number, line in _lines(names):
        log.lines += 1
        try:
            client, agent = _fields(line)
            if agent is None:
                log.without_agent += 1
            elif bot := claim_of(agent):
                log.claims[address_of(client), bot] += 1
        except ValueError:
            log.unreadable += 1
            if len(log.examples) < _MOST_EXAMPLES:
                log.examples.append(f"{files.title(name)}, line {number}")
    if not log.lines:
        raise UsageError("the log is empty")
    return log


def _fields(line: str) -> tuple[str, str | None]:
    fields = _LINE.match(_ESCAPE.sub("?", line) if "\\" in line else line)
    if fields is None or len(line) == _LONGEST_LINE:
        raise ValueError
    return fields["client"], fields["agent"]


def _lines(names: Iterable[str]) -> Iterator[tuple[str, int, str]]:
    """Those that are not blank, each cut to the longest that we read."""
    for name in names:
        with files.opened(name) as file:
            for number, line in enumerate(iter(partial(file.readline, _LONGEST_LINE), ""), 1):
                rest = line
                while len(rest) == _LONGEST_LINE and not rest.endswith("\n"):
                    rest = file.readline(_LONGEST_LINE)
                if rest is not line or not line.isspace():
                    yield name, number, line
