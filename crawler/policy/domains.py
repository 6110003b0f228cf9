"""Hosts, the sites and registered domains that they belong to, and the shard that owns each."""

from functools import cache
from typing import Any
from zlib import crc32

from publicsuffixlist import PublicSuffixList

from crawler.policy.urls import host_of

SLOTS = 65_536  # Part of the stored format.


@cache
def _suffixes(only_icann: bool, in_punycode: bool) -> Any:
    """Spelling the rules in Punycode is most of the time that the list takes to load, and few hosts need it."""
    return PublicSuffixList(only_icann=only_icann, accept_encoded_idn=in_punycode)


def is_address(host: str) -> bool:
    # A canonical host whose last label is a number has been parsed as IPv4.
    return ":" in host or host.rpartition(".")[2].isdigit()


def registered(host: str, *, only_icann: bool = False) -> str:
    """The domain that someone registered. `x.github.io` is one, unless `only_icann`."""
    return host if is_address(host) else _suffixes(only_icann, "xn--" in host).privatesuffix(host) or host


def is_within(host: str, domain: str) -> bool:
    return host == domain or host.endswith("." + domain)


def site_of(host: str, domain: str) -> str:
    """The site that a seed on this host stands for."""
    return host if host == domain else host.removeprefix("www.")


def lineage(host: str, domain: str) -> list[str]:
    """The sites that a host could be part of, from itself up to its registered domain."""
    names = [host]
    while len(host) > len(domain):
        host = host.partition(".")[2]
        names.append(host)
    return names


def slot_of(key: str) -> int:
    """The slot of a registered domain or of an address."""
    return crc32(key.encode()) % SLOTS


def slot_owner(slot: int, shards: int) -> int:
    return slot * shards // SLOTS


def owner(key: str, shards: int) -> int:
    return slot_owner(slot_of(key), shards)


def url_owner(url: str, shards: int) -> int:
    return owner(registered(host_of(url)), shards)
