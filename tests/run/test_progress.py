from collections import Counter

from crawler import clock
from crawler.cli.live import _Narrator
from crawler.config.settings import DEFAULTS
from crawler.model import Wait
from crawler.run.supervisor import Progress


def test_counts_that_may_lack_a_workers_say_so():
    whole = Progress(1, Counter(fetched=7), 0, 0, 0, 1, None, False, 0)
    assert "worker" not in _Narrator(DEFAULTS).lines(whole)[0]
    assert (
        "7 pages, 0 queued, 1 active host, 2 workers yet to report"
        in (_Narrator(DEFAULTS).lines(whole._replace(away=2))[0])
    )


def test_a_wait_is_not_called_the_next_while_a_host_is_busy():
    idle = Progress(1, Counter(), 0, 0, 0, 1, Wait(clock.now() + 7200, "a.test", 0, "a revisit", 0), False, 0)
    assert _Narrator(DEFAULTS).lines(idle)[1].startswith("Next request in 2 h")
    busy = idle._replace(in_flight=1)
    assert _Narrator(DEFAULTS).lines(busy)[1].startswith("1 request in flight. Another request in 2 h")
