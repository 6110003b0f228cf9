"""How often each host that has secrets has kept the latest run out."""

from typing import NamedTuple

from crawler.store.meta import Meta

KEY = "lockouts"


class Lockout(NamedTuple):
    refusal: str | None = None  # The detail of the last URL that failed for it.
    kept: int = 0  # Stored pages that could not be checked.


def note(meta: Meta, host: str, detail: str | None, *, was_kept: bool) -> None:
    found = meta.get(KEY, {})
    refusal, kept = Lockout(*found.get(host, ()))
    meta.set(KEY, found | {host: Lockout(refusal, kept + 1) if was_kept else Lockout(detail, kept)})


def clear(meta: Meta) -> None:
    meta.set(KEY, {})
