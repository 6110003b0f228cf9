"""What runs in a crawl's parser process.

The shard imports this only to name the functions, so they load the parsing libraries themselves.
"""

from crawler.extract.options import Job, Options
from crawler.extract.seen import Seen
from crawler.model import Document
from crawler.sandbox.tasks import Mode, TooLarge

_kept: list[tuple[Options, Seen]] = []  # From one document to the next.


def prepare(options: Options, seen_bits: int) -> None:
    from crawler.extract import fingerprint

    _kept.append((options, Seen(seen_bits)))
    # So that no site's page is charged for what is set up on first use.
    read(Job("http://example.invalid/"), b"<a href=a>", Mode())
    if options.compares:
        fingerprint.prepare()


def read(job: Job, body: bytes, mode: Mode) -> Document:
    from crawler.extract import documents

    options, seen = _kept[0]
    try:
        return documents.read(job, body, options, seen, mode)
    except Exception as error:
        if not isinstance(error, TooLarge):
            seen.clear()  # It may hold links that will never be reported.
        raise
