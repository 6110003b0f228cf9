"""Certificates with AIA links, which trustme does not make."""

import datetime
import ssl
import tempfile
from typing import NamedTuple

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa

PEM, DER = serialization.Encoding.PEM, serialization.Encoding.DER


class Issued(NamedTuple):
    certificate: x509.Certificate
    key: object

    @classmethod
    def of(cls, authority):
        key = serialization.load_pem_private_key(authority.private_key_pem.bytes(), None)
        return cls(x509.load_pem_x509_certificate(authority.cert_pem.bytes()), key)

    def encoded(self, encoding=DER):
        return self.certificate.public_bytes(encoding)

    def server(self):
        """A context that sends this certificate, and none of its issuers."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        key = self.key.private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        with tempfile.NamedTemporaryFile(buffering=0) as file:
            file.write(key + self.encoded(PEM))
            context.load_cert_chain(file.name)
        return context


def _name(text):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, text)])


def issue(name, issuer=None, *, hosts=(), link=None, issuer_name=None, with_rsa=False):
    """With no `hosts`, an authority's. With no `issuer`, it signs itself."""
    key = rsa.generate_private_key(65537, 2048) if with_rsa else ec.generate_private_key(ec.SECP256R1())
    now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(1)
    signer = issuer.certificate.subject if issuer else _name(issuer_name or name)
    builder = x509.CertificateBuilder(
        signer, _name(name), key.public_key(), x509.random_serial_number(), now - day, now + day
    )
    builder = builder.add_extension(x509.BasicConstraints(not hosts, None), True)
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName(map(x509.DNSName, hosts)), False)
    if link:
        method = x509.AuthorityInformationAccessOID.CA_ISSUERS
        links = [x509.AccessDescription(method, x509.UniformResourceIdentifier(each)) for each in link.split()]
        builder = builder.add_extension(x509.AuthorityInformationAccess(links), False)
    return Issued(builder.sign(issuer.key if issuer else key, hashes.SHA256()), key)
