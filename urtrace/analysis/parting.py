"""The first call at which two runs differ. It holds only the calls that one run is ahead by."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from urtrace.analysis.fingerprints import fingerprints
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import Array, firsts, split_by

MAX_AHEAD = 1 << 24  # calls of one thread that the other run has yet to match

Thread = tuple[int, int]  # a process, and a thread's place in its order of first calls


class Parting(NamedTuple):
    process: int
    thread: int
    after: int  # so many calls of the thread that are the same
    old: int | None  # None where the thread makes no more calls
    new: int | None


class Sequences:
    """One run's calls, thread by thread, as rows of hashes and ids."""

    def __init__(self) -> None:
        self._threads: dict[tuple[int, int], Thread] = {}
        self._counts: Counter[int] = Counter()

    def of(self, scan: Scan) -> dict[Thread, Array]:
        frame, (rows, hashes) = scan.frame, fingerprints(scan)
        calls = np.stack([hashes.view(np.int64), frame.id.take(rows)])
        lanes = [which for _, which in split_by(frame.lane.take(rows))]
        # A lane passes from one thread to the next.
        tids = frame.tid.take(rows)
        cuts = (np.flatnonzero(firsts(tids.take(which)))[1:] for which in lanes)
        pieces = [
            part for which, at in zip(lanes, cuts, strict=True) for part in np.split(which, at)
        ]
        found: dict[Thread, list[Array]] = defaultdict(list)
        for which in sorted(pieces, key=lambda which: which[0]):
            process, tid = int(frame.process[rows[which[0]]]), int(frame.tid[rows[which[0]]])
            if (process, tid) not in self._threads:
                self._threads[process, tid] = process, self._counts[process]
                self._counts[process] += 1
            found[self._threads[process, tid]].append(
                calls if len(which) == len(rows) else calls.take(which, axis=1)
            )
        return {thread: np.concatenate(parts, axis=1) for thread, parts in found.items()}


@dataclass
class _Pair:
    ahead: list[Array] = field(default_factory=lambda: [np.empty((2, 0), np.int64)] * 2)
    same: int = 0


class Comparer:
    def __init__(self) -> None:
        self._pairs: dict[Thread, _Pair] = defaultdict(_Pair)
        self._parted: dict[Thread, Parting] = {}

    @property
    def settled(self) -> bool:
        return (0, 0) in self._parted

    @property
    def first(self) -> Parting | None:
        """A process's first thread goes before its others, whose share of the work often varies."""
        return min(self._parted.values(), key=priority, default=None)

    def add(self, sides: list[dict[Thread, Array]], ended: list[bool]) -> None:
        for side, threads in enumerate(sides):
            for thread in threads.keys() - self._parted.keys():
                ahead = self._pairs[thread].ahead
                ahead[side] = np.concatenate([ahead[side], threads[thread]], axis=1)
        for thread, pair in list(self._pairs.items()):
            old, new = pair.ahead
            shared = min(old.shape[1], new.shape[1])
            differs = old[0, :shared] != new[0, :shared]
            same = int(differs.argmax()) if differs.any() else shared
            pair.ahead, pair.same = [old[:, same:], new[:, same:]], pair.same + same
            left = [calls.shape[1] for calls in pair.ahead]
            unmatched = any(left[side] and ended[1 - side] for side in (0, 1))
            if same < shared or unmatched or max(left) > MAX_AHEAD:
                ids = (int(calls[1, 0]) if calls.size else None for calls in pair.ahead)
                self._parted[thread] = Parting._make((*thread, pair.same, *ids))
                del self._pairs[thread]


def priority(parting: Parting) -> tuple[bool, int, int]:
    return parting.thread > 0, parting.process, min(n for n in parting[3:] if n is not None)
