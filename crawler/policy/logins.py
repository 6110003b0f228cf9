"""Where a host's secrets may go, and telling when they have not let us in."""

import re
from collections.abc import Collection

from crawler.model import Credentials, Request
from crawler.policy import addresses, urls

# Details end in these, and `insight` knows them again.
THOUGH_SENT = "though its login or headers were sent"
WITHHELD = "its login and headers were withheld"
_REASONS = {
    Credentials.PUBLIC_HTTP: "plain HTTP to a public address",
    Credentials.PROXIED_HTTP: "plain HTTP through a proxy",
    Credentials.OTHER_PORT: "plain HTTP to a port that no seed names",
}
_LOGIN_URL = re.compile(
    r"""(?: // | [/.] ) (?: (?:wp-|user_?)?(?:log|sign)[-_]?[io]n | sso | saml2? | oauth2? | auth | authorize
                         | authenticate | idp | sessions?/new ) (?: [/.?;] | $ )""",
    re.I | re.X,
)
_LOGIN_TITLE = re.compile(
    r"(?:^|[|‹›·:–—-] )(?:please |user |member )?(?:log|sign)[ -]?[io]n"
    r"(?: required| page| to .*)?(?: ?[|‹›·:–—]| - |$)",
    re.I,
)


def withheld(request: Request, address: str, *, has_proxy: bool) -> Credentials | None:
    """Why the secrets of a request's host may not go with it, if they may not.

    A certificate shows whose any port is. Without one, another port may be another user's.
    """
    if request.url.startswith("https:"):
        return None
    if has_proxy:
        return Credentials.PROXIED_HTTP
    if not addresses.is_internal(address):
        return Credentials.PUBLIC_HTTP
    is_named = request.has_seeded_port or urls.endpoint(urls.split(request.url)[0])[1] == 80
    return None if is_named else Credentials.OTHER_PORT


def may_read(page: str, file: str, secret_hosts: Collection[str]) -> bool:
    """A stranger's script could pass on, in its next URL, what our secrets had let it read."""
    return urls.host_of(file) not in secret_hosts or urls.host_of(page) in secret_hosts


def note(credentials: Credentials) -> str:
    """What to add to the detail of an answer that may have been meant for a stranger."""
    return f"{WITHHELD}: {_REASONS[credentials]}" if is_withheld(credentials) else THOUGH_SENT


def is_withheld(credentials: Credentials) -> bool:
    return credentials in _REASONS


def is_login_url(url: str) -> bool:
    return bool(_LOGIN_URL.search(url.partition("?")[0]))


def leads_to_login(target: str, source: str) -> bool:
    """A host that is itself named like a login service does not make each of its redirects one."""
    if urls.host_of(target) == urls.host_of(source):
        target, source = ("http://host" + urls.split(url)[1] for url in (target, source))
    return is_login_url(target) and not is_login_url(source)


def is_login_title(title: str | None) -> bool:
    return title is not None and bool(_LOGIN_TITLE.search(title))
