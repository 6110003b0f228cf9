"""The sites that the operator has promised to leave alone, or to visit more slowly."""

from collections.abc import Iterable
from ipaddress import IPv4Network, IPv6Network, ip_address, ip_network
from typing import NamedTuple

from crawler.policy import addresses, domains, urls


class Entry(NamedTuple):
    name: str  # A domain, which covers its subdomains; an address; a range; or the URL of one page.
    gap: float | None = None  # With none, it is excluded.
    since: float = 0.0  # When it was added, if that is known.

    @property
    def is_page(self) -> bool:
        return "://" in self.name

    @property
    def key(self) -> str:
        """The same for every spelling of its name."""
        return page_key(self.name) if self.is_page else self.name


def page_key(url: str) -> str:
    """A page is the same page under any scheme and port, and with or without `www.`."""
    return "//" + urls.host_of(url).removeprefix("www.") + urls.respell(urls.split(url)[1])


class Pause(NamedTuple):
    """A host is left alone while `crawl inspect --live` is asking it."""

    host: str
    until: float


class Exclusions:
    """Holds one version of the entries and pauses, indexed by name. It never changes."""

    def __init__(self, entries: Iterable[Entry] = (), pauses: Iterable[Pause] = ()) -> None:
        self.entries = tuple(dict.fromkeys(entries))
        self.pauses = dict(sorted(pauses))
        self._by_name: dict[str, list[Entry]] = {}
        self._prefixes: set[tuple[int, int]] = set()
        self._pages = {entry.key: entry for entry in self.entries if entry.is_page}
        for entry in self.entries:
            name = entry.name
            if entry.is_page:
                continue
            if "/" in name or domains.is_address(name):
                network = ip_network(name)
                self._prefixes.add((network.version, network.prefixlen))
                name = str(network)
            self._by_name.setdefault(name, []).append(entry)

    def covering(self, host: str, address: str | None = None) -> list[Entry]:
        """The entries for a host, by its name or by the address that it is reached at."""
        if not self._by_name:
            return []
        names = []
        if domains.is_address(host):
            address = host
        else:
            names = domains.lineage(host, host.rpartition(".")[2])
        if address is not None and self._prefixes:
            ip = ip_address(addresses.identity(address))
            network = IPv4Network if ip.version == 4 else IPv6Network
            sizes = (size for version, size in self._prefixes if version == ip.version)
            names += [str(network((int(ip), size), strict=False)) for size in sizes]
        return [entry for name in names for entry in self._by_name.get(name, ())]

    def excludes(self, host: str, address: str | None = None) -> Entry | None:
        for entry in self.covering(host, address):
            if entry.gap is None:
                return entry
        return None

    def excludes_page(self, url: str) -> Entry | None:
        """The entry for this very page, leaving aside any for its host."""
        return self._pages.get(page_key(url)) if self._pages else None

    def gap(self, host: str, address: str | None = None) -> float:
        return max(entry.gap or 0.0 for entry in found) if (found := self.covering(host, address)) else 0.0

    def paused_until(self, host: str) -> float:
        return self.pauses.get(host, 0.0)
