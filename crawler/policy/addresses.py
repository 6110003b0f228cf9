"""Which addresses we may connect to."""

from collections.abc import Iterable
from enum import Enum, auto
from functools import lru_cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from crawler.cache import BUSY_HOSTS

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
# Ranges that `ipaddress` calls global, in whole or in part, and Azure's metadata address.
_SPECIAL = tuple(map(ip_network, ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32")))
_INTERNAL = tuple(
    ip_network(network)
    for networks in (
        "127.0.0.0/8 10.0.0.0/8 172.16.0.0/12 192.168.0.0/16 169.254.0.0/16 100.64.0.0/10",
        "::1/128 fc00::/7 fe80::/10",
    )
    for network in networks.split()
)


class Access(Enum):
    PUBLIC = auto()
    ALLOWED = auto()  # In `network.allow`: the operator's own.
    REFUSED = auto()


def _unwrap(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    """The IPv4 address that an IPv6 one really leads to, if it does."""
    if isinstance(address, IPv4Address):
        return address
    if address in _NAT64:
        return IPv4Address(address.packed[-4:])
    return address.ipv4_mapped or address.sixtofour or address


def identity(address: str) -> str:
    """The name under which an address's gap is kept, however it is spelt."""
    return str(_unwrap(ip_address(address))) if ":" in address else address


class Guard:
    """Holds `network.allow`, and a cache of what was decided for each address."""

    def __init__(self, allow: Iterable[str]) -> None:
        self._allow = tuple(map(ip_network, allow))
        self.access = lru_cache(BUSY_HOSTS)(self._access)

    def _access(self, text: str) -> Access:
        address = _unwrap(ip_address(text))
        if any(address in network for network in self._allow):
            return Access.ALLOWED
        public = (
            address.is_global
            and not address.is_multicast
            and (address.version == 4 or address in _GLOBAL_UNICAST)
            and not any(address in network for network in _SPECIAL)
        )
        return Access.PUBLIC if public else Access.REFUSED


_access = Guard(allow=()).access


def is_internal(text: str) -> bool:
    """Is it on this machine or in a private network, whatever `network.allow` says?"""
    address = ip_address(text)
    address = getattr(address, "ipv4_mapped", None) or address
    return any(address in network for network in _INTERNAL)


def may_read(page: str | None, file: str | None) -> bool:
    """By their addresses. A public page could pass on, in its next URL, what it read in `network.allow`."""
    return page is None or file is None or _access(file) is Access.PUBLIC or _access(page) is not Access.PUBLIC
