"""The two questions of forward-confirmed reverse DNS."""

import re
from collections.abc import Sequence
from typing import Any

import aiodns
import pycares

from crawler.identity import ranges
from crawler.identity.ranges import Address
from crawler.net.dns import NO_SERVER, NO_SUCH_NAME, Resolver

# A label may hold a dot, which arrives escaped: `evil\.googlebot.com` is not under googlebot.com.
_HOST = re.compile(r"[\w.-]+", re.ASCII)
_MOST_SILENCES = 200


class Unanswered(Exception):
    """DNS failed, which says nothing about the name."""


class Lookups(Resolver):
    """Owns a DNS channel. It asks for records, where `resolve` would trust the hosts file."""

    def __init__(self, servers: Sequence[str]) -> None:
        super().__init__(servers)
        self._heard = False
        self._silences = 0

    async def names(self, address: Address) -> list[str]:
        records = await self._records(address.reverse_pointer, "PTR")
        names = {each.dname.lower().rstrip(".") for each in records if isinstance(each, pycares.PTRRecordData)}
        return sorted(filter(_HOST.fullmatch, names))

    async def leads_to(self, name: str, address: Address) -> bool:
        records = await self._records(name, "A" if address.version == 4 else "AAAA")
        kinds = (pycares.ARecordData, pycares.AAAARecordData)
        return any(isinstance(each, kinds) and ranges.address(each.addr) == address for each in records)

    async def _records(self, name: str, kind: str) -> list[Any]:
        """With any CNAME records that led to them."""
        if self._silences >= _MOST_SILENCES and not self._heard:  # Or a long log would time out for hours.
            raise Unanswered("not asked, as the name server never answers")
        try:
            records = (await self._channel.query_dns(name, kind)).answer
        except aiodns.error.DNSError as error:
            code, message = error.args
            self._silences += code in NO_SERVER
            self._heard |= code not in NO_SERVER
            if code in NO_SUCH_NAME:
                return []
            raise Unanswered(message) from None
        self._heard = True
        return [record.data for record in records]
