from functools import partial

import pytest

from crawler.config.settings import DEFAULTS
from crawler.extract.exclusions import parse
from crawler.policy.exclusions import Entry, Exclusions
from crawler.store import exclusions
from crawler.store.folder import Folder


@pytest.mark.parametrize(
    ("line", "host", "address", "covered"),
    [
        ("example.org", "a.b.example.org", None, True),
        ("example.org", "notexample.org", None, False),
        ("blog.example.org", "example.org", None, False),
        ('"https://WWW.Example.org.:8080/",', "example.org", None, True),
        ("bücher.example # in May", "xn--bcher-kva.example", None, True),
        ("github.io", "oak.github.io", None, True),
        ("192.0.2.7", "example.org", "::ffff:192.0.2.7", True),
        ("192.0.2.7/24", "192.0.2.200", None, True),
        ("192.0.2.0/24", "example.org", "192.0.3.1", False),
        ("2001:DB8::/32", "example.org", "2001:db8:0::5", True),
        ("[2001:db8::5]", "2001:db8::5", None, True),
    ],
)
def test_what_an_entry_covers(line, host, address, covered):
    assert bool(Exclusions([parse(line)]).excludes(host, address)) == covered


@pytest.mark.parametrize("line", ["org", "a.test b.test", "192.0.2.0/33", "192.0.2", "a.test 1,5", "a.test -1"])
def test_a_line_that_could_mean_anything_is_refused(line):
    with pytest.raises(ValueError, match=r"expected|point"):
        parse(line)


def test_the_longest_gap_binds_and_slowing_is_not_excluding():
    slowed = Exclusions(map(parse, ["example.org 2m", "www.example.org, 30", "192.0.2.0/24 1h"]))
    assert (slowed.gap("www.example.org"), slowed.gap("example.org", "192.0.2.1")) == (120, 3600)
    assert (slowed.gap("example.com"), slowed.excludes("example.org")) == (0, None)


def test_editing_keeps_the_other_lines_and_the_time_of_each_entry(tmp_path):
    folder = Folder(tmp_path)
    folder.exclusions.write_text("# Ours\nb.test  # why\nc.test")
    assert exclusions.remove(folder.exclusions, [Entry("c.test")], None) == [Entry("c.test")]
    for gap in (30, 90):
        exclusions.add(folder.exclusions, [Entry("a.test", gap, 1e9)])
    exclusions.add(folder.exclusions, [Entry("b.test", None, 2e9), Entry("a.test", 90, 2e9)])
    assert folder.exclusions.read_text().startswith("# Ours\nb.test  # why\n")
    assert exclusions.read([folder.exclusions]) == ([Entry("b.test"), Entry("a.test", 90, 1e9)], [])


def test_a_file_that_is_half_written_or_damaged_lifts_nothing(tmp_path, monkeypatch):
    folder, told = Folder(tmp_path), []
    watch = partial(exclusions.Watch(folder, told.append), DEFAULTS)

    def after(content):
        folder.exclusions.write_text(content)
        watch()
        return {entry.name for entry in watch().entries}

    assert after("a.test") == after("") == {"a.test"}
    monkeypatch.setattr(exclusions, "_AT_REST", -1)
    assert after("a.test oops\nb.test") == {"a.test", "b.test"} and "line 1" in told[0]
    assert after("b.test") == {"b.test"}
