"""One page's files, as its tab is to have them."""

from crawler.extract.inflate import CodingError, inflate
from crawler.model import File, Outcome
from crawler.policy import answers
from crawler.policy.addresses import Access, Guard
from crawler.shard.messages import Supply, Want
from crawler.shard.supplies import Wants
from crawler.store import warc

_access = Guard(allow=()).access


def as_file(record: bytes | None, cap: int, *, whole: bool = True) -> File | str:
    """A record's answer, or why that cannot be used."""
    response, body = warc.parse(record)[:2] if record else (None, b"")
    if response is None:
        return "its body was not kept"
    try:
        coding = response.header(b"content-encoding")
        data, capped_at = inflate(body, coding, cap, partial=response.truncated is not None)
    except CodingError as error:
        return str(error)
    if whole and (capped_at or response.truncated):
        return "over fetch.max_size" if capped_at or response.truncated == "length" else "cut short"
    headers = {name.decode("latin-1"): response.header(name).replace("\n", ", ") for name in response.fields}
    return File(response.status, headers, data)


def may_read(page: str | None, file: str | None) -> bool:
    """By their addresses. A public page could pass on, in its next URL, what it read in `network.allow`."""
    return page is None or file is None or _access(file) is Access.PUBLIC or _access(page) is not Access.PUBLIC


class Files:
    def __init__(self, wants: Wants, want: Want, address: str | None, cap: int) -> None:
        """`want` is the model for each request, and `address` the page's."""
        self._wants = wants
        self._want = want
        self._address = address
        self._cap = cap
        self.versions: dict[str, str] = {}  # Of each file asked for, to tell later whether it has changed.

    async def fetch(self, url: str) -> File | str:
        file = await self._follow(url)
        self.versions[url] = file if isinstance(file, str) else warc.digest(file.body)[:8].hex()
        return file

    async def check(self, url: str) -> None:
        await self.fetch(url)

    async def _follow(self, url: str) -> File | str:
        for _ in range(answers.MAX_HOPS):
            supply = await self._wants.get(self._want._replace(url=url))
            if supply.outcome != Outcome.REDIRECTED or supply.detail is None:
                return self._file(supply)
            url = supply.detail
        return Outcome.BAD_REDIRECT

    def _file(self, supply: Supply) -> File | str:
        if not may_read(self._address, supply.address):
            return Outcome.ADDRESS_REFUSED
        if supply.outcome not in (Outcome.RESOURCE, Outcome.FETCHED, Outcome.SITEMAP, Outcome.HTTP_ERROR):
            return supply.outcome
        file = as_file(supply.record, self._cap)
        return supply.outcome if isinstance(file, File) and 300 <= file.status < 400 else file
