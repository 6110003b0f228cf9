"""Getting `sites` ready for a run, on the one machine that surely has the environment and the files."""

import os
import re
import ssl
from collections.abc import Sequence
from pathlib import Path

from crawler.config import layers, sites
from crawler.config.layers import Given
from crawler.config.settings import Settings, Site
from crawler.errors import UsageError
from crawler.store.folder import Manifest

_LARGEST_FILE = 5_000_000
_CERTIFICATE = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")


def loaded(settings: Settings) -> Settings:
    """With the secrets resolved and the authorities read, so that a shard needs nothing more."""
    return settings.model_copy(
        update={"sites": {host: _loaded(host, its) for host, its in settings.sites.items()}}
    )


def _loaded(host: str, site: Site) -> Site:
    try:
        secrets = site.secrets.resolved(os.environ)
    except ValueError as error:
        raise UsageError(f"sites.{host}: {error}") from None
    authorities = site.ca_file and _authorities(host, Path(site.ca_file))
    return site.model_copy(update={"secrets": secrets, "authorities": authorities})


def _authorities(host: str, path: Path) -> str:
    """The file's certificates as PEM. A private key that lies among them is left behind."""
    try:
        if path.is_file() and path.stat().st_size <= _LARGEST_FILE:
            raw = path.read_bytes()
            pem = b"\n".join(_CERTIFICATE.findall(raw)).decode() or ssl.DER_cert_to_PEM_cert(raw)
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=pem)
            return pem
        why = "it is not a file of certificates" if path.exists() else "there is no such file"
    except ssl.SSLError:
        why = "expected certificates in PEM, or one in DER"
    except OSError as error:
        why = error.strerror or "it cannot be read"
    raise UsageError(f"sites.{host}.ca_file: cannot use {path}: {why}. Name another file, or none.")


def missing_secrets(stored: Manifest | None, settings: Settings) -> list[str]:
    """The hosts that had secrets in the last run, and now have none."""
    return [host for host in (stored.login_hosts if stored else ()) if host not in settings.secrets]


def require_secrets(stored: Manifest | None, settings: Settings, given: Sequence[Given]) -> None:
    """Without them, login pages would take the place of what we hold."""
    require_own_authorities(settings, given)
    dropped = {sites.parse(key).host for key, _, _ in given if sites.is_secret(key)}
    if missing := [host for host in missing_secrets(stored, settings) if host not in dropped]:
        raise UsageError(
            f"the last run had a login or headers for {', '.join(missing)}, and those are never stored. "
            "Give them again, with --config or --set. To go on without them, which lets login pages replace "
            f"stored ones, add {' '.join(f'--set sites.{host}.login=none' for host in missing)}"
        )


def require_own_authorities(settings: Settings, given: Sequence[Given]) -> None:
    """The folder may be someone else's, and its authority would vouch for a server of theirs."""
    named = layers.combine(given).sites
    for host in settings.secrets:
        if settings.sites[host].ca_file != named[host].ca_file:
            raise UsageError(
                f"this folder names a ca_file for {host}, which is not trusted with a secret unless the call "
                f"that gives the secret names it too. Give sites.{host}.ca_file again, or set it to none."
            )
