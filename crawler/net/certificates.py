"""Completing a certificate chain whose server left out an intermediate, from its AIA link (RFC 5280, 4.2.2.1).

Nothing here makes a certificate trusted. `tls` decides that, by verifying the whole chain.
"""

import binascii
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

_MOST_IN_A_FILE = 4
_PEM = re.compile(rb"-----BEGIN [A-Z7 ]+-----([^-]+)-----END")
# How every version 3 certificate starts in DER, whether it stands alone or within a PKCS #7 bundle.
_DER = re.compile(rb"\x30\x82(..)\x30(?:\x82..|\x81.)\xa0\x03\x02\x01\x02", re.S)


class Certificate(NamedTuple):
    der: bytes
    subject: object
    issuer: object
    issuer_urls: Sequence[str]

    @classmethod
    def of(cls, der: bytes, fields: dict[str, Any]) -> Certificate:
        return cls(der, fields.get("subject"), fields.get("issuer"), fields.get("caIssuers", ()))


def chain_of(connection: ssl.SSLObject, *, verified: bool) -> list[Certificate]:
    """The chain that the server sent, or the one that OpenSSL built from it up to a trust anchor."""
    inner = vars(connection)["_sslobj"]  # The public methods give no fields.
    found = inner.get_verified_chain() if verified else inner.get_unverified_chain()
    return [
        Certificate.of(ssl.PEM_cert_to_DER_cert(each.public_bytes()), each.get_info()) for each in found or ()
    ]


def missing_issuer_urls(chain: Sequence[Certificate]) -> list[str]:
    """Follow a chain up from its first certificate, and return the links to the first issuer that it lacks."""
    if not chain:
        return []
    top, others = chain[0], {each.subject: each for each in chain[1:]}
    while top.issuer in others:
        top = others.pop(top.issuer)
    return [url for url in top.issuer_urls if url.startswith(("http://", "https://"))]


def intermediates_in(file: bytes) -> list[Certificate]:
    """The authorities' certificates in a DER, PEM or PKCS #7 file, less any that are self-issued."""
    found = []
    for der in _ders(file):
        reader = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Python parses a certificate only as it loads one.
        with suppress(ssl.SSLError, ValueError):
            reader.load_verify_locations(cadata=der)
            found += [Certificate.of(der, fields) for fields in reader.get_ca_certs()]
    return [each for each in found if each.subject != each.issuer]


def _ders(file: bytes) -> Iterator[bytes]:
    with suppress(binascii.Error):
        file = b"".join(map(binascii.a2b_base64, _PEM.findall(file))) or file
    for match, _ in zip(_DER.finditer(file), range(_MOST_IN_A_FILE), strict=False):
        yield file[match.start() : match.end(1) + int.from_bytes(match[1])]
