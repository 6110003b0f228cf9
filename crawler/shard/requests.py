"""A lease becomes one request: resolve, guard the address, wait for its turn, fetch, and set the pace."""

import asyncio
from collections.abc import Callable, Iterator, Sequence
from ipaddress import ip_address

from crawler import clock
from crawler.clock import MINUTE
from crawler.config.settings import Settings
from crawler.frontier.hosts import LONG_WAIT, Host, Lease
from crawler.frontier.schedule import MOST_ACTIVE, Frontier
from crawler.model import DNS_FAILURES, Errand, Exchange, Failure, Kind, Outcome, Response, Visit
from crawler.net import outage
from crawler.net.body import Body
from crawler.net.cookies import Jars
from crawler.net.dns import Resolver
from crawler.net.fetch import KEEP_ALIVE, Fetcher
from crawler.net.outage import Blame, Outages, Witness
from crawler.policy import addresses, answers, cookies, domains, health, politeness, reputation, urls
from crawler.policy.addresses import Access
from crawler.policy.exclusions import Exclusions
from crawler.shard.issuers import Issuers
from crawler.shard.supplies import Wants
from crawler.shard.tasks import Tasks
from crawler.shard.turns import Turn, Turns
from crawler.store.state import State

_LONG_LINE = 100
_ISSUER_POLL = 0.25


