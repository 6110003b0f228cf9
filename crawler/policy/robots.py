"""robots.txt (RFC 9309): what a file says to us, and for how long we trust our copy."""

import re
from array import array
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from w3lib.encoding import read_bom

from crawler.clock import DAY, HOUR
from crawler.config.settings import BOT
from crawler.config.units import parse_duration
from crawler.policy import patterns, purposes, reservations
from crawler.policy.patterns import Pattern
from crawler.policy.urls import from_header, respell

PATH = "/robots.txt"
MAX_SIZE = purposes.ROBOTS.size_cap or 0
MAX_REDIRECTS = 5
SHORTEST_LIFE = DAY
LONGEST_LIFE = 7 * DAY
GRACE = HOUR  # How much longer the last good copy serves, each time that the file cannot be read.

_BLANKS = b" \t\f\v\0"
# The colon may be missing, and these misspellings are common. What the owner meant is plain.
_LINE = re.compile(
    rb"""(?: (?P<agent>use[rg][-_\ ]?agent) | (?P<allow>allow) | (?P<disallow>d[ie]s{1,2}al{1,2}[oa]w|diasllow)
           | (?P<delay>crawl[-_\ ]?delay) | (?P<sitemap>site-?map)
           | (?P<signal>content[-_\ ]?(?:signals?|usage)) )
        (?:[ \t]*:|[ \t]|$)""",
    re.I | re.X,
)
_TOKEN = re.compile(r"(?:^|,) *([\w-]+|\*(?![^\s,]))")


class Rule(NamedTuple):
    allow: bool
    pattern: Pattern
    line: int


class Decision(NamedTuple):
    allowed: bool
    line: int | None = None  # Of the rule that decided, if one did.


_NO_RULE = Decision(True)


class Rules:
    """Holds the part of one robots.txt that binds us. Every active origin has one, so it is packed small."""

    __slots__ = ("__weakref__", "_allows", "_lines", "_patterns", "cost", "delay", "signals", "sitemaps")

    def __init__(
        self,
        rules: Sequence[Rule],
        delay: float | None,
        sitemaps: Sequence[str],
        signals: Sequence[reservations.Signal] = (),
    ) -> None:
        self.delay = delay
        self.sitemaps = tuple(sitemaps)
        self.signals = tuple(signals)
        self.cost = sum(1 + len(rule.pattern.pieces) for rule in rules)  # The time that a check may take.
        longest_first = sorted(rules, key=lambda rule: (-rule.pattern.length, not rule.allow))
        self._patterns = "\n".join([str(rule.pattern) for rule in longest_first])
        self._allows = bytes([rule.allow for rule in longest_first])
        self._lines = array("I", [rule.line for rule in longest_first])

    def __len__(self) -> int:
        return len(self._lines)

    def check(self, target: str, *, first_match: bool = False) -> Decision:
        """With `first_match`, the first rule in the file that matches must allow the target too."""
        target = respell(target)
        if not self._lines or target == PATH:
            return _NO_RULE
        matches = [
            Decision(bool(self._allows[index]), self._lines[index])
            for index, pattern in enumerate(self._patterns.split("\n"))
            if (
                patterns.matches(pattern, target)
                if "*" in pattern or "$" in pattern
                else target.startswith(pattern)
            )
        ]
        if not matches:
            return _NO_RULE
        first = min(matches, key=lambda match: match.line or 0)
        return first if first_match and matches[0].allowed and not first.allowed else matches[0]

    def says_the_same(self, other: Rules) -> bool:
        return self._in_file_order() == other._in_file_order() and self.delay == other.delay

    def _in_file_order(self) -> list[tuple[int, str]]:
        rules = sorted(zip(self._lines, self._allows, self._patterns.split("\n"), strict=False))
        return [(allow, pattern) for _, allow, pattern in rules]


