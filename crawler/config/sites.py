"""The keys under `sites`, each of which names one exact host: `sites.HOST.delay` and the like.

A slip in punctuation can make a secret part of a key, so no message quotes a key that was not understood.
"""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from ipaddress import IPv6Address
from typing import NamedTuple

from ada_url import URL
from pydantic import SecretStr, ValidationError

from crawler.config import secrets
from crawler.config.secrets import Secrets
from crawler.config.settings import Site, is_none

_KEY = re.compile(
    r"sites\.(?:(?P<owner>.+)\.headers\.(?P<header>[^.]*)|(?P<host>.+)\.(?P<field>delay|ca_file|login|headers))",
    re.S,
)
_NAME = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*")
_EXPECTED = "under sites, each host takes delay, ca_file, login and headers, as in sites.example.org.delay"


class Key(NamedTuple):
    host: str
    field: str
    header: str | None = None

    def __str__(self) -> str:
        return ".".join(filter(None, ("sites", *self)))

    @property
    def is_secret(self) -> bool:
        return self.field in ("login", "headers")


def covers(key: str) -> bool:
    return key.partition(".")[0] == "sites"


def parse(key: str) -> Key:
    """Raises ValueError."""
    if not (parts := _KEY.fullmatch(key)):
        raise ValueError(_EXPECTED)
    if parts["host"]:
        return Key(_host(parts["host"]), parts["field"])
    host = _host(parts["owner"])
    if not secrets.is_header_name(parts["header"]):
        raise ValueError(f"sites.{host}.headers: expected a header's name, of letters, digits, - and _")
    return Key(host, "headers", parts["header"])


def is_secret(key: str) -> bool:
    """Is it a host's login or one of its headers, however the host is written?"""
    parts = _KEY.fullmatch(key)
    return parts is not None and parts["field"] not in ("delay", "ca_file")


def _host(text: str) -> str:
    """As a URL's host is spelt once it is canonical."""
    text = text.strip()
    if "*" in text or text.startswith("."):
        raise ValueError("sites takes no wildcards: name each exact host, such as www.example.org")
    if "/" in text or "@" in text:
        raise ValueError("sites takes a host, not a URL: write example.org for https://example.org/")
    with suppress(ValueError):
        return URL(f"http://[{IPv6Address(text.removeprefix('[').removesuffix(']'))}]/").hostname.strip("[]")
    if re.search(r":\d+$", text):
        raise ValueError("sites takes a host without its port: write example.org for example.org:8080")
    with suppress(ValueError):
        host: str = URL(f"http://{text}/").hostname.removesuffix(".")
        if _NAME.fullmatch(host) and not re.search(r"[?#:\\]", text):
            return host
    raise ValueError("under sites, expected a host, such as example.org, with its settings below it")


def as_given(key: Key, value: object, environment: Mapping[str, str]) -> object:
    """A value that the operator gave, as opposed to one that was stored. None clears the setting.

    A secret keeps its references for now. An empty one is a mistake, such as a shell's unset variable.
    """
    if not key.is_secret:
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return secrets.expand(value, environment) if isinstance(value, str) else value
    if isinstance(value, SecretStr):
        return value
    if value is None or str(value).strip().lower() in ("none", "null", "~"):
        return None
    if not isinstance(value, str | int):
        raise ValueError(
            "expected NAME: VALUE for each header" if key == (key.host, "headers", None) else "expected text"
        )
    return SecretStr(str(value))


def updated(site: Site, key: Key, value: object) -> Site:
    """Raises ValueError."""
    if key.is_secret:
        return site.model_copy(
            update={"secrets": _updated_secrets(site.secrets, key, as_given(key, value, {}))}
        )
    try:
        checked = Site.model_validate({key.field: None if is_none(value) else value})
    except ValidationError as error:
        raise ValueError(error.errors()[-1]["msg"].removeprefix("Value error, ")) from None
    return site.model_copy(update={key.field: getattr(checked, key.field)})


def _updated_secrets(before: Secrets, key: Key, value: object) -> Secrets:
    text = value.get_secret_value() if isinstance(value, SecretStr) else None
    if key.field == "login":
        return before.with_login(text)
    if key.header:
        return before.with_header(key.header, text)
    if text is not None:
        raise ValueError("expected NAME: VALUE for each header")
    return Secrets(before.login)


def flat_secrets(host: str, held: Secrets) -> dict[str, SecretStr]:
    """For handing them on to another call."""
    login = {Key(host, "login"): held.login} if held.login else {}
    headers = {Key(host, "headers", name): value for name, value in held.headers.items()}
    return {str(key): SecretStr(value) for key, value in (login | headers).items()}
