"""The command line: bad input, the folder's lock, and what it prints."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.crawls import wait_until
from tests.support.web import Reply, tree

FILES = {
    "junk.txt": "hello world\n",
    "bad.yaml": "politeness:\n  default_delay: [1\n",
    "typo.yaml": "politeness:\n  defualt_delay: 1\n",
    "book.xlsx": "PK\x03\x04...",
}
BAD_CALLS = [
    (["--seeds", "absent.txt"], "absent.txt: No such file"),
    (["--seeds", "junk.txt"], "no valid seed in junk.txt"),
    (["--seeds", "book.xlsx"], "save its seeds as CSV"),
    (["junk.txt"], "use --seeds junk.txt"),
    (["statsu"], "did you mean `crawl status`"),
    (["--config", "bad.yaml"], "bad.yaml, line 3: not valid YAML"),
    (["--config", "typo.yaml"], "typo.yaml, line 2: unknown setting politeness.defualt_delay; did you mean"),
    (["--delay", "fast"], "--delay: politeness.default_delay cannot be 'fast'"),
    (["--scope", "web"], "needs --contact"),
    (["--nope"], "no option --nope; `crawl --help` lists them"),
    (["status", "--jsno"], "did you mean --json?"),
    (["--depth", "1"], "did you mean --max-depth?"),
    (["start"], "`crawl help` lists the commands"),
    (["help", "exprot"], "did you mean `crawl export`?"),
]


def test_help_and_version_are_commands_as_well_as_options(crawl):
    for command, option in [("help", "--help"), ("help cat", "cat --help"), ("version", "--version")]:
        assert crawl(*command.split()).stdout == crawl(*option.split()).stdout != ""


def test_bad_input_gets_one_clear_message_and_changes_nothing(web, crawl):
    def refuse_all():
        for arguments, message in BAD_CALLS:
            lines = crawl(*arguments, code=2).stderr.splitlines()
            assert message in lines[-1] and sum(line.startswith("crawl: ") for line in lines) == 1

    for name, content in FILES.items():
        (crawl.home / name).write_text(content)
    refuse_all()
    assert "no seeds" in crawl(code=2).stderr and "no crawl in" in crawl("status", code=2).stderr
    assert not crawl.folder.exists()

    web.sites["a.test"] = tree(3)
    crawl.fast(web.url("a.test"))
    before = crawl.pages(), (crawl.folder / "crawl.json").read_text()
    refuse_all()
    assert (crawl.pages(), (crawl.folder / "crawl.json").read_text()) == before


def test_a_folder_that_cannot_be_used_is_named(web, crawl):
    (crawl.home / "file").touch()
    assert "it is a file" in crawl(web.url("a.test"), "--dir", "file", code=1).stderr
    assert "cannot write to the crawl folder" in crawl(web.url("a.test"), "--dir", "file/x", code=1).stderr
    crawl.folder.mkdir()
    (crawl.folder / "crawl.json").write_text('{"format": 99}')
    assert "a newer Amble" in crawl(code=1).stderr


@pytest.mark.usefixtures("no_tdmrep")
def test_a_running_crawl_refuses_a_second_and_answers_readers(web, crawl):
    web.sites["a.test"] = tree(5)
    process = crawl.start(web.url("a.test"))
    wait_until(lambda: len(web.log) == 2 and crawl.status()["pages"] == 1)
    assert "in use by another crawl" in crawl(web.url("b.test"), code=1).stderr
    status = crawl.status()
    assert (status["state"], status["queued"], status["next_request"]["host"]) == ("running", 4, "a.test")
    assert "Running. Next request in" in crawl("status").stdout
    assert len(crawl("export", "pages").stdout.splitlines()) == 5
    process.kill()
    process.wait()
    assert crawl.status()["state"] == "stopped"


def test_seeds_come_from_standard_input_and_an_unusable_line_does_not_stop_the_rest(web, crawl):
    web.sites |= {"a.test": tree(1), "b.test": tree(1)}
    lines = [web.url("a.test"), "no \x1b[2J url", web.url("A.TEST"), web.url("b.test")]
    result = crawl.fast("--seeds", "-", stdin="\n".join(lines))
    assert "standard input, line 2: skipped" in result.stderr and "\x1b" not in result.stderr
    assert len(crawl.fetched()) == crawl.status()["seeds"]["total"] == 2


def test_config_prints_what_is_in_force_in_a_form_that_reads_back(web, crawl):
    (crawl.home / "job.yaml").write_text("limits: {max_depth: 3, max_pages: 5, max_time: 2h}")
    crawl.env |= {"CRAWL_LIMITS_MAX_PAGES": "6", "CRAWL_MAX_TIME": "3h"}
    printed = crawl("config", "--config", "job.yaml", "--max-time", "7d").stdout
    limits = yaml.safe_load(printed)["limits"]
    assert (limits["max_depth"], limits["max_pages"], limits["max_time"]) == (3, 6, "7d")
    (crawl.home / "again.yaml").write_text(printed)
    del crawl.env["CRAWL_MAX_TIME"]
    assert json.loads(crawl("config", "--json", "--config", "again.yaml").stdout) == yaml.safe_load(printed)


@pytest.mark.usefixtures("no_tdmrep")
def test_text_from_the_web_cannot_drive_the_terminal(web, crawl):
    web.sites["a.test"] = {"/": Reply(type="x/\x9b2j[/b]"), "/t": Reply("<title>\x1b[2J\u202e</title>")}
    result = crawl.fast(web.url("a.test"), web.url("a.test", "/t"))
    assert "skipped_type" in result.stderr
    for output in (result.stderr, crawl("status").stdout, crawl("export", "pages").stdout):
        assert not {"\x1b", "\x9b", "\u202e"} & set(output)


def test_the_demo_crawls_its_example_web(crawl):
    demo = Path(__file__).parents[2] / "demo" / "demo.py"
    run = subprocess.run(
        [sys.executable, demo, "--delay", "0"], cwd=crawl.home, env=crawl.env, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stderr
    assert "robots_disallowed" in run.stdout and "Pruning an old apple tree" in run.stdout
