"""Adding a host's secrets to a request, once its address is known."""

from crawler.config.settings import Settings
from crawler.model import Credentials, Request
from crawler.policy import logins, urls


class Keyring:
    """Holds each host's secrets, as headers."""

    def __init__(self, settings: Settings) -> None:
        self._headers = {host: secrets.as_headers() for host, secrets in settings.secrets.items()}
        self._has_proxy = settings.network.proxy is not None

    def headers(self, request: Request, address: str) -> tuple[dict[str, str], Credentials | None]:
        """The secrets that may go with a request to this address, and the word for that."""
        if (headers := self._headers.get(request.host)) is None:
            return {}, None
        if why := logins.withheld(request, address, has_proxy=self._has_proxy):
            return {}, why
        return dict(headers), Credentials.SENT_WITH_COOKIE if "Cookie" in headers else Credentials.SENT

    def has(self, host: str) -> bool:
        return host in self._headers

    def jar_of(self, request: Request) -> str:
        """A cookie that a secret has earned is as good as the secret, so it stays with its origin."""
        return urls.split(request.url)[0] if self.has(request.host) else request.domain
