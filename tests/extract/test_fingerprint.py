import pytest

from crawler.extract import fingerprint
from crawler.extract.options import Job


def _differ(template, one, other):
    versions = [(template.format(each).encode(), Job("http://a.test/")) for each in (one, other)]
    new, old = fingerprint.of_versions(*versions, streaming=False)
    return new != old


@pytest.mark.parametrize(
    "case",
    [
        ("<input type=hidden name=csrf value={}>Text", "a1", "b2"),
        ("<script nonce={0}>var t = '{0}'</script><!-- {0} --><div data-id={0}>Text", "a", "b"),
        ("<footer>{} UTC", "2026-05-01 23:59:58", "2026-05-02 00:10:01"),
        ("<p>{}", "Fri, 01 May 2026 23:59:58 GMT", "Sat, 02 May 2026 00:10:01 GMT"),
        ("<p>{}", "Fri May  1 23:59:58 2026", "Sat May  2 00:10:01 2026"),
        ("<p>{}", "2026-05-01T23:59:58.123456+00:00", "2026-05-02T00:10:01.654321+00:00"),
        ("<p>It is now <b>{}</b>", "9:05 pm", "10:17 am"),
        ("<p>Today is {}", "May 1, 2026", "June 12, 2026"),
        ("<p>Built in {} seconds", "0.013", "0.2"),
        ("<p>Posted {} ago", "5 minutes", "an hour"),
        ("<p>At {}", "1777679998.25", "1777680001.1234567"),
        ("<p>Request {}", "3f2a9c1e-77aa-4b1c-9d3e-0123456789ab", "aaaabbbb-77aa-4b1c-9d3e-0123456789ab"),
        ("<p>Token {}", "9f86d081884c7d65", "60303ae22b998861"),
        ("<a href='/out?id=1&csrf_token={0}'><img src='/a.png?{0}'></a>", "x", "y"),
    ],
)
def test_a_clock_or_a_token_is_no_change(case):
    assert not _differ(*case)


@pytest.mark.parametrize(
    "case",
    [
        ("<p>Price: {}", "9.99", "10.49"),
        ("<p>Version {}", "1", "2"),
        ("<p>Opens at {}", "9:00", "9:30"),
        ("<p>Deadline: {}", "2026-05-01 17:00", "2026-05-08 17:00"),
        ("<title>{}</title>Text", "Oak", "Elm"),
        ("<a href='/watch?v={}'>Latest</a>", "a", "b"),
        ("<img src='/{}.jpg'>", "oak", "elm"),
    ],
)
def test_what_a_reader_would_notice_is_one(case):
    assert _differ(*case)
