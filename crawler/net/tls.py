"""Verified TLS at the least cost to both sides: resumed sessions, and the cheapest key exchange."""

import asyncio
import os
import ssl
from collections.abc import Mapping, Sequence
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path

from crawler.cache import Cache
from crawler.errors import CrawlError
from crawler.model import Failure, Outcome
from crawler.net import certificates
from crawler.net.certificates import Certificate
from crawler.net.tls_layer import TlsLayer

_SESSIONS = 8000  # Each holds its server's parsed certificate.
_ISSUER_UNKNOWN = (2, 20, 21)  # OpenSSL's X509_V_ERR_UNABLE_TO_GET_ISSUER_CERT and its kin.
# Python's own list leaves out the older suites, which are all that some servers have.
_ALL_CIPHERS = "DEFAULT:!aNULL:!eNULL:!3DES"


class Offer(Enum):
    """What a handshake offers. A host gets the first until it declines that."""

    CHEAPEST = auto()  # X25519 alone. The first choice of OpenSSL's whole list costs half as much again.
    EVERYTHING = auto()
    WITHOUT_DHE = auto()  # For a server that prefers DHE with a key which is too short to accept.


class _Context(ssl.SSLContext):
    """Owns the sessions that can be resumed, and the connections that are open.

    A host has one request in flight, so its name is enough to find the connection again.
    """

    def __init__(self, protocol: int) -> None:
        self.sessions: Cache[str, ssl.SSLSession] = Cache(_SESSIONS)
        self.opened: dict[str, ssl.SSLObject] = {}
        self.unproven: Sequence[Certificate] = ()  # Fetched intermediates, which may be forged.

    def open(self, host: str) -> TlsLayer:
        layer = TlsLayer(self, host, self.sessions.get(host))
        self.opened[host] = layer.connection
        return layer

    def add_intermediates(self, intermediates: Sequence[Certificate]) -> None:
        """Without VERIFY_X509_PARTIAL_CHAIN, OpenSSL ends a chain only at a self-signed certificate."""
        for certificate in intermediates:
            self.load_verify_locations(cadata=certificate.der)


def context(offer: Offer, intermediates: Sequence[Certificate] = ()) -> _Context:
    """Raises CrawlError if this machine cannot verify any certificate, which is no server's fault."""
    # Not create_default_context: its strict X.509 checks refuse certificates that browsers accept.
    made = _Context(ssl.PROTOCOL_TLS_CLIENT)
    made.load_default_certs()
    _require_authorities(made)
    made.add_intermediates(intermediates)
    return _offering(made, offer)


def _own_context(offer: Offer, authorities: str) -> _Context:
    """It trusts these alone, each whether it signed itself or not. So nothing fetched may be added to it."""
    made = _Context(ssl.PROTOCOL_TLS_CLIENT)
    made.load_verify_locations(cadata=authorities)
    made.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return _offering(made, offer)


def _offering(made: _Context, offer: Offer) -> _Context:
    made.set_alpn_protocols(["http/1.1"])
    if offer is Offer.CHEAPEST:
        with suppress(ssl.SSLError, ValueError):  # OpenSSL 1.1.1 cannot name it, and offers its whole list.
            made.set_ecdh_curve("X25519")
    else:
        made.set_ciphers(_ALL_CIPHERS + ":!kDHE" if offer is Offer.WITHOUT_DHE else _ALL_CIPHERS)
        made.options |= ssl.OP_LEGACY_SERVER_CONNECT
    return made


def _require_authorities(made: ssl.SSLContext) -> None:
    if (named := os.environ.get("SSL_CERT_FILE")) and not Path(named).is_file():
        raise CrawlError(f"cannot verify HTTPS: SSL_CERT_FILE names {named}, which is no file")
    folder = ssl.get_default_verify_paths().capath  # OpenSSL reads from it only when it needs to.
    if not made.cert_store_stats()["x509"] and not (folder and any(Path(folder).glob("*.0"))):
        raise CrawlError(
            "cannot verify HTTPS, since no certificate authorities were found on this machine. Install them "
            "(the package ca-certificates), or set SSL_CERT_FILE to a bundle. Then run the same command."
        )


