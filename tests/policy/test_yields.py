import random

import pytest

from crawler.policy import templates, yields
from crawler.policy.yields import Evidence, Group, Model


@pytest.mark.parametrize(
    ("target", "via", "template"),
    [
        ("/", None, "/"),
        ("/2027/01/04/an-oak-falls/", None, "/#/#/#/*/"),
        ("/news/2027/oak?view=map&id=2", None, "/news/#/*?id=#&view=map"),
        ("/list?page=1", None, "/list?page=1"),
        ("/wiki/Talk:Oak", None, "/wiki/Talk:*"),
        ("/w/index.php?title=oak&action=edit", "/wiki/oak", "/w/index.php?action=edit&title=*"),
        ("/doku.php?id=oak", None, "/doku.php?id=*"),
        ("/post/17/print", None, "/post/#/print"),
        ("/repo/tree/src/a/b/c.py?id=27edf8f", None, "/repo/tree/src/**/*.py?id=#"),
    ],
)
def test_a_template_keeps_what_says_which_kind_of_page_it_is(target, via, template):
    assert templates.Vocabulary().template(templates.pieces(target, via)) == template


def test_an_origin_has_only_so_many_templates_whatever_its_urls():
    chance, model = random.Random(1), Model()
    for _ in range(5000):
        target = "/" + "".join(chance.choices([*"abcdefg/?&=.%:#*1", "é"], k=chance.randrange(30)))
        template = model.get(model.vocabulary.template(templates.pieces(target)), Group.LINKED)
        assert 0 <= model.expected(template) <= 1
    assert len(model.templates) <= 301


def is_ever_held(chance, share_good, pages):
    model = Model()
    template = model.get("/item?id=#", Group.LINKED)
    for _ in range(pages):
        yields.note(template, Evidence(1, is_good=True) if chance.random() < share_good else Evidence(barren=1))
        if template.barren >= 40 and model.reason_to_hold(template):
            return True
    return False


def test_a_template_with_one_good_page_in_ten_is_held_in_under_one_crawl_in_a_hundred():
    chance = random.Random(2)
    assert sum(is_ever_held(chance, 0.1, 300) for _ in range(6000)) < 60
    assert sum(is_ever_held(chance, 0.1, 100_000) for _ in range(5)) == 0
    assert is_ever_held(chance, 0, 48)
