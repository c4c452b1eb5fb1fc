"""Tells apart the objects that an address stands for over time."""

from typing import NamedTuple

import numpy as np

from urtrace.analysis.handle_table import HandleTable
from urtrace.analysis.mentions import CREATES, MAY_USE, USES, HandleTypes, Mentions
from urtrace.analysis.reference_counts import Changes, count_references
from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import (
    ALWAYS,
    NEVER,
    NONE,
    Array,
    find,
    firsts,
    is_constant,
    lookup,
    mix,
    split_by,
    stable_order,
)
from urtrace.read.counters import HANDLES
from urtrace.read.frame import Frame

# A runtime has one of each of these, however it is asked for them.
ENUMERATED_KINDS = ("adapter", "platform", "device")


def handle_keys(process: Array, handle_type: Array | int, address: Array) -> Array:
    if is_constant(process):  # a key is linear in the address, so the rest is mixed once a type
        types = np.arange(np.max(handle_type, initial=0) + 1)
        salts = mix(int(process[0]) << 32 | types, np.zeros_like(types))
        keys: Array = salts.take(handle_type) + address.astype(np.uint64, copy=False)
        return keys
    return mix(process.astype(np.int64) << 32 | handle_type, address)


class Handles(NamedTuple):
    """The handles that the calls of one frame can mean, in order of id."""

    table: HandleTable
    timeline: Timeline
    changes: Changes
    kept: Array  # where the first of them were in the table before; the rest are new

    def live(self, keys: Array, times: Array) -> Array:
        found = self.timeline.latest(keys, times)
        found[lookup(self.table["death"], found, ALWAYS) < times] = NONE
        return found


class Lifetimes:
    def __init__(self, types: HandleTypes, remembered_dead: int) -> None:
        self._types, self._remembered_dead = types, remembered_dead
        self._carried = HandleTable.of(0)
        self._kept: Array = np.empty(0, np.int64)

    def advance(
        self, frame: Frame, mentions: Mentions, registered_by: Array | None
    ) -> tuple[Handles, Array]:
        """The frame's handles, and the position there of each mention's, or NONE."""
        process = frame.process
        process = process[:1] if is_constant(process) else process.take(mentions.row)
        keys = handle_keys(process, mentions.type, mentions.address)
        created = np.flatnonzero(mentions.effect == CREATES)
        created = self._keep_enumerated(mentions, keys, created)
        if registered_by is not None:
            self._advance_births(frame, mentions, keys, created, registered_by[mentions.row])
        created = created.take(stable_order(mentions.row.take(created)))
        carried = len(self._carried)
        timeline = Timeline(
            np.concatenate([self._carried["key"], keys.take(created)]),
            np.concatenate([self._carried["birth"], mentions.time.take(created)]),
        )
        found = timeline.latest(keys, mentions.time)
        found[created] = np.arange(carried, carried + len(created))

        guessed, origins = mentions.effect == MAY_USE, created
        if len(strangers := np.flatnonzero((found < 0) & ~guessed)):
            found, origins = _adopt(mentions, keys, found, created, strangers, carried)
        new = self._new_handles(frame, mentions.take(origins), keys.take(origins))
        table = HandleTable.join([self._carried, new])
        guesses = np.flatnonzero(guessed)
        if len(strangers):
            timeline = Timeline(table["key"], table["birth"])
            found[guesses] = timeline.latest(keys[guesses], mentions.time[guesses])
        changes = count_references(table, frame, mentions, found)
        dead = lookup(table["death"], found.take(guesses), ALWAYS) < mentions.time.take(guesses)
        found[guesses[dead]] = NONE
        return Handles(table, timeline, changes, self._kept), found

    def retire(self, handles: Handles, horizon: int, pinned: Array) -> Array:
        """Gives up the handles whose addresses now mean others or are long dead, unless pinned."""
        table, free = handles.table, np.ones(len(handles.table) + 1, bool)
        free[find(table["id"], pinned)] = False
        free = free[:-1]
        gone = handles.timeline.superseded(horizon) & free
        np.putmask(table["references"], gone, 0)  # its address was reused, so it was freed somehow
        # An address that is never given out again would be carried to the end of the trace.
        numerous = self._types.of_kinds("event", "allocation", "buffer").take(table["type"])
        dead = np.flatnonzero((table["death"] < horizon) & numerous & free & ~gone)
        if (excess := len(dead) - self._remembered_dead) > 0:
            gone[dead[np.argpartition(table["death"][dead], excess - 1)[:excess]]] = True
        gone |= horizon == NEVER
        self._kept = np.flatnonzero(~gone)
        self._carried = table.take(self._kept)
        return gone

    def _keep_enumerated(self, mentions: Mentions, keys: Array, created: Array) -> Array:
        """Creating a root device from its native handle gives the one that was enumerated."""
        enumerable = self._types.of_kinds(*ENUMERATED_KINDS)
        if not enumerable.take(mentions.type.take(created)).any():
            return created
        creates = mentions.effect == CREATES
        which = np.flatnonzero(enumerable[mentions.type])
        which = which[np.lexsort((mentions.time[which], keys[which]))]
        earliest = which[firsts(keys[which])]
        seen = keys[earliest[~creates[earliest] & (mentions.effect[earliest] != MAY_USE)]]
        carried = self._carried["key"]
        roots = np.append(np.setdiff1d(seen, carried), carried[self._carried["birth"] == ALWAYS])
        mentions.effect[which[creates[which] & np.isin(keys[which], roots)]] = USES
        return np.flatnonzero(mentions.effect == CREATES)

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
        old["birth"][:] = earlier(old["birth"], old["key"], old["created_by"])

    def _new_handles(self, frame: Frame, origins: Mentions, keys: Array) -> HandleTable:
        created = origins.effect == CREATES
        new = HandleTable.of(
            len(keys),
            id=frame.counters.next(HANDLES, frame, origins.row),
            key=keys,
            type=origins.type,
            address=origins.address,
            process=frame.process.take(origins.row),
            birth=np.where(created, origins.time, ALWAYS),
            created_by=np.where(created, frame.id.take(origins.row), NONE),
            bytes=origins.bytes * created,
            references=created,
            death=NEVER,
            released_by=NONE,
            inner=NONE,
            kernel_name=NONE,
        )
        for kind, which in split_by(self._types.kind_of.take(origins.type)):
            series = self._types.kinds[kind]
            new["number"][which] = frame.counters.next(series, frame, origins.row.take(which)) + 1
        return new


def _adopt(
    mentions: Mentions, keys: Array, found: Array, created: Array, strangers: Array, carried: int
) -> tuple[Array, Array]:
    """Gives a handle to each object that is first seen in use. Returns `found` again, and the
    mention that each new handle comes from, in order."""
    strangers = strangers[np.lexsort((mentions.row[strangers], keys[strangers]))]
    first = firsts(keys[strangers])
    found[strangers] = carried + len(created) + np.cumsum(first) - 1
    origins = np.concatenate([created, strangers[first]])
    order = stable_order(origins)
    order = order[stable_order(mentions.row[origins[order]])]
    places = np.append(np.arange(carried + len(order)), NONE)
    places[carried + order] = carried + np.arange(len(order))
    return places[found], origins[order]
