"""Two public benchmarks of main text, each with its own measure. Their pages are other people's.

- WCXB, by Murrough Foley (CC BY 4.0):
  https://github.com/Murrough-Foley/web-content-extraction-benchmark, `dev/`.
- trafilatura's, by Adrien Barbaresi (Apache 2.0): https://github.com/adbar/trafilatura, `tests/`.
"""

import gzip
import json
import re
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import NamedTuple
from urllib.parse import urlsplit

from crawler.extract import decoding
from crawler.policy import domains


class Sample(NamedTuple):
    url: str
    html: bytes  # UTF-8.
    wanted: list[str]  # Phrases.
    unwanted: list[str]
    text: str | None = None  # All of the main text, where the benchmark has that.
    kind: str = "article"

    @property
    def domain(self):
        return domains.registered(urlsplit(self.url).hostname or self.url)


def load(folder):
    folder = Path(folder)
    for each in (folder, folder / "dev"):
        if (each / "ground-truth").is_dir():
            return list(_wcxb(each))
    for each in (folder, folder / "tests"):
        if (each / "evaldata.json").is_file():
            return list(_trafilatura(each))
    raise SystemExit(f"{folder} is neither WCXB (with ground-truth/) nor trafilatura's (with evaldata.json)")


def _wcxb(folder):
    for path in sorted((folder / "ground-truth").glob("*.json")):
        entry = json.loads(path.read_bytes())
        gold, kind = entry["ground_truth"], (entry.get("_internal") or {}).get("page_type") or "article"
        yield Sample(
            entry.get("url") or "http://unknown.invalid/",
            gzip.decompress((folder / "html" / f"{path.stem}.html.gz").read_bytes()),
            gold.get("with") or [],
            gold.get("without") or [],
            gold.get("main_content") or "",
            kind if isinstance(kind, str) else kind.get("primary", "article"),
        )


def _trafilatura(folder):
    for url, entry in json.loads((folder / "evaldata.json").read_bytes()).items():
        path = next(path for name in ("cache", "eval") if (path := folder / name / entry["file"]).exists())
        yield Sample(url, decoding.as_utf8(path.read_bytes(), "", url)[1], entry["with"], entry["without"])


def words(text):
    return re.findall(r"\w+", text.lower())


def spaced(text):
    return " ".join(text.split())


def scores(samples, texts):
    """Precision, recall and F1, as the benchmark that the samples are from works them out."""
    pairs = list(zip(samples, texts, strict=True))
    if samples[0].text is not None:
        return tuple(map(fmean, zip(*(_by_words(text, sample.text) for sample, text in pairs), strict=True)))
    right = sum(spaced(phrase) in spaced(text) for sample, text in pairs for phrase in sample.wanted)
    wrong = sum(spaced(phrase) in spaced(text) for sample, text in pairs for phrase in sample.unwanted)
    return _f1(right, right + wrong, sum(len(sample.wanted) for sample in samples))


def _by_words(text, gold):
    ours, theirs = Counter(words(text)), Counter(words(gold))
    return _f1((ours & theirs).total(), ours.total(), theirs.total()) if theirs else (float(not ours),) * 3


def _f1(right, given, wanted):
    return right / max(given, 1), right / wanted, 2 * right / (given + wanted)
