"""The real frontier, judge, parsers and store, with a made-up clock and no network: days pass at once."""

from contextlib import closing
from math import inf

from crawler.config import layers
from crawler.engine.documents import options_of
from crawler.extract import documents
from crawler.extract.options import Job
from crawler.extract.seen import Seen
from crawler.frontier.changes import NewQuota, NewRun
from crawler.frontier.frontier import Frontier, NewSeed
from crawler.frontier.reaches import HostInfo
from crawler.model import Fetch, Response
from crawler.net.body import Body, Budget
from crawler.policy import reading, urls
from crawler.policy.context import Context
from crawler.policy.judge import judge
from crawler.sandbox.tasks import Mode
from tests.support.web import Reply

START = 1e9


def settings_of(*assignments):
    return layers.combine(layers.of_call(settings=layers.assigned(assignments)))


def fetch_of(url, reply, now=START):
    """What the client would make of a `Reply`, or of a `Failure` in place of one."""
    fetch = Fetch(url, Body(Budget(10**9, None)), now, now, "192.0.2.1")
    if isinstance(reply, Reply):
        head, _, body = reply.wire().partition(b"\r\n\r\n")
        fetch.response = Response.parse(head)
        fetch.body.write(body)
    else:
        fetch.failure = reply
    return fetch


def judged(visit, fetch, settings, context=None, seen=None, has_score=False):
    """Read and judge a fetch, in this process."""
    context, document = context or Context(), None
    if fetch.response and not reading.size_cap(visit, context, settings, fetch.response):
        fetch.response.unwanted = True
    if (plan := reading.plan(visit, fetch, context, settings)) is not None:
        job = Job.of(visit.url, fetch.response, plan)._replace(
            compare=context.history is not None, wants_novelty=settings.scope.learns and not visit.previous
        )
        options = options_of(settings, has_score=has_score)
        document = documents.read(job, fetch.body.read(), options, seen or Seen(10), Mode())
    return judge(visit, fetch, document, context, settings)


class Simulation:
    """`answer` takes a URL, and gives a `Reply` or a `Failure`."""

    def __init__(self, store, answer):
        self.store, self.answer = store, answer
        self.now = START
        self.log = []
        self.restart()

    def restart(self, *assignments, recrawl=None, score=None):
        self.settings = settings_of("robots.tdmrep=false", *assignments)
        self.store.rotate(self.settings)
        self.store.origins.deactivate_all()
        self.messages, self._seen = [], Seen(20)
        self.frontier = Frontier(
            self.settings, self.store, lambda _, message: self.messages.append(message), score
        )
        self._has_score = score is not None
        self.frontier.apply(NewRun(recrawl, score=score and score.__name__), self.now)
        self.frontier.apply(NewQuota(self.settings.limits.max_pages or inf), self.now)

    def seed(self, *seeds):
        self.frontier.add_seeds(NewSeed(url, HostInfo.of(urls.host_of(url))) for url in seeds)

    def run(self, seconds=inf, requests=inf):
        until, frontier = self.now + seconds, self.frontier
        while len(self.log) < requests:
            if lease := frontier.acquire(self.now):
                self.serve(lease)
                continue
            self.store.urls.flush()
            frontier.tick(self.now)
            if frontier.is_idle() and until == inf:
                return
            if (due := min(frontier.next_due(), self.now + 60)) > until:
                self.now = until
                return
            self.now = max(self.now, due)

    def serve(self, lease):
        url = lease.request.url
        self.log.append((self.now, url))
        fetch = fetch_of(url, self.answer(url), self.now)
        with closing(fetch.body):
            result = judged(
                lease.visit,
                fetch,
                self.settings,
                self.frontier.context(lease, fetch),
                self._seen,
                self._has_score,
            )
            self.frontier.complete(lease, fetch, result, self.now)
        while self.messages:
            self.frontier.apply(self.messages.pop(0), self.now)

    def times(self, target=None, host=None):
        """Of the requests for a target, or to a host, in seconds from the start."""
        return [
            at - START
            for at, url in self.log
            if target in (None, urls.split(url)[1]) and host in (None, urls.host_of(url))
        ]
