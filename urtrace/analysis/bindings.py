"""The arguments in force for each kernel launch."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis import pointers, roles
from urtrace.analysis.allocations import ALLOCATION
from urtrace.analysis.mentions import MAY_USE
from urtrace.analysis.parameters import Parameters, members
from urtrace.analysis.scan import Scan
from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import ALWAYS, NEVER, NONE, Array, lasts, lookup, runs, stable_order
from urtrace.read.arrow import arrow, positions
from urtrace.read.cursor import Cursor, Slot
from urtrace.read.keys import first_of
from urtrace.spec import layout, model

_INDEX, _SIZE, _VALUE = "arg_index|argIndex", "arg_size|argSize", "arg_value|[ph]ArgValue"
_INDEX_BITS = 16


class Settings(NamedTuple):
    """Arguments as they were set."""

    slot: Array  # the kernel's id, then the argument's index
    time: Array
    call: Array
    size: Array
    process: Array
    type: Array  # of the handle that `address` is or points into, or NONE
    handle: Array  # the id of what that was when it was set
    address: Array
    value: Array  # its bytes, or None


_NO_SETTINGS = Settings._make(np.empty(0, dtype) for dtype in [*[np.int64] * 7, np.uint64, object])


class _Values(NamedTuple):
    shape: model.Shape | None
    cursor: Cursor
    place: Array
    size: Array


class Bindings:
    """Without `scalars`, it follows only the arguments that can be objects, which is faster."""

    def __init__(self, scalars: bool) -> None:
        self._scalars = scalars
        self._carried = self.settings = _NO_SETTINGS
        self.until: Array = np.empty(0, np.int64)  # when each setting was replaced

    def advance(self, scan: Scan) -> None:
        parts = [self._carried]
        for read in scan.groups(lambda s: roles.sets_argument(s) or roles.launches(s)):
            parts += (self._decode(scan, read, values) for values in self._values(read))
        settings = self.settings = _with_clones(scan, _join(parts))
        order = np.argsort(settings.time, kind="stable")
        order = order[stable_order(first_of(settings.slot)[order])]
        last = lasts(settings.slot[order])
        self.until = np.empty(len(order), np.int64)
        self.until[order] = np.where(last, NEVER, np.roll(settings.time[order], -1))
        kept = order[last]
        kernel = scan.positions(settings.slot[kept] >> _INDEX_BITS)
        kept = kept[lookup(scan.table["death"], kernel, ALWAYS) >= scan.frame.horizon]
        self._carried = Settings._make(column[kept] for column in settings)

    def in_force(self, scan: Scan, launches: Array) -> tuple[Array, Array]:
        """Pairs of a launch's row and a position in `settings`."""
        launches = launches[~scan.having(roles.hides_arguments)[launches]]
        slots = np.unique(self.settings.slot)
        kernels = lookup(scan.ids, scan.objects.kernels[launches])
        first, after = (
            np.searchsorted(slots >> _INDEX_BITS, kernels, s) for s in ("left", "right")
        )
        rows = np.repeat(launches, after - first)
        timeline = Timeline(self.settings.slot, self.settings.time)
        found = timeline.latest(slots[runs(first, after - first)], scan.frame.start[rows])
        return rows[found >= 0], found[found >= 0]

    def objects(self, scan: Scan, which: Array, times: Array) -> Array:
        """What these settings refer to at these times, released or not."""
        settings, found = self.settings, np.full(len(which), NONE)
        typed = settings.type[which] >= 0
        asked = (c[which[typed]] for c in (settings.process, settings.type, settings.address))
        process, types, addresses = asked
        found[typed] = scan.allocations.resolve(process, types, addresses, times[typed])
        return found

    def _values(self, read: Parameters) -> Iterator[_Values]:
        if roles.sets_argument(read.signature):
            size = read.number(_SIZE) if read.find(_SIZE) else np.full(len(read.rows), layout.WORD)
            if not self._scalars and not (words := size == layout.WORD).all():
                read, size = Parameters(read.frame, read.signature, read.rows[words]), size[words]
            if slot := read.slot(_VALUE) or read.slot(_INDEX):
                shape = slot.parameter.shape if read.find(_VALUE) else None
                yield _Values(shape, slot.cursor, read.number(_INDEX), size)
        elif (slot := read.slot("pArgs")) and isinstance(slot.parameter.shape, model.Pointer):
            record = slot.parameter.shape.target
            assert isinstance(record, model.Record)
            listed = slot.cursor.follow().readable().elements(slot.cursor.size_of(record))[1]
            fields = members(listed, record)
            index, size = (at.integers(shape) for shape, at in (fields["index"], fields["size"]))
            choice, cursor = fields["value"]
            assert isinstance(choice, model.Choice)
            for shape, which in cursor.cases(choice):
                yield _Values(shape, cursor.take(which), index[which], size[which])
        elif slot := read.slot("args|kernelParams|params"):
            yield from _gathered(slot)

    def _decode(self, scan: Scan, read: Parameters, values: _Values) -> Settings:
        shape, cursor, index, size = values
        rows, signature = cursor.row, read.signature
        if isinstance(shape, model.Record):  # a buffer and how it is accessed
            shape, cursor = next(iter(members(cursor, shape).values()))
        types, held = np.full((2, len(rows)), NONE)
        address = np.zeros(len(rows), np.uint64)
        value = np.full(len(rows), None)
        if isinstance(shape, model.Handle | model.Address):
            name = shape.type if isinstance(shape, model.Handle) else ALLOCATION
            types[:], address = scan.types.number(signature, name), cursor.integers(shape)
            held = pointers.in_calls(scan, signature, name, address, rows)
        elif isinstance(shape, model.Pointer) and isinstance(shape.target, model.Byte):
            blobs = cursor.follow().readable()
            if self._scalars:
                data = cursor.heap.binary(blobs.cursor.at, blobs.lengths)
                value[blobs.which] = data.to_numpy(zero_copy_only=False)
            words = blobs.where(blobs.lengths == layout.WORD)
            address[words.which] = words.cursor.integers(model.Address())
            held[words.which] = _held(
                scan, read, shape.target, address[words.which], words.cursor.row
            )
            types = lookup(scan.table["type"], held).astype(np.int64)
        slot = lookup(scan.ids, scan.objects.kernels[rows]) << _INDEX_BITS
        slot |= index.astype(np.int64) & (1 << _INDEX_BITS) - 1
        when, call, process = (
            c[rows] for c in (scan.frame.start, scan.frame.id, scan.frame.process)
        )
        return Settings(
            slot,
            when,
            call,
            size.astype(np.int64),
            process,
            types,
            lookup(scan.ids, held),
            address,
            value,
        )


