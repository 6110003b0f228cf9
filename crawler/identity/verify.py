"""Is an address the crawler that it claims to be?"""

import asyncio
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum
from typing import NamedTuple

from crawler.config.settings import Settings
from crawler.identity import published, ranges
from crawler.identity.bots import Bot
from crawler.identity.lookups import Lookups, Unanswered
from crawler.identity.ranges import Address, Ranges

AT_ONCE = 64  # Look-ups in flight.


class Verdict(StrEnum):
    VERIFIED = "verified"
    IMPOSTOR = "impostor"
    UNKNOWN = "unknown"


class Finding(NamedTuple):
    address: Address
    verdict: Verdict
    bot: Bot | None
    reason: str


class _Evidence(NamedTuple):
    """What DNS says of one address."""

    names: Sequence[str] = ()
    confirmed: Sequence[str] = ()  # Those that lead back to it.
    unanswered: Mapping[str, str] = {}  # Those that could not be looked up, and why.
    failure: str | None = None  # Why the reverse look-up failed.


async def verify(claims: Iterable[tuple[Address, Bot]], settings: Settings) -> list[Finding]:
    """A finding for each distinct claim, in order. An address is looked up once, whatever it claims."""
    distinct = list(dict.fromkeys(claims))
    listed = {bot: await _ranges(bot, settings) for bot in dict.fromkeys(bot for _, bot in distinct)}
    doubts: dict[Address, list[Bot]] = {}
    for address, bot in distinct:
        if bot.domains and not listed[bot].holding(address):
            doubts.setdefault(address, []).append(bot)
    evidence = await _gather(doubts, settings.network.dns)
    return [_judge(address, bot, listed[bot], evidence.get(address, _Evidence())) for address, bot in distinct]


async def identify(addresses: Iterable[Address], bots: Sequence[Bot], settings: Settings) -> list[Finding]:
    """Which of these bots each address is. One that is none of them is an impostor, whichever it claimed."""
    provable = [bot for bot in bots if bot.domains or bot.ranges or bot.published]
    best: dict[Address, Finding] = {}
    for finding in await verify(((address, bot) for address in addresses for bot in provable), settings):
        address = finding.address
        so_far = best.setdefault(address, Finding(address, Verdict.IMPOSTOR, None, "no known crawler"))
        if so_far.verdict != Verdict.VERIFIED and finding.verdict != Verdict.IMPOSTOR:
            best[address] = finding if finding.verdict == Verdict.VERIFIED else finding._replace(bot=None)
    return list(best.values())


async def _ranges(bot: Bot, settings: Settings) -> Ranges:
    networks = [ranges.network(text) for text in bot.ranges]
    for source in bot.published:
        networks += await published.load(source, settings)
    return Ranges(networks)


async def _gather(doubts: Mapping[Address, Sequence[Bot]], servers: Sequence[str]) -> dict[Address, _Evidence]:
    evidence = {}
    waiting = iter(doubts.items())
    lookups = Lookups(servers)

    async def work() -> None:
        for address, bots in waiting:
            evidence[address] = await _look_up(lookups, address, bots)

    try:
        await asyncio.gather(*(work() for _ in range(AT_ONCE)))
    finally:
        await lookups.close()
    return evidence


async def _look_up(lookups: Lookups, address: Address, bots: Sequence[Bot]) -> _Evidence:
    try:
        names = await lookups.names(address)
    except Unanswered as error:
        return _Evidence(failure=str(error))
    confirmed, unanswered = [], {}
    for name in names:
        try:  # Whoever holds an address can give it any name. Only the bot's own DNS can point it back.
            if any(bot.owns(name) for bot in bots) and await lookups.leads_to(name, address):
                confirmed.append(name)
        except Unanswered as error:
            unanswered[name] = str(error)
    return _Evidence(names, confirmed, unanswered)


def _judge(address: Address, bot: Bot, listed: Ranges, evidence: _Evidence) -> Finding:
    def found(verdict: Verdict, reason: str) -> Finding:
        return Finding(address, verdict, bot, reason)

    if network := listed.holding(address):
        return found(Verdict.VERIFIED, f"in {network}")
    if not bot.domains:
        if listed:
            return found(Verdict.IMPOSTOR, "outside its ranges")
        return found(Verdict.UNKNOWN, "no domain or ranges are known for it")
    if evidence.failure:
        return found(Verdict.UNKNOWN, f"reverse DNS failed: {evidence.failure}")
    if name := next(filter(bot.owns, evidence.confirmed), None):
        return found(Verdict.VERIFIED, f"{name} resolves back to it")
    if name := next(filter(bot.owns, evidence.unanswered), None):
        return found(Verdict.UNKNOWN, f"DNS failed for {name}: {evidence.unanswered[name]}")
    if name := next(filter(bot.owns, evidence.names), None):
        return found(Verdict.IMPOSTOR, f"{name} does not resolve back to it")
    if evidence.names:
        return found(Verdict.IMPOSTOR, f"{evidence.names[0]} is not under {' or '.join(bot.domains)}")
    return found(Verdict.IMPOSTOR, "no name in reverse DNS")
