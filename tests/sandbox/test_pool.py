from contextlib import closing
from functools import partial

from crawler.sandbox import pool
from crawler.sandbox.blocking import BlockingPool
from crawler.sandbox.pool import Done
from crawler.sandbox.tasks import Exhausted, Task, TaskFailed
from tests.support import jobs


def test_each_task_ends_in_its_own_way_and_costs_no_other(monkeypatch):
    monkeypatch.setattr(pool, "STREAMING_SECONDS", 0.2)
    bodies = [b"a", b"deep", b"spin", b"fault", b"hoard", b"b"]
    tasks = [(body, Task(jobs.act, partial(bytes, body), 1, body.decode())) for body in bodies]
    with closing(BlockingPool(jobs.nothing, 50_000_000)) as blocking:
        endings = dict(blocking.run([tasks[:5], tasks[5:]]))
    assert list(endings) == bodies
    assert [endings[b"a"], endings[b"deep"], endings[b"b"]] == [Done(b"A"), Done(b"DEEP", True), Done(b"B")]
    assert type(endings[b"spin"]) is type(endings[b"hoard"]) is Exhausted
    assert isinstance(endings[b"fault"], TaskFailed) and "in act" in str(endings[b"fault"])
    assert endings[b"fault"].summary == "ZeroDivisionError: division by zero"


def test_an_origin_that_keeps_killing_the_tree_parser_is_streamed():
    def task(origin, body):
        return origin, Task(jobs.act, partial(bytes, body), 1, origin, effort=0.1)

    with closing(BlockingPool(jobs.nothing, 50_000_000)) as blocking:
        list(blocking.run([[task("a", b"deep")] * 3]))
        endings = dict(blocking.run([[task("a", b"x"), task("b", b"y")]]))
    assert endings == {"a": Done(b"X", True), "b": Done(b"Y")}
