"""Sums over a table of commands, grouped by some of its columns."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from urtrace.analysis.distribution import Distributions, Spread
from urtrace.analysis.labels import adopt
from urtrace.read.arrays import NONE, Array, mix
from urtrace.read.arrow import arrow, numbers
from urtrace.read.keys import first_of


def column(commands: pa.Table, name: str) -> Array:
    """Integers or the codes of names, with NONE for null."""
    values = commands[name]
    values = values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    if pa.types.is_dictionary(values.type):
        values = values.indices
    return numbers(values.fill_null(NONE) if values.null_count else values)


def of_kinds(commands: pa.Table, *kinds: str) -> Array:
    kind = commands["kind"].combine_chunks()
    wanted = np.array([name in kinds for name in kind.dictionary.to_pylist()], bool)
    return wanted.take(numbers(kind.indices))


class Keys:
    """Numbers each combination of some columns, in order of first appearance."""

    def __init__(self, *columns: str) -> None:
        self._columns = columns
        self.labels: dict[tuple[Any, ...], int] = {}

    def of(self, commands: pa.Table, rows: Array) -> Array:
        keys = mix(*(column(commands, name)[rows] for name in self._columns))
        first, labels = first_of(keys), np.empty(len(rows), np.int64)
        distinct = np.flatnonzero(first == np.arange(len(rows)))
        named = commands.select(self._columns).take(arrow(rows[distinct])).to_pydict().values()
        labels[distinct] = [
            self.labels.setdefault(key, len(self.labels)) for key in zip(*named, strict=True)
        ]
        return labels[first]

    def rename(self, column: str, names: dict[str, str]) -> None:
        at = self._columns.index(column)
        self.labels = {
            (*key[:at], names.get(key[at], key[at]), *key[at + 1 :]): label
            for key, label in self.labels.items()
        }


class CommandGroups:
    def __init__(self, *columns: str) -> None:
        self._keys, self._times = Keys(*columns), Distributions()
        self._sums = np.zeros((3, 0), np.int64)

    def add(self, commands: pa.Table, rows: Array, since: str, until: str) -> None:
        """Measures from one column of times to another."""
        if not len(rows):
            return
        labels = self._keys.of(commands, rows)
        start, end, size = (column(commands, name)[rows] for name in (since, until, "bytes"))
        timed, size = (start != NONE) & (end != NONE), np.maximum(size, 0)
        self._times.add(labels[timed], (end - start)[timed])
        self._sums = np.pad(self._sums, [(0, 0), (0, len(self._keys.labels) - self._sums.shape[1])])
        for sums, values in zip(self._sums, (np.ones_like(size), size, size * timed), strict=True):
            np.add.at(sums, labels, values)

    def merge(self, other: "CommandGroups") -> None:
        labels = adopt(self._keys.labels, other._keys.labels)
        self._sums = np.pad(self._sums, [(0, 0), (0, len(self._keys.labels) - self._sums.shape[1])])
        self._sums[:, labels] += other._sums
        self._times.merge(other._times, labels)

    def rename(self, column: str, names: dict[str, str]) -> None:
        self._keys.rename(column, names)

    def __iter__(self) -> Iterator[tuple[tuple[Any, ...], int, int, int, Spread]]:
        """Each key, its commands, their bytes, the bytes of the timed ones, and their times."""
        for key, label in self._keys.labels.items():
            count, size, timed_size = self._sums[:, label].tolist()
            yield key, count, size, timed_size, self._times.of(label)
