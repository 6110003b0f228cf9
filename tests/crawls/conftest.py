import pytest

from crawler import clock
from crawler.clock import DAY


@pytest.fixture
def later(monkeypatch):
    """Moves on, by days, the clock of a crawl that runs in this process."""
    return lambda days: monkeypatch.setattr(clock, "_OFFSET", clock._OFFSET + days * DAY)