class Requester:
    def __init__(
        self, settings: Settings, state: State, frontier: Frontier, turns: Turns, wants: Wants, tasks: Tasks
    ) -> None:
        self._rules = settings.politeness
        self._budgeted = settings.scope.mode == "web"
        self._state = state
        self._frontier = frontier
        self._turns = turns
        self._guard = addresses.Guard(settings.network.allow)
        self._resolver = Resolver(settings.network.dns)
        self._fetcher = Fetcher(settings)
        self._proxy = self._fetcher.proxy
        self._issuers = Issuers(self._fetcher.tls, wants, tasks, state.shard)
        self._jars = Jars()
        self._longest_request = settings.fetch.timeout + MINUTE
        self.capacity = self._fetcher.capacity
        self._sockets = asyncio.Semaphore(self.capacity)
        witnesses = [Witness(*witness) for witness in state.get("witnesses", ())]
        self.outages = Outages(self._resolver, [] if self._proxy else witnesses)
        self.paused_until = 0.0
        self.leash = 0.0  # No request begins after this.
        self.requests = 0
        self.stopping = False
        self.must_remember = False  # A host has asked for a wait that a crash must not make us forget.

    async def request(self, lease: Lease, body: Body, cap: Callable[[Response], int]) -> Exchange | None:
        """None if the attempt does not count. The lease's task has then been put back."""
        host = lease.host
        began = clock.now()
        exchange = Exchange(lease.task.url, began, began, for_robots=isinstance(lease.task, Errand))
        port = urls.endpoint(urls.split(exchange.url)[0])[1]
        if self._frontier.hosts.excluded(host):
            return self._leave_alone(lease, exchange)
        if self._issuers.is_waiting(host.name) and exchange.url.startswith("https"):
            self._frontier.defer(lease, began + _ISSUER_POLL)
            return None
        found = await self._resolver.resolve(host.name)
        if isinstance(found, Failure) and await self._is_www_only(lease, found):
            exchange.failure = Failure(Outcome.WWW_ONLY, found.detail, unreached=True)
            return exchange
        usable = [] if isinstance(found, Failure) else self._usable(host, found, port)
        if isinstance(found, Failure):
            exchange.failure = found
        elif not usable:
            why = f"{found[0]} is not a public address: network.allow can admit it"
            exchange.failure = Failure(Outcome.ADDRESS_REFUSED, why, unreached=True)
            return exchange
        elif self._is_excluded(host, usable):
            return self._leave_alone(lease, exchange)
        elif not await self._fetch(lease, exchange, usable[0], body, cap):
            return None

        if exchange.ended - exchange.started > self._longest_request:
            return self._after_sleep(lease, exchange)
        if exchange.address and exchange.response:
            self._take_cookies(host, exchange, exchange.response)
            self._resolver.connected(host.name)
            direct = (exchange.address, port, exchange.url.startswith("https"))
            way = (*self._proxy.endpoint, False) if self._proxy else direct
            witness = Witness(host.name, *way)
            self.outages.answered(witness, exchange.ended, at_ease=self._at_ease(host, exchange.response))
        elif (failure := exchange.failure) and failure.unreached:
            host.pace = host.pace._replace(ended=exchange.ended)
            if len(usable) > 1 and exchange.url.startswith("https"):
                exchange.failure = self._resolver.most_telling(host.name, failure)
            if self._has_another_way(lease, exchange.address, failure, len(usable)):
                self._frontier.defer(lease, 0)
                return None
            if await self._excused(lease, exchange, failure, port):
                return None
        elif exchange.address:  # It took the request and gave no answer, so any retry goes to another address.
            self._resolver.unreachable(host.name, exchange.address, len(usable))
        self._set_pace(lease, exchange)
        return exchange

    async def _is_www_only(self, lease: Lease, failure: Failure) -> bool:
        """Is this a bare seed's domain that has no address, while its `www.` name has one?"""
        head = lease.origin.head if lease.origin else None
        if failure.outcome != Outcome.HOST_NOT_FOUND or head is None or head.kind != Kind.BARE_SEED:
            return False
        name = lease.host.name
        return not name.startswith("www.") and not isinstance(
            await self._resolver.resolve("www." + name), Failure
        )

    def _after_sleep(self, lease: Lease, exchange: Exchange) -> Exchange | None:
        """No request outlasts its timeout unless we were asleep or suspended, which is not the host's doing."""
        if exchange.failure is None and exchange.response is not None:
            exchange.started = exchange.ended
            self._take_cookies(lease.host, exchange, exchange.response)
            self._set_pace(lease, exchange)
            return exchange
        lease.host.pace = lease.host.pace._replace(ended=exchange.ended, took=0.0)
        self._state.log.record(exchange, lease.host.place.slot, Outcome.INTERRUPTED)
        self._frontier.defer(lease, 0)
        return None

    def _take_cookies(self, host: Host, exchange: Exchange, response: Response) -> None:
        if b"set-cookie" not in response.fields:
            return
        if is_kept := host.place.domain in self._state.sites.cookie_domains:
            self._jars.keep(host.place.domain, exchange.url, cookies.set_by(response))
        if is_kept or response.status in answers.REDIRECTS:  # A redirect's may yet turn out to be needed.
            response.withhold(b"set-cookie")

    def keep_cookies(self, host: Host, exchange: Exchange) -> None:
        """This answer closes a loop of redirects in which a cookie was set.

        Keep the domain's cookies from now on.
        """
        self._state.sites.add_cookie_domain(host.place.domain, host.place.slot)
        if exchange.response is not None:
            self._take_cookies(host, exchange, exchange.response)

    def _usable(self, host: Host, found: Sequence[str], port: int) -> list[str]:
        usable = [address for address in found if self._guard.access(address) != Access.REFUSED]
        written = domains.is_address(host.name) or host.name == "localhost"
        if not usable and written and self._state.roots.is_seeded(host.name, port):
            return [address for address in found if address == host.name or ip_address(address).is_loopback]
        return usable

    def _is_excluded(self, host: Host, usable: Sequence[str]) -> bool:
        """Any one of its addresses is enough. The host is left with that one, or else the one to be used."""
        for address in reversed(usable):
            host.address = address
            if self._frontier.hosts.excluded(host):
                return True
        return False

    def _leave_alone(self, lease: Lease, exchange: Exchange) -> Exchange | None:
        if lease.origin is not None:
            self._frontier.defer(lease, 0)  # The frontier will hold its URLs.
            return None
        exchange.failure = Failure(Outcome.EXCLUDED, "that host is excluded", unreached=True)
        return exchange

    async def _fetch(
        self, lease: Lease, exchange: Exchange, address: str, body: Body, cap: Callable[[Response], int]
    ) -> bool:
        host = lease.host
        if (allowed := self._guard.access(address) == Access.ALLOWED) != host.pace.allowed:
            host.pace = host.pace._replace(allowed=allowed)
        turn = Turn(self._turns)
        try:
            for key, gap in self._gates(host, address):
                turn.end()
                crowded = len(self._frontier.hosts.active) > MOST_ACTIVE // 2
                if crowded and self._turns.backlog[key] > _LONG_LINE:  # Wait on disk: memory is for others.
                    self._frontier.defer(lease, clock.now() + LONG_WAIT + 1)
                    return False
                if gap:
                    await turn.take(key, gap, host.site.name, urgent=host.is_warming_up)
            async with self._sockets:
                if self.stopping:
                    return False
                # It may have waited long since its lease, and the rules may have changed meanwhile.
                if self._is_excluded(host, [address]) or not (
                    self._frontier.hosts.ready_at(host) <= clock.now() <= self.leash
                ):
                    self._frontier.defer(lease, 0)
                    return False
                if isinstance(lease.task, Visit) and self._frontier.hosts.exclusions.excludes_page(
                    exchange.url
                ):
                    return False  # It is judged again at the head of its queue.
                headers = dict(lease.conditions or {})
                if cookie := self._jars.header(host.place.domain, exchange.url):
                    headers["Cookie"], exchange.sent_cookie = cookie, True
                self.requests += 1
                exchange.address, exchange.started = address, clock.now()
                keep_alive = host.keeps_alive and self._frontier.hosts.base_gap(host) < KEEP_ALIVE - 0.5
                await self._fetcher.fetch(
                    exchange,
                    body,
                    cap,
                    headers=headers,
                    keep_alive=keep_alive,
                    on_sent=turn.start_clock,
                    on_answer=turn.end,
                )
        except asyncio.CancelledError:
            if exchange.address is not None:
                self._set_pace(lease, exchange)
                self._state.log.record(exchange, host.place.slot, Outcome.INTERRUPTED)
            raise
        finally:
            turn.end()
        return True

    def _gates(self, host: Host, address: str) -> Iterator[tuple[str, float]]:
        """What the host shares with others, each with its gap."""
        pace, domain = host.pace, host.place.domain
        # A seed's first page is not kept waiting for its domain's budget.
        if self._budgeted and not (
            pace.requests < politeness.WARM_UP and self._frontier.hosts.reach(host).rooted
        ):
            factor = reputation.factor(self._frontier.intake.referrers(domain))
            yield f"budget of {domain}", politeness.domain_gap(pace, self._rules, own=host.own, factor=factor)
        yield addresses.identity(address), politeness.address_gap(pace, self._rules, own=host.own)

    def _has_another_way(self, lease: Lease, address: str | None, failure: Failure, usable: int) -> bool:
        """Is there another TLS offer, a missing certificate or another address to try before this
        failure counts?
        """
        name = lease.host.name
        if failure.our_offer or address is None:
            return failure.our_offer
        visit = lease.task if isinstance(lease.task, Visit) else lease.origin and lease.origin.head
        seed = visit.seed if visit else lease.task.url
        if self._issuers.look_for(name, failure.issuer_urls, lease.task.url, seed):
            return True
        return self._resolver.unreachable(name, address, usable)

    async def _excused(self, lease: Lease, exchange: Exchange, failure: Failure, port: int) -> bool:
        """Is this failure to resolve or connect not the host's fault, or not surely so?"""
        origin = lease.origin
        known = origin is not None and origin.robots.digest is not None
        is_bare = origin is not None and origin.head is not None and origin.head.kind == Kind.BARE_SEED
        if is_bare and not known and failure.outcome not in DNS_FAILURES:
            return False  # HTTP is yet to be tried.
        blame = await self.outages.blame(failure, lease.host.name, port, exchange.started, known=known)
        now = clock.now()
        if blame == Blame.HOST:
            return False
        if self.outages.down_since is not None or failure.outcome in DNS_FAILURES:
            await self._resolver.reopen()
        if blame == Blame.NETWORK:
            down_for = now - (self.outages.down_since or now)
            self.paused_until = max(self.paused_until, now + outage.pause(down_for))
            self._frontier.defer(lease, now)
        elif origin is None:
            self._frontier.defer(lease, now + outage.pause(0))
        else:
            origin.health = health.after_visit(origin.health, None, now)
            origin.detail, origin.struck = failure.detail, True
            self._state.origins.save(origin, active=True)
            pause = outage.pause(now - (origin.health.failing_since or now))
            if exchange.address is not None:
                self._state.log.record(exchange, lease.host.place.slot, failure.outcome, failure.detail)
                gap = self._frontier.hosts.base_gap(lease.host)
                pause = health.connection_pause(origin.health, gap, refused=not failure.silent)
            self._frontier.defer(lease, now + pause)
        return True

    def _set_pace(self, lease: Lease, exchange: Exchange) -> None:
        host, task, response = lease.host, lease.task, exchange.response
        unreached = exchange.failure is not None and exchange.failure.unreached
        if isinstance(task, Visit):
            strained = answers.strained(exchange, task.tries)
        elif unreached:
            return  # A closed port says nothing of the host's other origins, and uses none of its warm-up.
        else:
            strained = answers.strained(exchange, lease.origin.health.robots_failures if lease.origin else 0)
        if exchange.failure and exchange.failure.outcome in (Outcome.CONNECTION_LOST, Outcome.TIMED_OUT):
            host.keeps_alive = (
                False  # It may hang up on a connection that it offered to keep, or miscount a body.
            )
        wait = answers.retry_after(response, exchange.ended) if response else None
        base = self._frontier.hosts.base_gap(host)
        host.pace = politeness.after_request(
            host.pace, base, started=exchange.started, ended=exchange.ended, strained=strained, wait=wait
        )
        self.must_remember |= bool(strained or wait)

    def _at_ease(self, host: Host, response: Response) -> bool:
        untroubled = (response.status < 400 or response.status == 404) and b"retry-after" not in response.fields
        promised = self._frontier.hosts.exclusions.covering(host.name, host.address)
        return untroubled and not promised and (host.pace.stated or 0) < MINUTE

    def heed(self, exclusions: Exclusions) -> None:
        outages = self.outages
        outages.witnesses = [each for each in outages.witnesses if not exclusions.covering(*each[:2])]

    async def close(self) -> None:
        self.outages.close()
        await self._fetcher.aclose()
        await self._resolver.close()
