"""Which of a page's blocks a benchmark wants, and how much each should count in training."""

from collections import Counter

import numpy as np

from bench.text.datasets import spaced, words

_SHINGLE = 4


def of(sample, layout, shape):
    """Labels from 0 to 1, and weights."""
    if sample.text is None:
        return _from_phrases(sample, layout, shape)
    weights = shape.length**0.6
    labels = _from_text(sample.text, [block.text for block in layout.blocks])
    # A page's score goes by its main text, however much else it has.
    return labels, weights / (0.7 * weights @ labels + 0.3 * weights.sum())


def _from_text(gold, texts):
    """The share of each block's words that are in the gold. A short block must also be near others that are."""
    gold = words(gold)
    joined = f" {' '.join(gold)} "
    shingles = {tuple(gold[start : start + _SHINGLE]) for start in range(len(gold))}
    labels, short, used = np.zeros(len(texts)), {}, Counter()
    for number, its_words in enumerate(map(words, texts)):
        phrase = f" {' '.join(its_words)} "
        if len(its_words) < 2 * _SHINGLE:
            if its_words and phrase in joined:
                short[number] = phrase
            continue
        covered = np.zeros(len(its_words))
        for start in range(len(its_words) - _SHINGLE + 1):
            if tuple(its_words[start : start + _SHINGLE]) in shingles:
                covered[start : start + _SHINGLE] = 1
        used[phrase] += 1
        if used[phrase] <= max(joined.count(phrase), 1) and covered.mean() > 0.3:
            labels[number] = covered.mean()
    sure = np.flatnonzero(labels > 0.5)
    distance = {number: np.abs(sure - number).min() if len(sure) else 0 for number in short}
    for number in sorted(short, key=distance.get):
        phrase = short[number]
        before, after = (
            " ".join(words(texts[each])) if 0 <= each < len(texts) else "" for each in (number - 1, number + 1)
        )
        in_order = (before and f" {before[-15:]}{phrase}".strip() in joined) or (
            after and f"{phrase}{after[:15]}" in joined
        )
        used[phrase] += 1
        is_near = distance[number] <= 2 and len(phrase.split()) > 1
        labels[number] = bool((in_order or is_near) and used[phrase] <= joined.count(phrase.rstrip()))
    return labels


def _from_phrases(sample, layout, shape):
    """Only a few blocks are named. Those between two wanted ones, and those far outside, are a fair guess."""
    texts = [spaced(block.text) for block in layout.blocks]
    labels, weights = np.zeros(len(texts)), np.zeros(len(texts))

    def holders(phrase):
        return [number for number, text in enumerate(texts) if spaced(phrase) in text]

    wanted = [
        max(found, key=lambda number: len(texts[number])) for found in map(holders, sample.wanted) if found
    ]
    if wanted:
        first, last = min(wanted), max(wanted)
        is_like = np.isin(shape.ancestors[1], shape.ancestors[1][wanted]) & (shape.linked < shape.length / 2)
        is_within = (np.arange(len(texts)) >= first) & (np.arange(len(texts)) <= last) & is_like
        labels[is_within], weights[is_within] = 1, 0.25 / max(is_within.sum(), 1)
        box = shape.parent[shape.ancestors[1][first]]
        while box and shape.end[box] <= last:
            box = shape.parent[box]
        is_far = (np.arange(len(texts)) < shape.start[box] - 5) | (np.arange(len(texts)) >= shape.end[box])
        spread = is_far * shape.length**0.6
        weights += 0.25 * spread / max(spread.sum(), 1)
    for found in filter(None, map(holders, sample.unwanted)):
        labels[found], weights[found] = 0, 0.3 / len(found)
    labels[wanted], weights[wanted] = 1, 0.22
    return labels, weights
