"""Filters and fields as people type them."""

import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from keyword import iskeyword

from crawler.clock import DAY
from crawler.content.fields import Field
from crawler.errors import UsageError
from crawler.extract import seeds
from crawler.model import media_type
from crawler.store.reading.selection import Selection


def selection(
    *,
    hosts: Iterable[str] = (),
    statuses: Iterable[str | int] = (),
    types: Iterable[str] = (),
    since: str | None = None,
    until: str | None = None,
    unreserved: bool = False,
) -> Selection:
    """Any value may be a list with commas. A bare date is a whole day, in UTC."""
    start = None if since is None else _time("since", since, 0)
    end = None if until is None else _time("until", until, DAY)
    if start is not None and end is not None and start >= end:
        raise UsageError(f"--since {since} is not before --until {until}")
    codes = tuple(code for status in _each(statuses) for code in _statuses(status))
    return Selection(
        tuple(map(_host, _each(hosts))), codes, tuple(map(_type, _each(types))), start, end, unreserved
    )


def end_of(at: str) -> float:
    """The first moment that `--at` leaves out. A time covers the whole of its last second, or millisecond."""
    start = _time("at", at, 0)
    return max(_time("at", at, DAY), start + (0.001 if "." in at else 1))


def languages(codes: Iterable[str]) -> frozenset[str]:
    for code in (listed := _each(codes)):
        if not re.fullmatch(r"[a-zA-Z]{2,3}", code):
            raise UsageError(f"--language {code}: expected a code such as en or de, with no region")
    return frozenset(map(str.lower, listed))


def fields(selectors: Mapping[str, str], taken: Collection[str]) -> dict[str, Field]:
    found: dict[str, Field] = {}
    for name, selector in selectors.items():
        try:
            _check_column(name, [*taken, *found])
            found[name] = Field.parse(selector)
        except ValueError as error:
            raise UsageError(f"--field {name}={selector}: {error}") from None
    return found


def _check_column(name: str, taken: Iterable[str]) -> None:
    if not re.fullmatch(r"[a-zA-Z]\w*", name, re.A) or iskeyword(name):
        raise ValueError("a name is a letter and then letters, digits or _, and is not a keyword of Python")
    if name.lower() in map(str.lower, taken):  # SQL ignores case.
        raise ValueError(f"there is a column called {name} already")


def _each(values: Iterable[str | int]) -> list[str]:
    listed = [values] if isinstance(values, str) else values
    return [part.strip() for value in listed for part in str(value).strip(" ,").split(",")]


def _host(text: str) -> str:
    for spelling in (text, f"http://{text}", f"http://[{text}]"):  # A whole suffix, such as `edu`, is no seed.
        with suppress(ValueError):
            return seeds.parse(spelling).host
    raise UsageError(f"--host {text}: expected a host name or an address")


def _statuses(text: str) -> range:
    if not re.fullmatch(r"[1-9](\d\d|xx)", text, re.I | re.A):
        raise UsageError(f"--status {text}: expected a status such as 200, or a class such as 4xx")
    return range(int(text.lower().replace("x", "0")), int(text.lower().replace("x", "9")) + 1)


def _type(text: str) -> str:
    if not re.fullmatch(r"[\w.+-]+/([\w.+-]+|\*)", kind := media_type(text), re.A):
        raise UsageError(f"--type {text}: expected a media type such as text/html or text/*")
    return kind


def _time(name: str, text: str, day: float) -> float:
    try:
        moment = datetime.fromisoformat(text := text.strip())
    except ValueError:
        raise UsageError(f"--{name} {text}: expected a date such as 2027-01-31 or 2027-01-31T14:00") from None
    is_bare_date = len(text) <= len("2027-01-31")
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() + (day if is_bare_date else 0)
