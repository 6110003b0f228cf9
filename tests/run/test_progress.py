from collections import Counter

from crawler.cli.live import _Narrator
from crawler.config.settings import DEFAULTS
from crawler.run.supervisor import Progress


def test_counts_that_may_lack_a_workers_say_so():
    whole = Progress(1, Counter(fetched=7), 0, 0, 0, 1, None, False, 0)
    assert "worker" not in _Narrator(DEFAULTS).lines(whole)[0]
    assert (
        "7 pages, 0 queued, 1 active host, 2 workers yet to report"
        in (_Narrator(DEFAULTS).lines(whole._replace(away=2))[0])
    )
