"""Which part of a crawl to read."""

import json
from typing import NamedTuple

from crawler.policy.domains import is_within

_ORIGIN_LENGTH = "7 + instr(substr(requests.url, 9), '/')"
# A site's file may have been read after the page was.
_IN_TDMREP = f"""EXISTS (SELECT 1 FROM origins AS its WHERE its.url = substr(requests.url, 1, {_ORIGIN_LENGTH})
                         AND its.tdmrep IS NOT NULL
                         AND in_tdmrep(its.tdmrep, substr(requests.url, 1 + {_ORIGIN_LENGTH})))"""


class Selection(NamedTuple):
    """Every filter that is given must pass. Within one, any value will do."""

    hosts: tuple[str, ...] = ()  # Each covers its subdomains.
    statuses: tuple[int, ...] = ()
    types: tuple[str, ...] = ()  # Such as `text/html` or `text/*`.
    since: float | None = None  # Unix time.
    until: float | None = None  # The first moment that is left out.
    unreserved: bool = False  # Only what states no reservation against mining or training.

    def condition(self) -> tuple[str, list[object]]:
        """SQL about a row of `requests`, and its values. It leaves the hosts to the caller."""
        among = "IN (SELECT value FROM json_each(?))"
        family = "substr(requests.content_type, 1, instr(requests.content_type, '/')) || '*'"
        terms, values = ["true"], list[object]()
        if self.statuses:
            terms.append(f"requests.status {among}")
            values.append(json.dumps(self.statuses))
        if self.types:
            terms.append(f"(requests.content_type {among} OR {family} {among})")
            values += [json.dumps(self.types)] * 2
        for term, time in ((">=", self.since), ("<", self.until)):
            if time is not None:
                terms.append(f"requests.started {term} ?")
                values.append(time)
        if self.unreserved:
            terms.append(f"requests.reserved IS NULL AND NOT {_IN_TDMREP}")
        return " AND ".join(terms), values

    def host_condition(self, column: str) -> tuple[str, list[object]]:
        """SQL that turns away most rows of other hosts, by a host or a URL. `covers` has the last word."""
        if not self.hosts:
            return "true", []
        return f"EXISTS (SELECT 1 FROM json_each(?) WHERE instr({column}, value))", [json.dumps(self.hosts)]

    def covers(self, host: str) -> bool:
        return not self.hosts or any(is_within(host, name) for name in self.hosts)


EVERYTHING = Selection()
