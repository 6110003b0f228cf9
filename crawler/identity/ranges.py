"""Addresses, and lists of ranges as crawlers publish them."""

import json
from collections.abc import Iterable
from datetime import UTC, datetime
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from crawler.errors import UsageError

Address = IPv4Address | IPv6Address
Network = IPv4Network | IPv6Network


def address(text: str) -> Address:
    """One value however it is spelt. A server on a dual-stack socket logs IPv4 as `::ffff:192.0.2.1`."""
    found = ip_address(text.strip().removeprefix("[").removesuffix("]").partition("%")[0])
    return found if isinstance(found, IPv4Address) else found.ipv4_mapped or found


def network(text: str) -> Network:
    found = ip_network(text.strip(), strict=False)
    if isinstance(found, IPv6Network) and (mapped := found.network_address.ipv4_mapped):
        return IPv4Network((mapped, found.prefixlen - 96))
    return found


class Ranges:
    """Holds address ranges. A search costs one step for each size of range, however many there are."""

    def __init__(self, networks: Iterable[Network] = ()) -> None:
        self._by_size: dict[tuple[int, int], dict[int, Network]] = {}
        for each in networks:
            spare = each.max_prefixlen - each.prefixlen
            self._by_size.setdefault((each.version, spare), {})[int(each.network_address) >> spare] = each

    def __bool__(self) -> bool:
        return bool(self._by_size)

    def holding(self, address: Address) -> Network | None:
        for (version, spare), networks in self._by_size.items():
            if version == address.version and (found := networks.get(int(address) >> spare)):
                return found
        return None


def parse(text: str, name: str) -> list[Network]:
    """Google's JSON, or one range to a line. A bad entry is an error: to skip it would make impostors."""
    if text.lstrip().startswith("{"):
        kind, entries = "prefix", _prefixes(text, name)
    else:
        kind, entries = "line", [line.partition("#")[0].strip() for line in text.split("\n")]
    found = []
    for number, entry in enumerate(entries, 1):
        try:
            found += [network(entry)] if entry else []
        except ValueError:
            raise UsageError(f"{name}, {kind} {number}: {entry[:60]!r} is not an address or a range") from None
    if not found:
        raise UsageError(f"{name} lists no ranges")
    return found


def _prefixes(text: str, name: str) -> list[str]:
    try:
        return [str(entry.get("ipv4Prefix") or entry["ipv6Prefix"]) for entry in json.loads(text)["prefixes"]]
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{name}: not valid JSON: {error}") from None
    except KeyError, TypeError, AttributeError:
        raise UsageError(f'{name}: expected "prefixes", each with "ipv4Prefix" or "ipv6Prefix"') from None


def as_json(networks: Iterable[Network], now: float) -> str:
    created = datetime.fromtimestamp(now, UTC).strftime("%Y-%m-%dT%H:%M:%S.%f")
    prefixes = [{f"ipv{each.version}Prefix": str(each)} for each in networks]
    return json.dumps({"creationTime": created, "prefixes": prefixes}, indent=2) + "\n"
