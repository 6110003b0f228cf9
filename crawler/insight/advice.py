"""What under `sites` would let a crawl into a host that keeps it out."""

import re

from crawler.config.settings import Settings
from crawler.policy import logins

_UNKNOWN_ISSUER = re.compile(r"bad certificate: (self.signed|unable to (get|verify)|its issuer is not trusted)")


def for_failure(host: str, detail: str | None, settings: Settings) -> str | None:
    detail = detail or ""
    if _UNKNOWN_ISSUER.search(detail):
        if (site := settings.sites.get(host)) and site.ca_file:
            return f"The certificate of {host} does not lead to any in sites.{host}.ca_file, {site.ca_file}."
        return f"If {host} has a certificate authority of its own, name its file in sites.{host}.ca_file."
    if logins.WITHHELD in detail:
        why = detail.partition(logins.WITHHELD + ": ")[2]
        return f"{host} was not sent its login or headers, which never go by {why}: give an https:// seed."
    if logins.THOUGH_SENT in detail:
        return (
            f"{host} was sent its login or headers, and still refused a request (`crawl export log` lists "
            f"each). If they are wrong or have expired, correct them under sites.{host}, and use `crawl retry`."
        )
    if "HTTP 401" in detail:
        return f"{host} asks for a login. If you have one, give it as sites.{host}.login: user:password."
    return None


def for_kept_pages(host: str, pages: int) -> str:
    return (
        f"{host} may have answered as it does a stranger, so {pages:,} stored "
        f"{'page was' if pages == 1 else 'pages were'} kept unchecked (`crawl export log` says why). "
        f"If what is under sites.{host} has expired, renew it, and use `crawl recrawl --all`."
    )
