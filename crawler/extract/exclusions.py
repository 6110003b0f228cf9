"""Exclusion lists as people write them: a name to a line, then a gap if it is only to be slowed."""

import re
from contextlib import suppress
from datetime import datetime
from ipaddress import ip_network

from crawler.config.units import parse_duration
from crawler.extract import seeds
from crawler.policy import addresses, domains, urls
from crawler.policy.exclusions import Entry

_RANGE = re.compile(r"([\d.]+|[\da-f]*:[\da-f]*:[\da-f:.]*)(/\d+)?", re.I)
_ADDED = re.compile(r"added (\S+Z)")


def name_of(text: str) -> str:
    """What an entry for this host, URL, address or range is filed under. Raises ValueError."""
    text = text.strip(seeds.WRAPPING + ",;").removeprefix("*").removeprefix(".")
    try:
        if _RANGE.fullmatch(text):
            network = ip_network(text, strict=False)
            return addresses.identity(str(network[0])) if network.num_addresses == 1 else str(network)
        host = seeds.parse(text).host
    except ValueError:
        raise ValueError(
            "expected a domain, an address, a range such as 192.0.2.0/24, or a URL with no space in it"
        ) from None
    # An owner who writes from www.example.org means example.org too.
    return domains.site_of(host, domains.registered(host))


def page_or_name_of(text: str) -> str:
    """As `name_of`, but a URL with a path stands for that page alone."""
    name = name_of(text)
    text = text.strip(seeds.WRAPPING + ",;")
    if _RANGE.fullmatch(text) or ("/" not in text.rpartition("://")[2].rstrip("/*") and "?" not in text):
        return name
    if text.endswith("*"):
        raise ValueError("this takes one page or a whole site: for a pattern, set scope.exclude")
    url = seeds.parse(text).url
    if urls.split(url)[1] == "/" and not text.endswith("/"):
        raise ValueError(f"to Amble that is the front page. To exclude the whole site, give {name}")
    return name if urls.split(url)[1] == "/" else url


def parse(line: str) -> Entry | None:
    """None for a line with no entry. Raises ValueError."""
    content, _, comment = line.partition("#")
    words = content.split()
    is_lone_url = len(words) == 1 and "/" in words[0] and not _RANGE.match(words[0])  # It may hold commas.
    if not (words := words if is_lone_url else content.replace(",", " ").split()):
        return None
    since = 0.0
    if added := _ADDED.search(comment):
        with suppress(ValueError):
            since = datetime.fromisoformat(added[1]).timestamp()
    if re.search(r"\d,\d", content) and not is_lone_url:
        raise ValueError("write a gap such as 1.5s with a point, and after a space")
    name = name_of(words[0]) if words[1:] else page_or_name_of(words[0])
    try:
        return Entry(name, parse_duration(" ".join(words[1:])) if words[1:] else None, since)
    except ValueError as error:
        raise ValueError(f"one site to a line, and after it only a gap: {error}") from None
