"""A chunk's body as the bytes that a pack compresses, and back. Nothing is lost."""

import numpy as np

from urtrace.read.arrays import Array
from urtrace.read.chunks import DURATION, INPUTS, OFFSET_BITS, OFFSET_MASK, OUTPUTS, START, Body

RECORD = 17  # bytes: the four words, and whether it is damaged


def squeeze(body: Body) -> list[bytes]:
    """Runs of bytes that are alike, each best compressed alone."""
    records, heap, intact = body
    inputs, outputs = records[:, INPUTS], records[:, OUTPUTS]
    # Sizes repeat where offsets do not.
    sizes = np.diff(inputs, append=np.uint32(0))
    words = np.stack([_low(inputs, sizes), _low(outputs, outputs - inputs)], axis=1)
    gaps = np.diff(records[:, START], prepend=np.uint32(0))
    gaps[1:] -= _spent(records)
    order = _by_function(records)
    times = np.stack([gaps[order], records[order, DURATION]], axis=1).view(np.uint8)
    damaged = np.zeros(len(records), bool) if intact is None else ~intact
    return [words.tobytes(), *(plane.tobytes() for plane in (*times.T, damaged)), heap.tobytes()]


def restore(data: Array, count: int) -> Body:
    words, planes, damaged, heap = np.split(data, [8 * count, 16 * count, RECORD * count])
    inputs, outputs = words.view("<u4").reshape(count, 2).T
    records = np.empty((count, 4), np.uint32)
    offsets = -np.cumsum(inputs[::-1], dtype=np.uint32)[::-1]
    records[:, INPUTS] = _low(inputs, offsets)
    records[:, OUTPUTS] = _low(outputs, outputs + offsets)
    times = np.stack(list(planes.reshape(8, count)), axis=1).view("<u8")[:, 0]
    records.view("<u8")[_by_function(records), 0] = times
    records[1:, START] += _spent(records)
    records[:, START] = np.cumsum(records[:, START], dtype=np.uint32)
    return Body(records, heap, damaged == 0 if damaged.any() else None)


def _low(words: Array, offsets: Array) -> Array:
    """The words with other offsets."""
    mixed: Array = words ^ ((words ^ offsets) & OFFSET_MASK)
    return mixed


def _spent(records: Array) -> Array:
    """The duration of each record, or 0 if the next one is inside it."""
    depth = (records[:, OUTPUTS] >> OFFSET_BITS).astype(np.uint8)
    spent: Array = records[:-1, DURATION] * (depth[1:] <= depth[:-1])
    return spent


def _by_function(records: Array) -> Array:
    return np.argsort((records[:, INPUTS] >> OFFSET_BITS).astype(np.uint16), kind="stable")
