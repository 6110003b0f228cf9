"""What owners reserve against text mining and AI training: TDMRep, `noai`, Content-Signal and Content-Usage.

A reservation made in any one place counts, whatever the others say.
"""

import json
import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from crawler.model import Response
from crawler.policy import directives
from crawler.policy.patterns import Pattern
from crawler.policy.urls import respell

TDM = "tdm"
TDMREP = "/.well-known/tdmrep.json"
TDM_FIELD = "tdm-reservation"  # The name of both the header and the `meta`.
_DIRECTIVES = frozenset({"noai", "noimageai"})
_HEADERS = frozenset({TDM_FIELD.encode(), b"content-signal", b"content-usage", b"x-robots-tag"})
_SIGNAL = re.compile(r"(?<![\w-])([a-z][a-z0-9-]*) *= *(yes|no|y|n)\b")
# Content-Usage has its own names for Content-Signal's uses, and its drafts have had wider ones too.
_USES = {
    "ai-train": "ai-train",
    "train-ai": "ai-train",
    "train-genai": "ai-train",
    "ai-input": "ai-input",
    "ai-use": "ai-input",
    "search": "search",
    "tdm": TDM,
    "bots": TDM,
    "all": TDM,
}


class Signal(NamedTuple):
    """One use, as a Content-Signal or Content-Usage line allows or refuses it."""

    use: str  # As it is written.
    refused: bool
    pattern: Pattern


def signals(value: str) -> list[Signal]:
    """`ai-train=no, search=yes`, perhaps after a path."""
    pattern = Pattern.parse(value.split()[0].rstrip(",") if value.startswith(("/", "*")) else "/")
    return [
        Signal(use, answer[0] == "n", pattern) for use, answer in _SIGNAL.findall(value.lower()) if use in _USES
    ]


def by_robots(stated: Iterable[Signal], target: str) -> set[str]:
    """For each use the longest path that matches decides, and a refusal wins a tie."""
    target = respell(target)
    matching = (signal for signal in stated if signal.pattern.matches(target))
    decided = {
        use: refused for use, refused, _ in sorted(matching, key=lambda s: (s.pattern.length, s.refused))
    }
    uses = {_USES[use] for use, refused in decided.items() if refused}
    return {use if use == TDM else f"{use}=no" for use in uses}


def by_directives(words: Collection[str]) -> frozenset[str]:
    return _DIRECTIVES.intersection(words)


def by_tdm(value: str) -> set[str]:
    return {TDM} if "1" in value.replace(",", " ").split() else set()


def by_headers(response: Response, tokens: Sequence[str]) -> set[str]:
    if response.fields.keys().isdisjoint(_HEADERS):
        return set()
    return (
        by_tdm(response.header(TDM_FIELD.encode()))
        | by_directives(directives.from_header(response.header(b"x-robots-tag"), tokens))
        | by_robots(signals(response.header(b"content-signal")), "/")
        | by_robots(signals(response.header(b"content-usage")), "/")
    )


def of_page(response: Response, tokens: Sequence[str], *elsewhere: Iterable[str]) -> str | None:
    """All of them, as the log keeps them."""
    return " ".join(sorted(by_headers(response, tokens).union(*elsewhere))) or None


def in_tdmrep(file: bytes, target: str) -> bool:
    """Does this /.well-known/tdmrep.json reserve a target? Its first rule that matches decides."""
    target = respell(target)
    return next((reserved for pattern, reserved in tdmrep_rules(file) if pattern.matches(target)), False)


@lru_cache(256)
def tdmrep_rules(file: bytes) -> list[tuple[Pattern, bool]]:
    """Each rule's location, and whether it is reserved. There are none in a file that is something else."""
    try:
        rules = json.loads(file)
    except ValueError, RecursionError:
        return []
    found = []
    for rule in rules if isinstance(rules, list) else [rules]:
        if isinstance(rule, dict) and isinstance(location := rule.get("location"), str) and TDM_FIELD in rule:
            path = location.encode(errors="replace").decode()  # JSON can spell a lone surrogate.
            pattern = Pattern.parse(path if path.startswith(("/", "*")) else "/" + path)
            found.append((pattern, rule[TDM_FIELD] in (1, "1")))
    return found
