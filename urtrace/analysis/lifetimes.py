"""Tells apart the objects that an address stands for over time."""

import numpy as np

from urtrace.analysis.mentions import (
    CREATES,
    DESTROYS,
    MAY_USE,
    RELEASES,
    RETAINS,
    USES,
    HandleTypes,
    Mentions,
)
from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import (
    ALWAYS,
    NEVER,
    NONE,
    Array,
    firsts,
    lasts,
    lookup,
    mix,
    split_by,
    stable_order,
)
from urtrace.read.counters import HANDLES
from urtrace.read.frame import Frame

# A runtime has one of each of these, however it is asked for them.
ENUMERATED_KINDS = ("adapter", "platform", "device")
REMEMBERED_DEAD = 1 << 15  # events and memory whose use after release can still be told

HANDLE = np.dtype(
    [
        ("id", "i8"),
        ("key", "u8"),
        ("address", "u8"),
        ("bytes", "u8"),
        ("birth", "i8"),  # ALWAYS if it was first seen in use
        ("death", "i8"),  # NEVER while it is referenced
        ("created_by", "i8"),
        ("released_by", "i8"),
        ("references", "i8"),
        ("number", "i8"),  # in its name
        ("inner", "i8"),  # the id of the handle that it stands for, and what names that
        ("inner_number", "i8"),
        ("inner_address", "u8"),
        ("inner_type", "i4"),
        ("type", "i4"),
        ("process", "i4"),
        ("kernel_name", "i4"),
    ]
)


def handle_keys(process: Array, handle_type: Array | int, address: Array) -> Array:
    return mix(process.astype(np.int64) << 32 | handle_type, address)


