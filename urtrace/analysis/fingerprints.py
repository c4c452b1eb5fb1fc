"""A number for each call that is the same in two runs if the call is, whatever the addresses."""

import functools
import zlib

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.polls import polls
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import NONE, Array, distinct, mix, offsets_of, runs
from urtrace.read.cursor import CONTENT_SIZE, Cursor, slots
from urtrace.spec import layout, model
from urtrace.spec.model import Shape

_ADDRESSES = 1 << 16, 1 << 57  # an untyped word in this range may be one
_MASKS = np.array([(1 << 8 * n) - 1 if n in (1, 2, 4, 8) else 0 for n in range(10)], np.uint64)


@functools.cache
def _of_text(text: str | None) -> int:
    return zlib.crc32((text or "").encode())


def fingerprints(scan: Scan) -> tuple[Array, Array]:
    """The application's calls that are compared, and a hash of each one's function, inputs,
    kernel name and result."""
    frame = scan.frame
    # When a program polls, or releases its events, depends on when the device finishes.
    compared = scan.own & ~polls(scan) & ~scan.having(roles.counts_events)
    compared &= scan.batch.nest.parent < 0  # a runtime runs a callback when and where it likes
    hashes = np.zeros(len(frame), np.uint64)
    for read in scan.groups(bool, compared):
        signature, rows = read.signature, read.rows
        parts = [np.full(len(rows), _of_text(signature.name))]
        inputs = (
            () if signature.raw else slots(frame, signature, rows, lambda p: p.direction != "out")
        )
        found = (_hash(s.parameter.shape, s.cursor) for s in inputs if not s.output)
        hashes[rows] = mix(*parts, *(part for part in found if part is not None))
    failed = np.flatnonzero(frame.failed)
    hashes[failed] = mix(hashes[failed], frame.statuses(failed))
    hashes[~frame.returned] += np.uint64(1)
    rows = np.flatnonzero(compared)
    codes = scan.table["kernel_name"]
    used, at = distinct(codes, codes.max(initial=0) + 1)
    names = [_of_text(name) for name in scan.objects.kernel_names.names(used).to_pylist()]
    by_handle = np.array([*names, 0], np.uint64).take(np.append(at, NONE))
    hashes += by_handle.take(scan.objects.kernels)
    return rows, hashes.take(rows)


def _hash(shape: Shape | None, cursor: Cursor) -> Array | None:
    """None for what differs from run to run."""
    match shape:
        case model.Int() | model.Enum() | model.Bool() | model.Float():
            return cursor.integers(shape)
        case model.Record():
            fields = (_hash(f.shape, at) for f, at in cursor.fields(shape) if f.name != "stype")
            parts = [part for part in fields if part is not None]
            return mix(*parts) if parts else None
        case model.Choice():
            hashes = np.zeros(len(cursor), np.uint64)
            for case, which in cursor.cases(shape):
                if (part := _hash(case, cursor.take(which))) is not None:
                    hashes[which] = part
            return hashes
        case model.Pointer(properties=None):
            return _behind(shape, cursor)
        case _:
            return None


def _behind(pointer: model.Pointer, cursor: Cursor) -> Array:
    blobs, hashes = cursor.follow().readable(), np.zeros(len(cursor), np.uint64)
    target = pointer.target
    if not len(blobs.which):
        return hashes
    if pointer.content:
        blobs = blobs.where(blobs.lengths == CONTENT_SIZE)
        hashes[blobs.which] = blobs.cursor.read("u8")
    elif isinstance(target, model.Byte):
        # A longer value is a struct, whose padding and pointers are not the same twice.
        masks = _MASKS.take(blobs.lengths, mode="clip")
        value = blobs.cursor.read("u8") & masks
        value *= (value < _ADDRESSES[0]) | (value >= _ADDRESSES[1]) | (blobs.lengths != layout.WORD)
        hashes[blobs.which] = mix(value, blobs.lengths)
    else:
        counts, elements = blobs.elements(cursor.size_of(target))
        each = _hash(model.Int(1) if isinstance(target, model.Char) else target, elements)
        if each is not None:
            placed = mix(runs(np.ones(len(counts), np.int64), counts), each, each)
            sums = np.append(np.uint64(0), np.cumsum(placed))
            hashes[blobs.which] = np.diff(sums[offsets_of(counts)])
    return hashes