def _held(scan: Scan, read: Parameters, byte: model.Byte, words: Array, rows: Array) -> Array:
    """The object that each word is, or was last, or NONE."""
    found = np.full(len(rows), NONE)
    if roles.sets_argument(read.signature):  # the reader has already found the live ones
        live = np.flatnonzero((scan.mentions.effect == MAY_USE) & (scan.found >= 0))
        by_row = np.full(len(scan.frame), NONE)
        by_row[scan.mentions.row[live]] = scan.found[live]
        found = by_row[rows]
    rest = np.flatnonzero(found < 0)
    for name in byte.may_hold if len(rest) else ():
        latest = pointers.in_calls(scan, read.signature, name, words[rest], rows[rest])
        found[rest] = np.maximum(found[rest], latest)
    return found


def _gathered(slot: Slot) -> Iterator[_Values]:
    """HIP's arguments, where the collector could tell their sizes."""
    pointer = slot.parameter.shape
    if not isinstance(pointer, model.Pointer) or not isinstance(pointer.target, model.Record):
        return
    choice, cursor = members(slot.cursor.follow().readable().cursor, pointer.target)["value"]
    assert isinstance(choice, model.Choice)
    for shape, which in cursor.cases(choice):
        if isinstance(shape, model.Pointer) and isinstance(shape.target, model.Pointer):
            counts, each = (
                cursor.take(which).follow().readable().elements(cursor.size_of(shape.target))
            )
            blobs, size = each.follow().readable(), np.zeros(len(each), np.int64)
            size[blobs.which] = blobs.lengths
            yield _Values(shape.target, each, runs(np.zeros_like(counts), counts), size)


def _join(parts: list[Settings]) -> Settings:
    return Settings._make(map(np.concatenate, zip(*parts, strict=True)))


def _with_clones(scan: Scan, settings: Settings) -> Settings:
    """A kernel that is made from another starts with its arguments."""
    made = scan.of_kinds("kernel") & (scan.table["birth"] >= scan.frame.start.min(initial=NEVER))
    sources = scan.positions(scan.ledger.parent[made])
    is_clone = lookup(scan.of_kinds("kernel"), sources, False)
    for clone, source in zip(np.flatnonzero(made)[is_clone], sources[is_clone], strict=True):
        given = settings.slot >> _INDEX_BITS == scan.ids[source]
        given &= settings.time <= scan.table["birth"][clone]
        copied = Settings._make(column[given] for column in settings)
        slot = copied.slot + (scan.ids[clone] - scan.ids[source] << _INDEX_BITS)
        settings = _join([settings, copied._replace(slot=slot)])
    return settings


def launch_argument_table(scans: Iterable[Scan]) -> pa.Table:
    bindings, tables = Bindings(scalars=True), []
    for scan in scans:
        bindings.advance(scan)
        rows, which = bindings.in_force(scan, scan.rows(roles.launches))
        settings = Settings._make(column[which] for column in bindings.settings)
        handles = bindings.objects(scan, which, scan.frame.start[rows])
        is_pointer = lookup(scan.types.of_kinds(ALLOCATION), settings.type, False)
        offset = (settings.address - lookup(scan.table["address"], handles, 0)).astype(np.int64)
        columns = {
            "call": arrow(scan.frame.id[rows]),
            "kernel_name": scan.objects.kernel_name(rows),
            "index": arrow(settings.slot & (1 << _INDEX_BITS) - 1),
            "set_by": arrow(settings.call),
            "size": arrow(settings.size),
            "handle": positions(lookup(scan.ids, handles)),
            "name": scan.names(handles),
            "pointer": arrow(settings.address, ~is_pointer),
            "offset": arrow(offset, ~is_pointer | (handles < 0)),
            "value": pa.array(settings.value, pa.binary(), mask=handles >= 0),
        }
        tables.append(pa.table(columns))
    return pa.concat_tables(tables)