def take(handles: Array, which: Array) -> Array:
    """numpy copies records field by field, but rows of words at once."""
    rows = handles.view(np.int64).reshape(-1, HANDLE.itemsize // 8)
    return rows.take(which, axis=0).reshape(-1).view(HANDLE)


def join(parts: list[Array]) -> Array:
    return np.concatenate([part.view(np.uint8) for part in parts]).view(HANDLE)


class Handles:
    """The handles that the calls of one frame can mean, in order of id."""

    def __init__(self, table: Array, timeline: Timeline) -> None:
        self.table = table
        self.timeline = timeline

    def live(self, keys: Array, times: Array) -> Array:
        found = self.timeline.latest(keys, times)
        found[lookup(self.table["death"], found, ALWAYS) < times] = NONE
        return found


class Lifetimes:
    def __init__(self, types: HandleTypes) -> None:
        self._types = types
        self._carried: Array = np.empty(0, HANDLE)

    def advance(
        self, frame: Frame, mentions: Mentions, registered_by: Array | None
    ) -> tuple[Handles, Array]:
        """The frame's handles, and the position there of each mention's, or NONE."""
        keys = handle_keys(frame.process[mentions.row], mentions.type, mentions.address)
        self._keep_enumerated(mentions, keys)
        created = np.flatnonzero(mentions.effect == CREATES)
        if registered_by is not None:
            self._advance_births(frame, mentions, keys, created, registered_by[mentions.row])
        carried = len(self._carried)
        timeline = Timeline(
            np.concatenate([self._carried["key"], keys[created]]),
            np.concatenate([self._carried["birth"], mentions.time[created]]),
        )
        found = timeline.latest(keys, mentions.time)
        found[created] = carried + np.arange(len(created))

        guessed = mentions.effect == MAY_USE
        strangers = np.flatnonzero((found < 0) & ~guessed)
        strangers = strangers[np.lexsort((mentions.row[strangers], keys[strangers]))]
        first = firsts(keys[strangers])
        found[strangers] = carried + len(created) + np.cumsum(first) - 1

        origins = np.concatenate([created, strangers[first]])
        order = stable_order(origins)
        order = order[stable_order(mentions.row[origins[order]])]
        places = np.append(np.arange(carried + len(order)), NONE)
        places[carried + order] = carried + np.arange(len(order))
        found = places[found]
        new = self._new_handles(frame, mentions.take(origins[order]), keys[origins[order]])
        table = join([self._carried, new])
        if len(strangers):
            handles = Handles(table, Timeline(table["key"], table["birth"]))
        else:
            handles = Handles(table, timeline.renumbered(places))
        _count_references(handles.table, frame, mentions, found)
        guesses = np.flatnonzero(guessed)
        found[guesses] = handles.live(keys[guesses], mentions.time[guesses])
        return handles, found

    def retire(self, handles: Handles, horizon: int, pinned: Array) -> Array:
        """Gives up the handles whose addresses now mean others or are long dead, unless pinned."""
        table = handles.table
        free = ~np.isin(table["id"], pinned)
        gone = handles.timeline.superseded(horizon) & free
        table["references"][gone] = 0  # its address was reused, so it was freed by some means
        # An address that is never given out again would be carried to the end of the trace.
        numerous = self._types.of_kinds("event", "allocation", "buffer")[table["type"]]
        dead = np.flatnonzero((table["death"] < horizon) & numerous & free & ~gone)
        if (excess := len(dead) - REMEMBERED_DEAD) > 0:
            gone[dead[np.argpartition(table["death"][dead], excess - 1)[:excess]]] = True
        gone |= horizon == NEVER
        self._carried = take(table, np.flatnonzero(~gone))
        return take(table, np.flatnonzero(gone))

    def _keep_enumerated(self, mentions: Mentions, keys: Array) -> None:
        """Creating a root device from its native handle gives the one that was enumerated."""
        enumerable = self._types.of_kinds(*ENUMERATED_KINDS)
        creates = mentions.effect == CREATES
        if not enumerable[mentions.type[creates]].any():
            return
        which = np.flatnonzero(enumerable[mentions.type])
        which = which[np.lexsort((mentions.time[which], keys[which]))]
        earliest = which[firsts(keys[which])]
        seen = keys[earliest[~creates[earliest] & (mentions.effect[earliest] != MAY_USE)]]
        carried = self._carried["key"]
        roots = np.append(np.setdiff1d(seen, carried), carried[self._carried["birth"] == ALWAYS])
        mentions.effect[which[creates[which] & np.isin(keys[which], roots)]] = USES

    def _advance_births(
        self, frame: Frame, mentions: Mentions, keys: Array, created: Array, registered_by: Array
    ) -> None:
        """A call can pass what it creates to its callback before it returns, as a link does."""
        shown = np.flatnonzero(registered_by >= 0)
        sightings = Timeline(mix(keys[shown], registered_by[shown]), -mentions.time[shown])

        def earlier(births: Array, keys: Array, calls: Array) -> Array:
            first = sightings.latest(mix(keys, calls), np.full(len(keys), NEVER))
            return np.minimum(births, lookup(mentions.time[shown], first, NEVER))

        calls, old = frame.id[mentions.row[created]], self._carried
        mentions.time[created] = earlier(mentions.time[created], keys[created], calls)
        old["birth"] = earlier(old["birth"], old["key"], old["created_by"])

    def _new_handles(self, frame: Frame, origins: Mentions, keys: Array) -> Array:
        new = np.zeros(len(keys), HANDLE)
        created = origins.effect == CREATES
        new["id"] = frame.counters.next(HANDLES, frame, origins.row)
        new["key"], new["type"], new["address"] = keys, origins.type, origins.address
        new["process"] = frame.process[origins.row]
        new["birth"] = np.where(created, origins.time, ALWAYS)
        new["created_by"] = np.where(created, frame.id[origins.row], NONE)
        new["bytes"], new["references"] = origins.bytes * created, created
        new["death"] = NEVER
        new["released_by"] = new["inner"] = new["kernel_name"] = NONE
        for kind, which in split_by(self._types.kind_of[origins.type]):
            series = self._types.kinds[kind]
            new["number"][which] = frame.counters.next(series, frame, origins.row[which]) + 1
        return new


def _count_references(table: Array, frame: Frame, mentions: Mentions, found: Array) -> None:
    which = np.flatnonzero((mentions.effect >= RETAINS) & (mentions.effect <= DESTROYS))
    # The count of an object that was not seen created is unknown.
    counted = (table["birth"][found[which]] != ALWAYS) | (mentions.effect[which] == DESTROYS)
    which = which[counted]
    which = which[np.argsort(mentions.time[which], kind="stable")]
    which = which[stable_order(found[which])]
    handle, effect = found[which], mentions.effect[which]
    steps = np.select([effect == RETAINS, effect == RELEASES], [1, -1], -(1 << 32))
    totals = np.cumsum(steps)
    first = firsts(handle)
    after = table["references"][handle] + totals - (totals - steps)[first][np.cumsum(first) - 1]
    ending = np.flatnonzero((after <= 0) & ((after - steps > 0) | (effect == DESTROYS)))
    ending = ending[(after - steps)[ending] >= 0]
    ending = ending[lasts(handle[ending])]
    table["death"][handle[ending]] = mentions.time[which[ending]]
    table["released_by"][handle[ending]] = frame.id[mentions.row[which[ending]]]
    last = lasts(handle)
    table["references"][handle[last]] = after[last]
    # Another object kept it alive, and it was retained again.
    revived = handle[last & (after > 0)]
    table["death"][revived], table["released_by"][revived] = NEVER, NONE
