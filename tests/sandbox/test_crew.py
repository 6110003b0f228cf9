from contextlib import closing

from crawler.sandbox.crew import Crew, Order
from tests.support.jobs import echo


def read(*batches):
    orders = (
        [(n, Order(echo, body, len(body), origin)) for n, (origin, body) in enumerate(b)] for b in batches
    )
    with closing(Crew(memory=100_000_000)) as crew:
        return [result for _, result in crew.read(orders)]


def test_only_the_page_in_hand_is_blamed_for_a_death():
    found = read([("a", b"one"), ("a", b"tree bomb"), ("b", b"any bomb"), ("a", b"two")])
    assert found == [(b"one", False), (b"tree bomb", True), (None, True), (b"two", False)]


def test_an_origin_that_keeps_killing_the_tree_parser_is_streamed():
    found = read([("a", b"tree bomb")] * 3, *[[("a", b"x"), ("b", b"y")]] * 300)
    assert found[-2:] == [(b"x", True), (b"y", False)]
    assert len(found) == 603
