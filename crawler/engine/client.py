"""A request becomes a fetch: resolve its host, guard the address, wait for the permits, and send it."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from ipaddress import ip_address

from crawler import clock
from crawler.clock import MINUTE
from crawler.config.settings import Settings
from crawler.engine.issuers import Issuers
from crawler.engine.keyring import Keyring
from crawler.engine.permits import Permit, Permits
from crawler.engine.subresources import SubresourceClient
from crawler.engine.tasks import Tasks
from crawler.model import BUDGET_OF, DNS_FAILURES, Excuse, Failure, Fetch, Outcome, Request, Response
from crawler.net.body import Body
from crawler.net.cookies import Jars
from crawler.net.dns import Resolver
from crawler.net.fetch import Fetcher
from crawler.net.outage import Canary, Fault, Outages
from crawler.policy import addresses, answers, cookies, health, politeness, urls
from crawler.policy.addresses import Access
from crawler.policy.exclusions import Exclusions

_LONG_QUEUE = 100
_WAIT_ON_DISK = 11 * MINUTE  # Long enough for the frontier to take the host out of memory.
_ISSUER_POLL = 0.25

# Says whether the request may go out at this moment, to the first of these addresses.
Gate = Callable[[Sequence[str]], bool]


class Client:
    """Owns the network: connections, the DNS cache, cookies, and whether an outage is ours.

    It writes no state.
    """

    def __init__(
        self,
        settings: Settings,
        canaries: Sequence[Canary],
        permits: Permits,
        files: SubresourceClient,
        tasks: Tasks,
    ) -> None:
        self._settings = settings
        self._keyring = Keyring(settings)
        self._longest_request = settings.fetch.timeout + MINUTE
        self._permits = permits
        self._guard = addresses.Guard(settings.network.allow)
        self._resolver = Resolver(settings.network.dns)
        self._fetcher = Fetcher(settings)
        self._issuers = Issuers(self._fetcher.tls, files, tasks)
        self._jars = Jars()
        self.capacity = self._fetcher.capacity
        self._sockets = asyncio.Semaphore(self.capacity)
        self.outages = Outages(self._resolver, [] if self._fetcher.proxy else canaries)
        self.paused_until = 0.0  # While our network seems down.
        self.requests = 0

    async def get(self, request: Request, fetch: Fetch, body: Body, is_open: Gate) -> None:
        """Fill in `fetch` and its `body`. They are the caller's, so that they outlast a cancellation."""
        if self._issuers.is_awaited(request):
            fetch.excuse, fetch.retry_at = Excuse.NOT_SENT, clock.now() + _ISSUER_POLL
            return
        found = await self._resolver.resolve(request.host)
        if isinstance(found, Failure):
            fetch.failure = await self._or_www_only(request, found)
        elif usable := self._usable(request, found):
            fetch.addresses, fetch.is_allowed = usable, self._guard.access(usable[0]) is Access.ALLOWED
            await self._send(request, fetch, body, is_open)
        else:
            why = f"{found[0]} is not a public address: network.allow can admit it"
            fetch.failure = Failure(Outcome.ADDRESS_REFUSED, why, unreached=True)
        if fetch.excuse is None:
            await self._look_into(request, fetch)

    async def _or_www_only(self, request: Request, failure: Failure) -> Failure:
        """A bare seed's domain may have no address, while its `www.` name has one."""
        may_be = (
            request.is_bare_seed
            and failure.outcome == Outcome.HOST_NOT_FOUND
            and not request.host.startswith("www.")
        )
        if may_be and not isinstance(await self._resolver.resolve("www." + request.host), Failure):
            return failure._replace(outcome=Outcome.WWW_ONLY)
        return failure

    def _usable(self, request: Request, found: Sequence[str]) -> list[str]:
        usable = [address for address in found if self._guard.access(address) is not Access.REFUSED]
        if not usable and request.may_be_private:
            return [address for address in found if address == request.host or ip_address(address).is_loopback]
        return usable

    async def _send(self, request: Request, fetch: Fetch, body: Body, is_open: Gate) -> None:
        permit = Permit(self._permits)
        fetch.excuse = Excuse.NOT_SENT
        try:
            for key, gap in self._shared_gaps(request, fetch):
                permit.end()
                if not is_open(fetch.addresses):
                    return
                if not request.may_queue and self._permits.backlog[key] > _LONG_QUEUE:
                    fetch.retry_at = clock.now() + _WAIT_ON_DISK
                    return
                settings = self._settings
                await permit.take(key, gap, request.site, urgent=request.is_urgent)
                if self._settings is not settings:  # They changed while it waited.
                    permit.lengthen(dict(self._shared_gaps(request, fetch)).get(key, 0))
            async with self._sockets:
                if not is_open(fetch.addresses):  # It may have waited long.
                    return
                secrets = self._secrets(request, fetch)
                self.requests += 1
                fetch.excuse, fetch.address, fetch.started = None, fetch.addresses[0], clock.now()
                await self._fetcher.fetch(
                    fetch,
                    body,
                    request.size_cap,
                    headers=request.headers,
                    secrets=secrets,
                    keep_alive=request.keeps_alive,
                    on_sent=permit.start_clock,
                    on_answer=permit.end,
                )
        finally:
            permit.end()

    def _secrets(self, request: Request, fetch: Fetch) -> dict[str, str]:
        """The headers that are not for the archive."""
        secrets, fetch.credentials = self._keyring.headers(request, fetch.addresses[0])
        if request.keeps_cookies and (kept := self._jars.header(self._keyring.jar_of(request), request.url)):
            secrets["Cookie"], fetch.sent_cookie = cookies.joined(secrets.get("Cookie", ""), kept), True
        return secrets

    def _shared_gaps(self, request: Request, fetch: Fetch) -> Iterator[tuple[str, float]]:
        """What the host shares with others and must wait for, each with its gap."""
        own = request.is_own_site or fetch.is_allowed
        rules = politeness.rules_for(self._settings, request.host)
        if factor := request.budget_factor:
            # One host's long delay must not use up the budget of the rest.
            both = (rules, self._settings.politeness)
            if gap := min(politeness.domain_gap(each, own=own, factor=factor) for each in both):
                yield BUDGET_OF + request.domain, gap
        if gap := politeness.address_gap(rules, own=own):
            yield addresses.identity(fetch.addresses[0]), gap

    async def _look_into(self, request: Request, fetch: Fetch) -> None:
        """Learn what the attempt says of the network, and give it an excuse if it should not count."""
        failure = fetch.failure
        if fetch.address and fetch.ended - fetch.started > self._longest_request:
            # No request outlasts its timeout unless we were asleep or suspended, which is not the host's doing.
            fetch.started = fetch.ended
            if failure is not None:
                fetch.excuse = Excuse.INTERRUPTED
                return
        if fetch.address and fetch.response:
            self._note_answer(request, fetch, fetch.address, fetch.response)
        elif failure is None or failure.outcome in (Outcome.WWW_ONLY, Outcome.ADDRESS_REFUSED):
            return
        elif (
            not failure.unreached
        ):  # It took the request and gave no answer, so any retry goes to another address.
            self._resolver.unreachable(request.host, fetch.address or "", len(fetch.addresses))
        elif self._has_another_way(request, fetch, failure):
            fetch.excuse = Excuse.ANOTHER_WAY
        elif not (request.is_bare_seed and not request.has_answered and failure.outcome not in DNS_FAILURES):
            await self._find_fault(request, fetch, failure)  # A bare seed has HTTP yet to try.

    def _note_answer(self, request: Request, fetch: Fetch, address: str, response: Response) -> None:
        self._resolver.connected(request.host)
        if b"set-cookie" in response.fields:
            if request.keeps_cookies:
                self.keep_cookies(request, response)
            is_secret = request.keeps_cookies or self._keyring.has(request.host)
            if is_secret or response.status in answers.REDIRECTS:  # That one may yet be needed.
                response.withhold(b"set-cookie")
        proxy = self._fetcher.proxy
        way = (*proxy.endpoint, False) if proxy else (address, _port(request), request.url.startswith("https"))
        is_untroubled = (
            response.status < 400 or response.status == 404
        ) and b"retry-after" not in response.fields
        self.outages.answered(
            Canary(request.host, *way), fetch.ended, at_ease=is_untroubled and request.may_be_canary
        )

    def keep_cookies(self, request: Request, response: Response) -> None:
        self._jars.keep(self._keyring.jar_of(request), request.url, cookies.set_by(response))

    def _has_another_way(self, request: Request, fetch: Fetch, failure: Failure) -> bool:
        """Is there another TLS offer, a missing certificate or another address to try?"""
        if failure.our_offer or fetch.address is None:
            return failure.our_offer
        if len(fetch.addresses) > 1 and request.url.startswith("https"):
            fetch.failure = self._resolver.most_telling(request.host, failure)
        if self._issuers.look_for(request, failure.issuer_urls):
            return True
        return self._resolver.unreachable(request.host, fetch.address, len(fetch.addresses))

    async def _find_fault(self, request: Request, fetch: Fetch, failure: Failure) -> None:
        """Excuse a failure to resolve or connect that is not the host's fault, or not surely so."""
        outages = self.outages
        fault = await outages.whose_fault(
            failure, request.host, _port(request), fetch.started, known=request.has_answered
        )
        if fault is Fault.HOST:
            return
        if outages.down_since is not None or failure.outcome in DNS_FAILURES:
            await self._resolver.reopen()
        now = clock.now()
        if fault is Fault.NETWORK:
            self.paused_until = max(
                self.paused_until, now + health.network_pause(now - (outages.down_since or now))
            )
            fetch.excuse, fetch.retry_at = Excuse.NETWORK_DOWN, now
        else:
            fetch.excuse, fetch.retry_at = Excuse.UNEXPLAINED, now + health.network_pause(0)

    def configure(self, settings: Settings) -> None:
        """Only the delays are taken up."""
        self._settings = settings

    def apply(self, exclusions: Exclusions) -> None:
        """A host that has been promised rest gets it from probes too."""
        canaries = self.outages.canaries
        self.outages.canaries = [each for each in canaries if not exclusions.covering(each.host, each.address)]

    async def close(self) -> None:
        self.outages.close()
        await self._fetcher.aclose()
        await self._resolver.close()


def _port(request: Request) -> int:
    return urls.endpoint(urls.split(request.url)[0])[1]
