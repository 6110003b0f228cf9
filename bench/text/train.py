"""python -m bench.text.train WCXB TRAFILATURA: cross-validate the text model by domain, and write it."""

import argparse
import random
from collections import defaultdict
from math import log
from typing import NamedTuple
from zlib import crc32

import lightgbm
import numpy as np

from bench.text import datasets, labels
from crawler.content import blocks, choice, features, tree
from crawler.content.forest import DEPTH, Forest
from crawler.content.model import Model

FOLDS = 5
_FEWEST_DOMAINS = 4  # A token that fewer have says more about them than about the web.
_TREES = {"first": 110, "second": 140}
_BOOSTING = {
    "objective": "cross_entropy",
    "learning_rate": 0.1,
    "max_depth": DEPTH,
    "num_leaves": 40,
    "min_data_in_leaf": 60,
    "feature_fraction": 0.3,
    "lambda_l2": 20,
    "max_bin": 63,
    "boost_from_average": False,
    "deterministic": True,
    "force_col_wise": True,
    "verbose": -1,
}


class Page(NamedTuple):
    sample: datasets.Sample
    is_real: bool
    layout: blocks.Layout
    shape: features.Shape
    rows: np.ndarray
    labels: np.ndarray
    weights: np.ndarray
    group: int  # A hash of its domain.


def read(sample, document, *, is_real=True):
    hints, layout = features.Hints.of(document), blocks.of(document)
    if not layout.blocks:
        return None
    shape = features.Shape(layout)
    rows, group = features.of_layout(layout, shape, hints), crc32(sample.domain.encode())
    return Page(sample, is_real, layout, shape, rows, *labels.of(sample, layout, shape), group)


def shortened(sample):
    """The same page with one or two sentences for its article. The benchmarks have next to no short posts."""
    document, chance = tree.of(sample.html), random.Random(sample.url)
    head = document.select_one("head").html
    page = read(sample, document)
    prose = (
        [block for block, label in zip(page.layout.blocks, page.labels, strict=True) if label > 0.9]
        if page
        else []
    )
    lead = next((block for block in prose if len(block.text) > 80 and len(block.nodes) == 1), None)
    if lead is None:
        return None
    lead.nodes[0].data = text = ". ".join(lead.text.split(". ")[: chance.choice([1, 1, 2])])
    for block, label in zip(page.layout.blocks, page.labels, strict=True):
        if label > 0.3 and block is not lead and page.layout.boxes[block.box].tag != "h1":
            for node in block.nodes:
                node.data = ""
    html = (head + document.select_one("body").html).encode()
    return read(sample._replace(text=text), tree.of(html), is_real=False)


def pages_of(samples):
    for number, sample in enumerate(samples):
        yield read(sample, tree.of(sample.html))
        if sample.text and sample.kind == "article" and number % 5 == 0:
            yield shortened(sample)


def token_counts(page):
    """For each token of a page: the mean label of what it is on."""
    known = page.weights > 0
    sizes, kept = page.shape.totals(page.weights), page.shape.totals(page.weights * page.labels)
    found = defaultdict(list)
    for number, box in enumerate(page.layout.boxes[1:], 1):
        for token in features.tokens_of_names(box.names) if sizes[number] > 1e-9 else ():
            found[token].append(kept[number] / sizes[number])
    for number in np.flatnonzero(known):
        block = page.layout.blocks[number]
        for token in (*features.tokens_of_text(block.text), *features.tokens_of_names(block.names)):
            found[token].append(page.labels[number])
    return {token: sum(each) / len(each) for token, each in found.items()}


def token_weights(counted):
    """The log odds of main text under each token, less the usual odds. Each domain has one vote."""
    votes = defaultdict(dict)
    for group, counts in counted:
        for token, share in counts.items():
            votes[token][group] = share
    usual, weights = 0.35, {}
    for token, shares in votes.items():
        if len(shares) >= _FEWEST_DOMAINS:
            share = (sum(shares.values()) + 4 * usual) / (len(shares) + 4)
            weights[token] = log(share / (1 - share)) - log(usual / (1 - usual))
    return features.Weights(weights)


