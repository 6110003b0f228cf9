"""An HTTP proxy. HTTPS goes through a tunnel to the very address that was leased; plain HTTP is relayed."""

import asyncio
import os
import socket
from base64 import b64encode

import aiohappyeyeballs
from yarl import URL

from crawler.errors import CrawlError
from crawler.model import Failure, Outcome, Response, Unreached
from crawler.net.head import LARGEST


class Proxy:
    """Holds the proxy's address and credentials."""

    def __init__(self, url: str) -> None:
        parts = URL(url)
        self.endpoint = (parts.raw_host or "", parts.port or 80)
        self._name = f"the proxy {parts.host_port_subcomponent}"
        secret = b64encode(f"{parts.user}:{parts.password}".encode()).decode()
        self.credentials = {"Proxy-Authorization": f"Basic {secret}"} if parts.password else {}

    async def connect(self) -> socket.socket:
        try:
            found = await asyncio.get_running_loop().getaddrinfo(*self.endpoint, type=socket.SOCK_STREAM)
            return await aiohappyeyeballs.start_connection(found)
        except OSError as error:
            why = (
                os.strerror(error.errno)
                if error.errno and error.errno > 0
                else error.strerror or "no connection"
            )
            raise self._unreached(f"cannot be reached: {why.lower()}", silent=True) from None

    async def tunnel(self, address: str, port: int) -> socket.socket:
        loop = asyncio.get_running_loop()
        target = URL.build(host=address, port=port).raw_authority
        fields = "".join(f"{name}: {value}\r\n" for name, value in {"Host": target, **self.credentials}.items())
        connection = await self.connect()
        try:
            await loop.sock_sendall(connection, f"CONNECT {target} HTTP/1.1\r\n{fields}\r\n".encode())
            head = b""  # Nothing follows it: in TLS the client speaks first.
            while b"\r\n\r\n" not in head and (piece := await loop.sock_recv(connection, LARGEST - len(head))):
                head += piece
            self.check(response := Response.parse(head))
            if response.status >= 300:
                raise self._unreached(f"answered HTTP {response.status}")
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError | ValueError):
                raise self._unreached("gave no HTTP answer") from None
            raise
        return connection

    def check(self, response: Response) -> None:
        """Taken for the site's answer, a refusal by the proxy would mean that it has no robots.txt."""
        if response.status == 407 and b"proxy-authenticate" in response.fields:
            what = "refuses our password" if self.credentials else "wants a password, and none is ever stored"
            raise CrawlError(f"{self._name} {what}: set CRAWL_NETWORK_PROXY=http://USER:PASSWORD@HOST:PORT")
        if _is_its_own(response):
            # Tinyproxy's word for a wrong one.
            hint = ": is its password right?" if response.status == 401 else ""
            raise self._unreached(f"answered HTTP {response.status}{hint}")

    def _unreached(self, what: str, *, silent: bool = False) -> Unreached:
        return Unreached(Failure(Outcome.CONNECTION_FAILED, f"{self._name} {what}", True, silent))


def _is_its_own(response: Response) -> bool:
    """A site can forge these marks, so they must cost no more than its own fetch."""
    fields = response.fields
    return response.status >= 400 and (
        b"error=" in fields.get(b"proxy-status", b"")  # RFC 9209.
        or b"x-squid-error" in fields
        or (fields.get(b"server", b"").startswith(b"tinyproxy") and b"via" not in fields)
    )
