"""What one host is sent that nobody else may see. No message from here quotes a value."""

import re
from base64 import b64encode
from collections.abc import Mapping
from dataclasses import dataclass, field

_REFERENCE = re.compile(r"\$\{([A-Za-z_]\w*)\}", re.ASCII)
_HEADER_NAME = re.compile(r"[A-Za-z\d][\w-]{0,99}", re.ASCII)
_LARGEST = 32_000  # More than servers accept, and less than Ray would put in its store, which spills to disk.
_REFUSED = {
    "Amble always says who it is, and where it asks from": re.compile(
        r"""from | referer | origin | via | forwarded(-.*)? | sec-.* | (.*-)?(user-?agent|ua)(-.*)?
          | x-forwarded(-.*)? | (.*-)?(real|client|connecting|originating|remote)-(ip|addr)
          | device-memory | dpr | (viewport-)?width | downlink | ect | rtt""",
        re.X,
    ),
    "Amble decides what it asks for, and how that travels": re.compile(
        r"""(x-)?host | connection | keep-alive | te | trailer | transfer-encoding | upgrade | http2-settings
          | expect | proxy-.* | content-.* | accept-encoding | range | if-.*
          | x-(http-)?method(-override)? | x-(original|rewrite)-url""",
        re.X,
    ),
}


@dataclass(frozen=True, repr=False)
class Secrets:
    """Its values may hold `${NAME}` until it is `resolved`, which only a command that makes requests needs."""

    login: str | None = None
    headers: Mapping[str, str] = field(default_factory=dict)
    variables: frozenset[str] = frozenset()  # Of the environment, from which it was resolved.

    def __repr__(self) -> str:
        return "Secrets(…)"

    def __bool__(self) -> bool:
        return bool(self.login or self.headers)

    def with_login(self, login: str | None) -> Secrets:
        if login is not None and not _REFERENCE.search(login):
            login = _login(login)
        return Secrets(login, self.headers)

    def with_header(self, name: str, value: str | None) -> Secrets:
        others = {other: its for other, its in self.headers.items() if other.lower() != name.lower()}
        if value is None:
            return Secrets(self.login, others)
        for why, names in _REFUSED.items():
            if names.fullmatch(name.lower().replace("_", "-")):  # CGI takes the two for the same.
                raise ValueError(f"this header cannot be set: {why}")
        return Secrets(self.login, others | {name: _header_value(value)})

    def resolved(self, environment: Mapping[str, str]) -> Secrets:
        values = [self.login or "", *self.headers.values()]
        if self.login and "authorization" in map(str.lower, self.headers):
            raise ValueError("give a login or an Authorization header, not both")
        found = Secrets(
            self.login and _login(expand(self.login, environment)),
            {name: _header_value(expand(value, environment)) for name, value in self.headers.items()},
            frozenset(name for value in values for name in _REFERENCE.findall(value)),
        )
        if sum(len(name + value) for name, value in found.as_headers().items()) > _LARGEST:
            raise ValueError(f"its headers may hold {_LARGEST:,} characters at most")
        return found

    def as_headers(self) -> dict[str, str]:
        login = {"Authorization": "Basic " + b64encode(self.login.encode()).decode()} if self.login else {}
        return {
            "Cookie" if name.lower() == "cookie" else name: its for name, its in self.headers.items()
        } | login


def is_header_name(name: str) -> bool:
    return bool(_HEADER_NAME.fullmatch(name))


def expand(value: str, environment: Mapping[str, str]) -> str:
    """Once: what a variable holds is never taken for another reference."""

    def look_up(reference: re.Match[str]) -> str:
        if not (found := environment.get(reference[1])):
            raise ValueError(f"the environment variable {reference[1]} is not set, or is empty")
        return found

    return _REFERENCE.sub(look_up, value)


def _login(value: str) -> str:
    value = value.strip("\r\n")
    if ":" not in value or not value.isprintable():
        raise ValueError("expected a login as user:password, on one line")
    return value


def _header_value(value: str) -> str:
    value = value.strip()
    if not (value and value.isascii() and value.isprintable()):
        raise ValueError("expected a header's value in ASCII, not empty, and with no line break in it")
    return value
