"""A hash of a page's own content. Two versions with the same one show no change."""

from hashlib import blake2b
from typing import TYPE_CHECKING

from crawler.extract import decoding
from crawler.extract.options import Job
from crawler.extract.text import visible_text
from crawler.policy.noise import without_noise

if TYPE_CHECKING:
    from crawler.content.versions import Version


def prepare() -> None:
    """Load the model, which a crawl that revisits nothing never needs."""
    _version(b"<p>Text", Job("http://example.invalid/"))


def of_versions(
    new: tuple[bytes, Job], old: tuple[bytes, Job] | None, *, streaming: bool
) -> tuple[bytes, bytes | None]:
    """Those of two inflated bodies. If nothing of their own differs, they get the same one."""
    version, earlier = (None if streaming or each is None else _version(*each) for each in (new, old))
    fingerprint = _of(version, *new)
    if old is None:
        return fingerprint, None
    return fingerprint, fingerprint if version and earlier and version.is_same(earlier) else _of(earlier, *old)


def _version(data: bytes, job: Job) -> Version | None:
    from crawler.content import tree, versions

    return None if (html := _html(data, job)) is None else versions.of(tree.of(html), job.url)


def _html(data: bytes, job: Job) -> bytes | None:
    is_html = decoding.is_html(decoding.true_type(job.content_type, data))
    return decoding.as_html(data, job.content_type, job.url)[1] if is_html else None


def _of(version: Version | None, data: bytes, job: Job) -> bytes:
    if version is not None:
        data = "\n".join(sorted(version.own)).encode(errors="replace")
    elif (html := _html(data, job)) is not None:  # No tree can hold it.
        data = without_noise(visible_text(html)).encode(errors="replace")
    return blake2b(data, digest_size=8).digest()
