from collections import Counter

from crawler.cli import live
from crawler.render.waits import Waits
from crawler.run.supervisor import Progress


def test_a_page_waits_from_its_first_file_until_its_last():
    waits = Waits()
    with waits.for_file(1, now=0):
        with waits.for_file(1, now=5), waits.for_file(2, now=9.9):
            assert waits.lengths(now=10) == [10]
        assert waits.lengths(now=40) == [40]
    assert waits.lengths(now=50) == []


def test_the_live_view_says_how_long_pages_have_waited():
    progress = Progress(1, Counter(), 0, 0, 0, 0, None, False, 0, 3, awaiting_files=2, longest_file_wait=80.2)
    said = "1 page being rendered. 2 pages have waited up to 80 s for files to render with."
    assert live._activity(progress) == said
