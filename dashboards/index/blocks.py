"""What is drawn as one rectangle: a single span, or all the short ones of one pixel."""

from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import NEVER, Array
from urtrace.read.arrow import arrow, numbers


class Blocks(NamedTuple):
    start: Array
    end: Array
    spans: Array
    busy: Array  # the sum of their durations
    failed: Array
    # Of the longest span:
    longest: Array
    kind: Array
    position: Array

    def take(self, which: Array) -> "Blocks":
        return Blocks._make(column[which] for column in self)


NO_BLOCKS = Blocks._make(np.empty((len(Blocks._fields), 0), np.int64))


def join(parts: list[Blocks]) -> Blocks:
    return Blocks._make(map(np.concatenate, zip(NO_BLOCKS, *parts, strict=True)))


def grouped(keys: Array) -> tuple[Array, int]:
    """A number from 0 up for each distinct key, and how many there are."""
    encoded = arrow(keys).dictionary_encode()
    return numbers(encoded.indices).astype(np.intp), len(encoded.dictionary)


def distinct(keys: Array) -> tuple[Array, Array]:
    """As `grouped`, but with a position of each distinct key."""
    group, count = grouped(keys)
    examples = np.empty(count, np.intp)
    examples[group] = np.arange(len(keys))
    return group, examples


def coarsen(blocks: Blocks, row_of_kind: Array, origin: int, step: int) -> Blocks:
    """Merges the blocks of a row that are no longer than a step and start in the same one."""
    if not len(blocks.start):
        return blocks
    keys = (blocks.start - origin) // step + (row_of_kind[blocks.kind] << 32)
    long = np.flatnonzero(blocks.end - blocks.start > step)
    keys[long] = NEVER - long
    group, count = grouped(keys)

    def reduced(how: np.ufunc, values: Array, first: int = 0) -> Array:
        result = np.full(count, first)
        how.at(result, group, values)
        return result

    longest = reduced(np.maximum, blocks.longest)
    leaders, leading = np.empty(count, np.intp), np.flatnonzero(blocks.longest == longest[group])
    leaders[group[leading]] = leading
    return Blocks(
        reduced(np.minimum, blocks.start, NEVER),
        reduced(np.maximum, blocks.end, -NEVER),
        reduced(np.add, blocks.spans),
        reduced(np.add, blocks.busy),
        reduced(np.add, blocks.failed),
        longest,
        blocks.kind[leaders],
        blocks.position[leaders],
    )
