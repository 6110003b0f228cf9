"""Amble's main text beside trafilatura's, on a benchmark's pages."""

import argparse
import re
import time
from collections import Counter

from bench.text import datasets, labels
from crawler.content import blocks, tree
from crawler.content import main as content
from crawler.content.features import Shape

_STRUCTURE = {
    "headings": (("h2", "h3", "h4", "h5", "h6"), r"^[ >*\d.-]*#{1,6} +(.+)"),
    "list items": (("li",), r"^[ >]*(?:[-*+]|\d+\.) +(.+)"),
    "table cells": (("tr",), r"(?<=\|)([^|\n]+)(?=\|)"),
    "code blocks": (("pre",), r"^[ >*-]*```.*\n((?s:.*?))^[ >]*```"),
}
_NOT_TEXT = re.compile(r"!\[[^\]]*\]\([^)]*\)|(?<=\])\(\w+:[^)]*\)")  # Images, and where links lead.


def amble(sample, *, markdown=False):
    found = content.extract(tree.of(sample.html), sample.url, markdown=markdown)
    return found.markdown if markdown else found.text


def trafilatura(sample, *, markdown=False):
    from trafilatura import extract

    html, form = sample.html.decode(errors="replace"), "markdown" if markdown else "txt"
    return extract(html, include_comments=False, output_format=form) or ""


def _keys(texts):
    return Counter(filter(None, ("".join(datasets.words(text)).replace("_", "")[:15] for text in texts)))


def structure(samples, extract):
    """Of each kind of element in a page's gold text, the share that comes out as that kind in Markdown."""
    right, wanted = Counter(), Counter()
    for sample in samples:
        ours, layout = extract(sample, markdown=True), blocks.of(tree.of(sample.html))
        shape = layout.blocks and Shape(layout)
        is_gold = labels.of(sample, layout, shape)[0] > 0.5 if shape else []
        for kind, (tags, pattern) in _STRUCTURE.items():
            gold = (block for block, each in zip(layout.blocks, is_gold, strict=True) if each)
            texts = (block.text for block in gold if layout.boxes[block.box].tag in tags)
            parts = _keys(part for text in texts for part in (text.split("\t") if "tr" in tags else [text]))
            wanted[kind] += parts.total()
            right[kind] += (parts & _keys(re.findall(pattern, _NOT_TEXT.sub("", ours), re.M))).total()
    return ", ".join(f"{kind} {right[kind] / wanted[kind]:.0%}" for kind in _STRUCTURE if wanted[kind])


def main(arguments):
    parser = argparse.ArgumentParser(prog="python -m bench text", description=__doc__)
    parser.add_argument("--pages", required=True, help="a clone of WCXB, or of trafilatura")
    samples = datasets.load(parser.parse_args(arguments).pages)
    print(f"{len(samples)} pages. Amble has learnt from them: bench.text.train gives a fair F1.")
    for extract in (amble, trafilatura):
        extract(samples[0])
        began = time.process_time()
        texts = [extract(sample) for sample in samples]
        cost = (time.process_time() - began) / len(samples) * 1000
        scores = "precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(*datasets.scores(samples, texts))
        print(f"{extract.__name__}: {scores}; {cost:.1f} ms of CPU a page; {texts.count('')} with no text")
        if samples[0].text is not None:
            print(f"  Markdown keeps {structure(samples, extract)}")