def parse(body: bytes, tokens: Sequence[str]) -> Rules:
    """The rules for the first of `tokens` (lower case) that the file names, or else for `*`."""
    ours = (*tokens, "*")
    rules: dict[str, list[Rule]] = {}
    delays: dict[str, float] = {}
    sitemaps: dict[str, None] = {}
    signals: dict[str, list[reservations.Signal]] = {}
    group: set[str] = set()  # Those of our names to which a rule now applies.
    named: set[str] = set()  # The latest run of them. Only a rule ends a group, but a delay ends a run.
    group_ended = run_ended = has_groups = False
    for line, key, value in _records(body):
        if key == "agent":
            names = {token.lower() for token in _TOKEN.findall(value)}.intersection(ours)
            group = names if group_ended else group | names
            named = names if run_ended else named | names
            group_ended, run_ended, has_groups = False, False, True
            for name in names:
                rules.setdefault(name, [])
        elif key == "sitemap":
            if value:
                sitemaps[value] = None
        elif key == "signal":  # Like a sitemap, it ends no group (RFC 9309, 2.2.4).
            for name in group if has_groups else ours:  # One above every group is meant for all.
                signals.setdefault(name, []).extend(reservations.signals(value))
        elif key == "delay":
            run_ended = True
            if (delay := _delay(value)) is not None:
                for name in group if group_ended and not delays.keys() & group else named:
                    delays[name] = max(delay, delays.get(name, 0))
        else:
            group_ended = run_ended = True
            if value and group:
                rule = Rule(key == "allow", Pattern.parse(_rooted(value)), line)
                for name in group:
                    rules[name].append(rule)
    chosen = next((name for name in ours if name in rules), "*")
    return Rules(rules.get(chosen, ()), delays.get(chosen), list(sitemaps), signals.get(chosen, ()))


def tokens_of(agent: str) -> tuple[str, ...]:
    """The names that an agent answers to. Each kind of AmbleBot falls back to AmbleBot."""
    token = "".join(_TOKEN.findall(agent.strip())[:1]).lower()
    return (token, BOT.lower()) if token.startswith(BOT.lower() + "-") else (token,)


def quote(body: bytes, number: int) -> str:
    return _lines(body)[number - 1].strip(_BLANKS).decode(errors="replace")[:500]


def whole_lines(start: bytes) -> bytes:
    """Half of a last line would be another rule: "Allow: /public" must not become "Allow: /" by a cut."""
    return start[: max(start.rfind(b"\n"), start.rfind(b"\r")) + 1]


def without_doubtful_end(body: bytes) -> bytes:
    """A file that may lack its last few bytes. A shortened Disallow only forbids more, but an Allow must go."""
    whole = whole_lines(body)
    last = _LINE.match(body[len(whole) :].strip(_BLANKS))
    return whole if last and last.lastgroup == "allow" else body


def _lines(body: bytes) -> list[bytes]:
    encoding, bom = read_bom(body)
    if encoding and bom:
        body = body[len(bom) :]
        if encoding != "utf-8":
            body = body.decode(encoding, "replace").encode()
    return body.splitlines()


def _records(body: bytes) -> Iterator[tuple[int, str | None, str]]:
    for number, line in enumerate(_lines(body), 1):
        line = line.partition(b"#")[0].strip(_BLANKS)
        if match := _LINE.match(line):
            yield number, match.lastgroup, from_header(line[match.end() :].strip(_BLANKS))


def _rooted(path: str) -> str:
    """`Disallow: private/` and `Disallow: https://example.org/private/` both mean `/private/`."""
    path = re.sub(r"^https?://[^/]*", "", path)
    return path if path.startswith(("/", "*")) else "/" + path


def _delay(value: str) -> float | None:
    if re.fullmatch(r"\d{12,}(\.\d*)?|\d+(\.\d*)?e\+?\d{2,}", value, re.I):
        return 1e12  # Absurd, but plainly a request for a long wait.
    with suppress(ValueError):
        return parse_duration(re.sub(r"^(\d+),(\d\d?)$", r"\1.\2", value.removeprefix("+").rstrip(";")))
    return None


def next_life(life: float, *, unchanged: bool) -> float:
    """How long to keep a copy, given how long the one before it was kept."""
    return min(2 * life, LONGEST_LIFE) if unchanged else SHORTEST_LIFE
