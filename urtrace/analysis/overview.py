"""What a user asks first about a trace, in one pass and bounded memory."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.batch import LARGE_SIZE, Batch, batches
from urtrace.analysis.command_calls import Detail
from urtrace.analysis.commands import Commands
from urtrace.analysis.device_work import DeviceWork
from urtrace.analysis.errors import Errors, Failure
from urtrace.analysis.functions import FunctionTime, TimeByFunction
from urtrace.analysis.injections import Injection, Injections
from urtrace.analysis.parts import Scheduler, each, parts_of
from urtrace.analysis.ranks import RankLoad, Ranks
from urtrace.analysis.tracking import Tracking
from urtrace.read import losses
from urtrace.read.arrays import Array
from urtrace.read.numbering import Located, located, whole_ids
from urtrace.read.source import Source

# What a command needs for its name, device, size and direction.
_TRACKING = Tracking(("kernel", "device"), ("queue", "allocation", "buffer"))


class Overview(NamedTuple):
    functions: list[FunctionTime]
    errors: list[Failure]
    losses: dict[str, int]
    running: Array  # the ids of the calls that have not returned
    stuck_since_ns: int | None  # the earliest start of those whose process is alive
    last_ns: int  # when the last call ended, or began if it has not
    work: DeviceWork
    injected: list[Injection]
    ranks: list[RankLoad]


class _Sums:
    """Of one part of a trace, and then of the parts after it too."""

    def __init__(self, part: Source) -> None:
        self.functions, self.work, self.ranks = (
            TimeByFunction(),
            DeviceWork(),
            Ranks(part.processes),
        )
        self.injections, self.last = Injections(), 0
        self.processes = len(part.processes)
        self.errors: list[Failure] = []
        self.running = self.first_failed = np.empty((len(Located._fields), 0), np.int64)
        self.devices_seen: list[int] = []  # when, for device#1 and on
        commands, errors = Commands(Detail.TRANSFERS), Errors()
        for batch in read_ahead(batches(part, size=LARGE_SIZE, tracking=_TRACKING)):
            self.functions.add(batch)
            self.injections.add(batch)
            self.ranks.add(batch)
            self.work.add(commands.add(batch))
            errors.add(batch)
            self._note_calls(batch, errors.rows())
            self.devices_seen += _new_devices(batch, len(self.devices_seen))
        self.losses = Counter(batch.losses)
        self.damaged = set(part.process_numbers) if losses.SHIFT_IDS & set(self.losses) else set()

    def _note_calls(self, batch: Batch, errors: list[Failure]) -> None:
        frame = batch.frame
        self.last = max(
            self.last, int((frame.start + frame.duration * frame.returned).max(initial=0))
        )
        if len(rows := np.flatnonzero(~(frame.returned | frame.hidden))):
            self.running = np.hstack([self.running, located(frame, rows)])
        for error in errors[len(self.errors) :]:
            rows = np.flatnonzero(frame.id == error.first_id)
            self.first_failed = np.hstack([self.first_failed, located(frame, rows)])
        self.errors = errors

    def merge(self, other: "_Sums") -> None:
        self.functions.merge(other.functions)
        self.injections.merge(other.injections)
        self.ranks.merge(other.ranks)
        count = len(self.devices_seen)
        other.work.rename_devices(_renaming(range(count, count + len(other.devices_seen))))
        self.devices_seen += other.devices_seen
        self.work.merge(other.work, self.processes)
        self.running = np.hstack([self.running, other.running])
        self.first_failed = np.hstack([self.first_failed, other.first_failed])
        self.errors += other.errors
        self.losses += other.losses
        self.damaged |= other.damaged
        self.last, self.processes = max(self.last, other.last), self.processes + other.processes


def overview(source: Source, scheduler: Scheduler = None) -> Overview:
    parts = parts_of(source)
    results = each(_Sums, parts, scheduler)
    sums = next(results)
    for other in results:
        sums.merge(other)
    sums.work.rename_devices(_renaming(np.argsort(sums.devices_seen, kind="stable").argsort()))
    calls = Located(*np.hstack([sums.first_failed, sums.running]))
    ids = whole_ids(source, parts, calls, sums.damaged)
    first_ids, running = np.split(ids, [len(sums.errors)])
    unreturned = Located(*sums.running)
    is_alive = np.array([bool(process.running) for process in source.processes], bool)
    alive = unreturned.start[is_alive[unreturned.process]].tolist()
    return Overview(
        sums.functions.rows(),
        _joined(sums.errors, first_ids.tolist()),
        dict(sums.losses),
        np.sort(running),
        min(alive, default=None),
        sums.last,
        sums.work,
        sums.injections.rows(),
        sums.ranks.rows(sums.work.utilisation.rows()),
    )


def _new_devices(batch: Batch, known: int) -> list[int]:
    """When each was first mentioned, which is the order of their numbers in the whole trace."""
    objects = batch.objects
    table = objects.handles.table
    new = np.flatnonzero(
        objects.types.of_kinds("device")[table["type"]] & (table["number"] > known)
    )
    if not len(new):
        return []
    rows = np.full(len(table) + 1, len(batch.frame))
    np.minimum.at(rows, objects.found, objects.rows)
    return list(batch.frame.start[rows[new]].tolist())


def _renaming(places: Iterable[int]) -> dict[str, str]:
    return {f"device#{old + 1}": f"device#{new + 1}" for old, new in enumerate(places)}


def _joined(errors: list[Failure], first_ids: list[int]) -> list[Failure]:
    joined: dict[tuple[str, ...], Failure] = {}
    for first_id, error in sorted(zip(first_ids, errors, strict=True)):
        known = joined.get(error[:3], error._replace(calls=0, first_id=first_id))
        joined[error[:3]] = known._replace(calls=known.calls + error.calls)
    return list(joined.values())
