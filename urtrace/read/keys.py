"""Finds 64-bit keys among others. Arrow's `index_in` builds its table again for every question."""

import numpy as np

from urtrace.read.arrays import NONE, Array, is_constant

_SPARE_BITS = 2  # so that at most one key in eight finds its slot taken


class KeyIndex:
    """A table with one key in each slot. The keys that lose their slot get a table of their own."""

    def __init__(self, keys: Array, factor: int = 0x9E3779B97F4A7C15) -> None:
        self._keys = keys = _words(keys)
        bits = len(keys).bit_length() + _SPARE_BITS
        self._factor, self._shift = np.uint64(factor), np.uint64(64 - bits)
        slots = self._slots(keys)
        self._table = np.full(1 << bits, NONE, np.int32)
        self._table[slots[::-1]] = np.arange(len(keys), dtype=np.int32)[::-1]
        # For each key, the first position that holds it.
        self.first: Array = self._table.take(slots).astype(np.intp)
        self._lost = np.flatnonzero(keys.take(self.first) != keys)
        self._rest: KeyIndex | None = None
        if len(self._lost):
            self._rest = KeyIndex(keys.take(self._lost), factor * 0xD1342543DE82EF95 % 2**64)
            self.first[self._lost] = self._lost.take(self._rest.first)

    def find(self, values: Array) -> Array:
        """The first position of each value, or NONE."""
        if not len(self._keys):
            return np.full(len(values), NONE)
        values = _words(values)
        found: Array = self._table.take(self._slots(values)).astype(np.intp)
        others = np.flatnonzero((self._keys.take(found) != values) & (found >= 0))
        if len(others) and self._rest:
            found[others] = np.append(self._lost, NONE).take(self._rest.find(values.take(others)))
        else:
            found[others] = NONE
        return found

    def _slots(self, keys: Array) -> Array:
        slots: Array = keys * self._factor
        slots >>= self._shift
        return slots.view(np.intp)


def index_in(known: Array, values: Array) -> Array:
    """The first position of each value among those known, or NONE."""
    return KeyIndex(known).find(values)


def first_of(keys: Array) -> Array:
    """For each key, the first position that holds it."""
    return np.zeros(len(keys), np.intp) if is_constant(keys) else KeyIndex(keys).first


def first_positions(keys: Array) -> Array:
    """Where each distinct key first occurs, in that order."""
    if is_constant(keys):
        return np.zeros(1, np.intp)
    return np.flatnonzero(KeyIndex(keys).first == np.arange(len(keys)))


def _words(keys: Array) -> Array:
    return keys.view(np.uint64) if keys.itemsize == 8 else keys.astype(np.uint64)
