"""Running boosted trees with numpy alone. Training needs LightGBM, but an export should not."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

DEPTH = 6
_ROWS = 128  # At a time, so that the work stays in the processor's cache.


class Forest(NamedTuple):
    """Trees that are all complete to DEPTH.

    In each row the root is at 1, and n has the children 2n and 2n + 1.
    """

    columns: NDArray[np.intp]
    thresholds: NDArray[np.float32]  # A value above its node's goes to the second child.
    leaves: NDArray[np.float32]

    def chances(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        parts = [self._log_odds(rows[start : start + _ROWS]) for start in range(0, len(rows), _ROWS)]
        return np.asarray(1 / (1 + np.exp(-np.concatenate(parts))), np.float32)

    def _log_odds(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        values, width = rows.ravel(), 1 << DEPTH
        row_starts = np.arange(len(rows))[:, None] * rows.shape[1]
        tree_starts = np.arange(len(self.leaves)) * width
        nodes = 2 + (rows[:, self.columns[:, 1]] > self.thresholds[:, 1])
        for _ in range(DEPTH - 1):
            at = tree_starts + nodes
            nodes = 2 * nodes + (values.take(row_starts + self.columns.take(at)) > self.thresholds.take(at))
        return np.asarray(self.leaves.take(tree_starts - width + nodes).sum(axis=1))
