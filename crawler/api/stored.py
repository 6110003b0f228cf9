"""One stored page, in any version that the archive holds."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from crawler.errors import CrawlError
from crawler.export.account import Account, pdf_advice
from crawler.export.filters import end_of
from crawler.extract import seeds
from crawler.extract.inflate import CodingError
from crawler.policy import urls
from crawler.store import records, warc
from crawler.store.reading import versions
from crawler.store.reading.versions import Version
from crawler.store.reading.view import View


def content(view: View, url: str, *, text: bool, markdown: bool, at: str | None) -> bytes:
    version = _find(view, seeds.typed(url).spellings, None if at is None else end_of(at))
    return _text(view, version, markdown=markdown) if text or markdown else _body(view, version)


def _find(view: View, spellings: Sequence[str], before: float | None) -> Version:
    """The latest version from before a time, at the end of any redirects."""
    passed = set()
    while (version := _latest(view, spellings, before)).moved_to:
        if version.url in passed:
            raise CrawlError(f"{version.url} redirects in a loop")
        passed.add(version.url)
        spellings = [version.moved_to]
    return version


def meant_by(view: View, url: str) -> str | None:
    """The stored page that a URL leads to, with or without its last slash."""
    for spelling in (url, url.removesuffix("/") if url.endswith("/") else url + "/"):
        with suppress(CrawlError):
            return _find(view, [spelling], None).url
    return None


def _latest(view: View, spellings: Sequence[str], before: float | None) -> Version:
    url, host = spellings[0], urls.host_of(spellings[0])
    shard = view.shard_of(host)
    held = [each for spelling in spellings for each in versions.current(shard, spelling)]
    if before is not None or not held:
        held = [each for spelling in spellings for each in versions.of(shard, spelling)]
    if view.exclusions.excludes_page(url) or view.exclusions.excludes(host, held[0].address if held else None):
        raise CrawlError(f"{url} is excluded: see `crawl exclude --list`")
    if not held:
        raise CrawlError(f"{url} is not in the archive: `crawl inspect` says why")
    if not (in_time := [each for each in held if before is None or each.started < before]):
        times = "".join(f"\n  {warc.timestamp(each.started)}" for each in held)
        raise CrawlError(f"the archive has no version of {url} from that early. It has these:{times}")
    return max(in_time, key=lambda each: each.started)


def _body(view: View, version: Version) -> bytes:
    """As the server sent it, with its content coding undone."""
    assert version.original is not None
    if (member := view.shard_of(urls.host_of(version.url)).members([version.original])[0]) is None:
        raise CrawlError(f"{version.url} is in {version.original.file}, which is not in the crawl folder")
    try:
        if (record := records.decode(member)).response is None:
            raise CrawlError(f"only the links of {version.url} were kept, not its body")
        return record.inflated(max(version.size, view.settings.fetch.max_size)).data
    except records.Damaged, CodingError:
        raise CrawlError(f"the record of {version.url} is damaged: see `crawl check`") from None


def _text(view: View, version: Version, *, markdown: bool) -> bytes:
    """Its main text, judged from this page alone."""
    from crawler.export import articles  # The parsers are slow to import.
    from crawler.export.contents import Contents

    account, reader = Account(), partial(articles.read, articles.Wanted(markdown), frozenset())
    with Contents(view, account, articles.prepare) as contents:
        for _, article in contents.read_each(lambda page: reader, [version], account):
            if article and article.text:
                return f"{article.text}\n".encode(errors="replace")
    _body(view, version)  # If the record is at fault, this says how.
    raise CrawlError(pdf_advice() if account.unread_pdfs else f"{version.url} has no text that can be read")
