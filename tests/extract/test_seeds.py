import gzip
import random
import tempfile

import pytest

from crawler.errors import UsageError
from crawler.extract import files, seeds

URLS = ["https://a.test/", "https://b.test/x?y=1", "https://xn--bcher-kva.test/"]
CLEAN = "https://a.test/\nhttps://b.test/x?y=1\nhttps://bücher.test/\n"


def read(data, name="seeds.txt"):
    with tempfile.NamedTemporaryFile() as saved:
        saved.write(data.encode() if isinstance(data, str) else data)
        saved.flush()
        with files.opened(saved.name) as file:
            found = list(seeds.read(file, name))
    return [entry.url if isinstance(entry, seeds.Seed) else entry.where for entry in found]


def table(row, head=""):
    return head + "".join(row.format(n=n, url=url) + "\n" for n, url in enumerate(CLEAN.split()))


@pytest.mark.parametrize(
    "data",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        gzip.compress(CLEAN.encode("utf-16")),
        CLEAN.replace("\n", "\r"),
        "# mine, it's \"odd\n\n  'HTTPS://A.TEST' # first, of all\n\t<b.test/x?y=1#top>\xa0\n“BÜCHER.test”,\n",
        table("{url}", "URL\n"),
        table("{url},,"),
        table("{n},{url}"),
        table("{n},{url}").replace("1,", "#N/A,"),
        table("{n},{url}").replace("https://", ""),
        table("{n};{url};1,5", "Top sites, 2026;;\n\nrank;Website;score\n"),
        table('"Oak, Ltd","{url}",me@c.test', "name,homepage,contact\n"),
        table('{url},"two\nlines"', "url,notes\n"),
        table("{url}\tOak Ltd"),
        table("{url},Oak Ltd"),
        table("c{n}.test,{url}", "sep=,\ndomain,url\n"),
    ],
    ids=range(16),
)
def test_every_dressing_gives_the_same_seeds(data):
    assert read(data) == URLS


def test_commas_in_a_plain_list_belong_to_its_urls():
    urls = ["https://a.test/map/1,2", "https://b.test/?q=a,b.test", "https://c.test/;x"]
    assert read("\n".join(urls)) == urls and read("\n".join(urls[:2])) == urls[:2]


def test_a_csv_with_no_header_is_split():
    assert read("https://a.test/x,Oak\nhttps://b.test/y,Ash", "list.csv") == [
        "https://a.test/x",
        "https://b.test/y",
    ]


@pytest.mark.parametrize(
    "line", ["Total", "3.14", "me@a.test", "ftp://a.test", "http://", "a.test b.test", "C:\\seeds"]
)
def test_an_unusable_line_is_reported_by_number(line):
    assert read(f"a.test\n\n{line}\nb.test") == ["https://a.test/", "seeds.txt, line 3", "https://b.test/"]


def test_a_row_with_no_seed_is_reported_by_number():
    assert read("n,url\n1,a.test\n2,\n,\n3,b.test") == [
        "https://a.test/",
        "seeds.txt, line 3",
        "https://b.test/",
    ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"PK\x03\x04", "as CSV"),
        (gzip.compress(CLEAN.encode())[:-9], "cannot read"),
        (b"a.test\n\0\1", "line 2: this is not text"),
        ("x" * 200_000, "line 1: longer than"),
        (table("{url},{url}x", "from,to\n").replace("/,", "/ ,"), "columns 1 and 2 both hold URLs"),
        ("https://a.test/,Oak\nhttps://b.test/,Ash\n", "cannot tell whether ','"),
        ('url,name\na.test,"Oak\nb.test,Ash\nc.test,Elm\n', "line 2: a quote opens"),
    ],
    ids=range(7),
)
def test_what_cannot_be_read_safely_is_refused(data, message):
    with pytest.raises(UsageError, match=message):
        read(data)


def test_random_tables_give_their_url_column():
    chance = random.Random(8)
    for _ in range(300):
        delimiter, columns = chance.choice(",;\t"), chance.randrange(2, 5)
        column = chance.randrange(columns)
        hosts = [f"h{n}.test" for n in range(chance.randrange(1, 9))]
        rows = [
            [chance.choice(["7", "0.25", "Oak", "Oak Ltd", '"a,b;c"']) for _ in range(columns)] for _ in hosts
        ]
        for row, host in zip(rows, hosts, strict=True):
            row[column] = chance.choice(["{}", " {} ", '"{}"', "https://{}"]).format(host)
        if chance.random() < 0.5:
            rows.insert(0, ["domain" if n == column else "other" for n in range(columns)])
        text = chance.choice(["\n", "\r\n", "\n\n"]).join(map(delimiter.join, rows))
        assert read(text.encode(chance.choice(["utf-8", "utf-16"])), "s.csv") == [
            f"https://{h}/" for h in hosts
        ], text
