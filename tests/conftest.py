from contextlib import closing

import pytest

from tests.support.browsers import chromium  # noqa: F401
from tests.support.crawls import Crawl
from tests.support.web import Web


@pytest.fixture
def web(tmp_path):
    with closing(Web(tmp_path)) as web:
        yield web


@pytest.fixture
def crawl(tmp_path, web):
    with closing(Crawl(tmp_path, web)) as crawl:
        yield crawl


def pytest_make_parametrize_id(val, argname):
    """Gzipped bytes hold the time, and every test process must arrive at the same names."""
    return argname if isinstance(val, bytes) else None


@pytest.fixture
def no_tdmrep(crawl):
    """For a test that counts or lists requests, and is about something else."""
    crawl.network["robots.tdmrep"] = crawl.env["CRAWL_ROBOTS_TDMREP"] = "false"
