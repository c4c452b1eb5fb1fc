"""Numbers for groups of calls that stay the same from batch to batch."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pyarrow as pa

from urtrace.read.arrays import Array


class Labels:
    """Numbers each combination of some columns of names, in order of first appearance."""

    def __init__(self, *columns: str) -> None:
        self._columns = columns
        self.names: dict[tuple[str, ...], int] = {}

    def of(self, calls: pa.Table) -> Array:
        columns = [calls[name].combine_chunks() for name in self._columns]
        shape = [len(column.dictionary) for column in columns]
        keys = np.ravel_multi_index([column.indices.to_numpy() for column in columns], shape)
        distinct = pa.array(keys).dictionary_encode()
        positions = np.unravel_index(distinct.dictionary.to_numpy(), shape)
        names = [
            c.dictionary.take(at).to_pylist() for c, at in zip(columns, positions, strict=True)
        ]
        labels = [self.names.setdefault(key, len(self.names)) for key in zip(*names, strict=True)]
        return np.take(np.array(labels, np.int64), np.asarray(distinct.indices))


def adopt(labels: dict[Any, int], keys: Iterable[Any]) -> Array:
    """The label of each key, which is a new one if it has none yet."""
    return np.array([labels.setdefault(key, len(labels)) for key in keys], np.int64)
