"""The learnt part: how likely each block is to be main text. `python -m bench.text.train` makes its file."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from crawler.content import features
from crawler.content.blocks import Layout
from crawler.content.features import Hints, Numbers, Shape, Weights
from crawler.content.forest import Forest

FILE = Path(__file__).with_name("model.npz")


class Model(NamedTuple):
    weights: Weights
    first: Forest
    second: Forest  # It sees what the first made of the whole page.

    def chances(self, layout: Layout, shape: Shape, hints: Hints) -> Numbers:
        rows = np.hstack(
            [features.of_layout(layout, shape, hints), features.of_tokens(layout, shape, self.weights)]
        )
        return self.chances_of_rows(rows, shape)

    def chances_of_rows(self, rows: Numbers, shape: Shape) -> Numbers:
        return self.second.chances(np.hstack([rows, features.of_first_guess(shape, self.first.chances(rows))]))

    def save(self) -> None:
        forests = {
            f"{name}_{part}": array
            for name in ("first", "second")
            for part, array in getattr(self, name)._asdict().items()
        }
        tokens = np.frombuffer("\n".join(self.weights.of_tokens).encode(), np.uint8)
        np.savez_compressed(
            FILE, tokens=tokens, weights=np.array([*self.weights.of_tokens.values()], np.float16), **forests
        )


@cache
def load() -> Model:
    with np.load(FILE) as file:
        weights = dict(
            zip(file["tokens"].tobytes().decode().split("\n"), file["weights"].tolist(), strict=True)
        )
        return Model(
            Weights(weights),
            *(Forest(*(file[f"{name}_{part}"] for part in Forest._fields)) for name in ("first", "second")),
        )