def rows_of(page, weights):
    return np.hstack([page.rows, features.of_tokens(page.layout, page.shape, weights)])


def boost(pages, rows, trees):
    weights = np.concatenate([page.weights for page in pages])
    known, wanted = weights > 0, np.concatenate([page.labels for page in pages])
    table = np.concatenate([each[page.weights > 0] for page, each in zip(pages, rows, strict=True)])
    data = lightgbm.Dataset(table, wanted[known], weight=weights[known] / weights[known].mean())
    dumped = lightgbm.train(_BOOSTING, data, trees).dump_model()["tree_info"]
    width = 1 << DEPTH
    forest = Forest(*(np.zeros((len(dumped), width), kind) for kind in (np.intp, np.float32, np.float32)))

    def place(number, node, at):
        if at >= width:
            forest.leaves[number, at - width] = node["leaf_value"]
            return
        forest.columns[number, at] = node.get("split_feature", 0)
        forest.thresholds[number, at] = node.get("threshold", 0)
        place(number, node.get("left_child", node), 2 * at)  # A leaf that comes early fills all below it.
        place(number, node.get("right_child", node), 2 * at + 1)

    for number, each in enumerate(dumped):
        place(number, each["tree_structure"], 1)
    return forest


def fit(pages, counts):
    """Each stage learns from what the one before makes of domains that it has not seen, as it will in use."""
    counted = [(page.group, counts[id(page)]) for page in pages if page.is_real]
    parts = [token_weights(each for each in counted if each[0] // FOLDS % 4 != part) for part in range(4)]
    rows = [rows_of(page, parts[page.group // FOLDS % 4]) for page in pages]
    halves = []
    for half in range(2):
        others = [number for number, page in enumerate(pages) if page.group // FOLDS % 2 != half]
        halves.append(boost([pages[each] for each in others], [rows[each] for each in others], _TREES["first"]))
    first = boost(pages, rows, _TREES["first"])
    for number, page in enumerate(pages):
        guess = halves[page.group // FOLDS % 2].chances(rows[number])
        rows[number] = np.hstack([rows[number], features.of_first_guess(page.shape, guess)])
    return Model(token_weights(counted), first, boost(pages, rows, _TREES["second"]))


def chances_of(page, model):
    return model.chances_of_rows(rows_of(page, model.weights), page.shape)


def cross_validate(pages, counts, benchmarks, folds):
    texts = {}
    for fold in range(folds):
        model = fit([page for page in pages if page.group % FOLDS != fold], counts)
        for page in pages:
            if page.is_real and page.group % FOLDS == fold:
                kept = choice.choose(page.layout, page.shape, chances_of(page, model))
                texts[id(page.sample)] = "\n".join(
                    page.layout.blocks[each].text for each in np.flatnonzero(kept)
                )
    for name, samples in benchmarks.items():
        tried = [sample for sample in samples if crc32(sample.domain.encode()) % FOLDS < folds]
        scores = datasets.scores(tried, [texts.get(id(sample), "") for sample in tried])
        print("{}, {} pages: precision {:.3f}, recall {:.3f}, F1 {:.3f}".format(name, len(tried), *scores))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m bench.text.train")
    parser.add_argument("folders", nargs="+")
    parser.add_argument("--folds", type=int, default=FOLDS, help="how many of the five to run")
    options = parser.parse_args()
    benchmarks = {folder: datasets.load(folder) for folder in options.folders}
    pages = [page for samples in benchmarks.values() for page in pages_of(samples) if page]
    counts = {id(page): token_counts(page) for page in pages}
    if options.folds:
        cross_validate(pages, counts, benchmarks, options.folds)
    fit(pages, counts).save()