class Tls:
    """Owns the TLS contexts, what each host is offered, and the intermediates that have been fetched."""

    def __init__(self, authorities: Mapping[str, str]) -> None:
        """`authorities`: in PEM, for each host that has its own."""
        self._authorities = authorities
        self._own: dict[str, dict[Offer, _Context]] = {host: {} for host in authorities}
        self._contexts: dict[Offer, _Context] = {}  # Loading the authorities is slow: only when needed.
        self._offers: Cache[str, Offer] = Cache(100_000)
        self._proven: list[Certificate] = []  # Intermediates that have been verified up to the system's roots.
        self._trials: Cache[str, _Context] = Cache(50)  # Each is for one host, and holds unproven ones.

    def _offer(self, host: str) -> Offer:
        return self._offers.get(host) or Offer.CHEAPEST

    def context(self, host: str) -> _Context:
        """The context for a host's next connection. `accept` or `explain` must follow its handshake."""
        if trial := self._trials.get(host):
            return trial
        offer = self._offer(host)
        if (own := self._own.get(host)) is not None:
            if offer not in own:
                own[offer] = _own_context(offer, self._authorities[host])
            return own[offer]
        if offer not in self._contexts:
            self._contexts[offer] = context(offer, self._proven)
        return self._contexts[offer]

    async def try_issuer(self, host: str, file: bytes | None) -> None:
        """Have a host's next handshake try the certificates that its AIA link led to."""
        earlier = self._trials.get(host)
        if fetched := certificates.intermediates_in(file or b""):
            self._trials.drop(host)
            unproven = [*(earlier.unproven if earlier else ()), *fetched]
            trial = await asyncio.to_thread(context, self._offer(host), [*self._proven, *unproven])
            trial.unproven = unproven
            self._trials.put(host, trial)

    def end_trial(self, host: str) -> None:
        self._trials.drop(host)

    def accept(self, host: str, used: _Context) -> Failure | None:
        """Check a handshake that OpenSSL has passed. A fetched certificate must not have been its anchor."""
        if not used.unproven:
            return None
        self.end_trial(host)
        *links, anchor = certificates.chain_of(used.opened.pop(host), verified=True)
        if anchor in used.unproven:
            return Failure(Outcome.TLS_FAILED, "bad certificate: its issuer is not trusted", unreached=True)
        proven = [each for each in links if each in used.unproven and each not in self._proven]
        self._proven += proven
        for each in self._contexts.values():
            each.add_intermediates(proven)
        return None

    def explain(self, host: str, used: _Context, error: ssl.SSLError) -> Failure:
        """Name the failure of a handshake."""
        if not isinstance(error, ssl.SSLCertVerificationError):
            failure = Failure(Outcome.TLS_FAILED, f"TLS handshake failed: {error.reason}", unreached=True)
            return failure._replace(our_offer=self.offer_more(host, error.reason))
        failure = Failure(Outcome.TLS_FAILED, f"bad certificate: {error.verify_message}", unreached=True)
        if error.verify_code not in _ISSUER_UNKNOWN or host in self._own:
            return failure
        chain = [*certificates.chain_of(used.opened.pop(host), verified=False), *used.unproven]
        if not (links := certificates.missing_issuer_urls(chain)):
            return failure
        return failure._replace(detail=f"{failure.detail}, nor from {links[0][:200]}", issuer_urls=links)

    def offer_more(self, host: str, reason: str | None = None) -> bool:
        """Change what a host that has declined a handshake is offered. False if nothing is left to try."""
        offered = self._offer(host)
        if reason == "DH_KEY_TOO_SMALL":
            self._offers.put(host, Offer.WITHOUT_DHE)
        elif offered is Offer.CHEAPEST:
            self._offers.put(host, Offer.EVERYTHING)
        return self._offer(host) is not offered

    def finish(self, host: str, *, answered: bool) -> None:
        """Keep the session of the request that just ended. TLS 1.3 sends it after the handshake."""
        for each in self._own.get(host, self._contexts).values():
            if (connection := each.opened.pop(host, None)) is None:
                continue
            if answered and (session := connection.session) is not None:
                each.sessions.put(host, session)
            else:
                each.sessions.drop(host)
