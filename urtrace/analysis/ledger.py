"""Who made each object, in what, on which device and how large: what its handle does not say."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.amounts import LARGEST_SIZE
from urtrace.analysis.lifetimes import ENUMERATED_KINDS
from urtrace.analysis.mentions import CREATES
from urtrace.analysis.objects import FrameObjects
from urtrace.analysis.parameters import Parameters
from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import NONE, Array, lookup, mix, split_by, stable_order

PLACES = ("", "device#", "context#", "hip:")  # a place is 4 times a number, plus one of these
_DEVICE, _CONTEXT, _ORDINAL = 1, 2, 3
_MAX_GENERATIONS = 8
_REGION = "buffer_create_info|pRegion"
_PITCH = "pitch|pResultPitch"
_PITCHED_POINTER = "pitchedDevPtr"


class Ledger(NamedTuple):
    """A column beside each batch's table of handles."""

    own: Array  # the application made it, and not a layer above on its behalf
    maker: Array  # the signature of the call that made it, or NONE
    site: Array
    duration: Array  # of that call
    parent: Array  # the id of the object that it keeps alive
    context: Array
    place: Array
    bytes: Array


EMPTY = Ledger(np.empty(0, bool), *np.empty((7, 0), np.int64))
BLANK = (False, NONE, NONE, 0, NONE, NONE, 0, 0)


def place_name(place: int) -> str | None:
    return f"{PLACES[place % 4]}{place // 4}" if place else None


class Bookkeeper:
    def __init__(self) -> None:
        self._ledger = EMPTY
        self._selected = [np.empty(0, np.uint64), np.empty(0, np.int64), np.empty(0, np.int64)]

    def advance(
        self,
        objects: FrameObjects,
        align: Callable[[Array, int], Array],
        direct: Array,
        site: Array,
    ) -> Ledger:
        ledger = self._ledger = Ledger._make(map(align, self._ledger, BLANK))
        frame, mentions, table = objects.frame, objects.mentions, objects.handles.table
        created = np.flatnonzero(mentions.effect == CREATES)
        made, rows = objects.found[created], mentions.row[created]
        self._place_by_thread(objects, ledger, made, rows)
        if len(made):
            ledger.own[made], ledger.maker[made] = direct[rows], frame.signature[rows]
            ledger.site[made], ledger.duration[made] = site[rows], frame.duration[rows]
            ledger.bytes[made] = possible_sizes(table["bytes"][made])
            _measure(objects, ledger, made, rows)
            _relate(objects, ledger, made, rows)
        return ledger

    def _place_by_thread(
        self, objects: FrameObjects, ledger: Ledger, made: Array, rows: Array
    ) -> None:
        """HIP makes objects on the device that the thread last selected."""
        frame = objects.frame
        columns = [self._selected]
        for signature, every in frame.groups(roles.selects_device):
            done = every[~frame.failed[every]]
            ordinals = Parameters(frame, signature, done).number("deviceId").astype(np.int64)
            columns.append([mix(frame.process[done], frame.tid[done]), frame.start[done], ordinals])
        threads, times, ordinals = map(np.concatenate, zip(*columns, strict=True))
        timeline = Timeline(threads, times)
        is_hip = np.array([api == "hip" for api in objects.types.apis], bool)
        if is_hip.any():
            which = is_hip[objects.handles.table["type"][made]]
            rows = rows[which]
            latest = timeline.latest(mix(frame.process[rows], frame.tid[rows]), frame.start[rows])
            ledger.place[made[which]] = lookup(ordinals, latest, 0) * 4 + _ORDINAL
        kept = ~timeline.superseded(frame.horizon)
        self._selected = [threads[kept], times[kept], ordinals[kept]]


def _measure(objects: FrameObjects, ledger: Ledger, made: Array, rows: Array) -> None:
    frame = objects.frame
    unsized = objects.types.of_kinds(*roles.MEMORY_HANDLES)[objects.handles.table["type"][made]]
    unsized &= ledger.bytes[made] == 0
    made, rows = made[unsized], rows[unsized]
    for number, some in split_by(frame.signature[rows]):
        which = some[stable_order(rows[some])]
        read = Parameters(frame, frame.signatures[number], rows[which])
        ledger.bytes[made[which]] = derived_bytes(read)


def derived_bytes(read: Parameters) -> Array:
    """The sizes that no one parameter gives: of a part of a buffer, and of padded rows."""
    sizes = read.number(_REGION, -1) + read.number(_PITCH) * read.number("height")
    if read.find(_PITCHED_POINTER):
        rows = read.number("extent", 1) * read.number("extent", 2)
        sizes = read.number(_PITCHED_POINTER, 1) * rows
    return possible_sizes(sizes)


def possible_sizes(sizes: Array) -> Array:
    return np.where(sizes <= LARGEST_SIZE, sizes, 0).astype(np.int64)


def _relate(objects: FrameObjects, ledger: Ledger, made: Array, rows: Array) -> None:
    mentions, types, table = objects.mentions, objects.types, objects.handles.table
    makers = np.flatnonzero(np.bincount(objects.frame.signature.take(rows))).tolist()
    spans = [run.span for run in objects.runs if run.signature in makers and not run.output]
    given = np.concatenate([np.empty(0, np.intp), *(np.arange(s.start, s.stop) for s in spans)])
    # Each call that makes something gets a slot. Other calls of its function share a spare one.
    slot_of = np.full(len(objects.frame), len(rows))
    slot_of[rows] = np.arange(len(rows))
    kept = (mentions.effect.take(given) != CREATES) & (objects.found.take(given) >= 0)
    given = given.compress(kept)[::-1]  # so that the first one stays
    given_types, made_types = mentions.type.take(given), table["type"].take(made)
    slots, own_slots = slot_of.take(mentions.row.take(given)), slot_of.take(rows)
    handles = objects.found.take(given)

    def first(wanted: Array) -> Array:
        which, by_slot = np.flatnonzero(wanted.take(given_types)), np.full(len(rows) + 1, NONE)
        by_slot[slots.take(which)] = handles.take(which)
        found: Array = by_slot.take(own_slots)
        return found

    buffers, devices = types.of_kinds("buffer"), types.of_kinds("device")
    parent, backing = first(~types.of_kinds(*ENUMERATED_KINDS, "event")), first(buffers)
    parent = np.where(buffers.take(made_types) & (backing >= 0), backing, parent)
    ledger.parent[made] = lookup(table["id"], parent)
    ledger.context[made] = lookup(table["id"], first(types.of_kinds("context")))

    device = first(devices)
    several = np.bincount(slots[devices.take(given_types)], minlength=len(rows)) > 1
    one = (device >= 0) & ~several.take(own_slots)
    ledger.place[made[one]] = table["number"][device[one]] * 4 + _DEVICE
    contexts = made[types.of_kinds("context").take(made_types) & (ledger.place[made] == 0)]
    ledger.place[contexts] = table["number"][contexts] * 4 + _CONTEXT

    heirs, sources = made[parent >= 0], parent[parent >= 0]
    for column, missing in (ledger.context, NONE), (ledger.place, 0):
        for _ in range(_MAX_GENERATIONS):
            learn = (column[heirs] == missing) & (column[sources] != missing)
            if not learn.any():
                break
            column[heirs[learn]] = column[sources[learn]]
