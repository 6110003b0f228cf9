"""Our own identity: the check that DNS bears it out, and the files that publish it."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from crawler import clock, disk
from crawler.config.settings import Settings
from crawler.errors import CrawlError, UsageError
from crawler.identity import bots, page, ranges
from crawler.identity.ranges import Address, Network
from crawler.identity.verify import Finding, Verdict, verify

LARGEST_CHECKED = 256  # Addresses in a range. Of a larger one, few will be in use.


class Publication(NamedTuple):
    page: Path
    ranges: Path | None
    findings: list[Finding]
    unchecked: list[Network]  # Too large to go through.
    refuted: bool  # DNS denies our domain, so the page does not name it.

    @property
    def confirmed(self) -> bool:
        return {finding.verdict for finding in self.findings} == {Verdict.VERIFIED} and not self.unchecked


async def publish(folder: Path, settings: Settings, in_use: Sequence[Address] = ()) -> Publication:
    """Check the addresses `in_use`, or else those in our ranges, and write the files."""
    agent = settings.agent
    if in_use and agent.domain is None:
        raise UsageError("there is no domain to check the addresses against: set agent.domain")
    networks = list(dict.fromkeys(map(ranges.network, agent.addresses)))
    for address in in_use:
        if networks and not ranges.Ranges(networks).holding(address):
            raise UsageError(f"{address} is not in agent.addresses, so the published list would disown it")
    to_check = networks if agent.domain and not in_use else []
    unchecked = [each for each in to_check if each.num_addresses > LARGEST_CHECKED]
    addresses = in_use or [address for each in to_check if each not in unchecked for address in each.hosts()]
    by_name_alone = bots.ours(agent).model_copy(update={"ranges": ()})
    findings = await verify(((address, by_name_alone) for address in addresses), settings)
    refuted = any(finding.verdict == Verdict.IMPOSTOR for finding in findings)

    page_file, ranges_file = (folder / f"{agent.tokens[0]}.{kind}" for kind in ("html", "json"))
    _write(page_file, page.render(settings, None if refuted else agent.domain, networks, ranges_file.name))
    if networks:
        _write(ranges_file, ranges.as_json(networks, clock.now()))
    return Publication(page_file, ranges_file if networks else None, findings, unchecked, refuted)


def _write(path: Path, text: str) -> None:
    """Whole or not at all: a web server may be serving it."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        disk.replace(path, text)
    except OSError as error:
        raise CrawlError(f"cannot write {path}: {error.strerror}") from None
