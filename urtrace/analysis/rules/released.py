"""Calls that were given an object after its last release."""

from collections.abc import Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.finding import ERROR, Finding, Group, Tally
from urtrace.analysis.mentions import RETAINS
from urtrace.analysis.references import changes
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import ALWAYS, NEVER, Array


def after_release(scan: Scan, handle: int) -> str:
    call = scan.table["released_by"][handle]
    return f"after call {call} released it" if call >= 0 else "after its last release"


def use_after_release(group: Group, verb: str = "uses") -> Finding:
    message = f"{group.call} {verb} {group.made}, {group.note}.{group.times}"
    advice = "Release it after its last use, or retain it for as long as it is used."
    return group.finding("use-after-release", ERROR, message, advice)


def kept_alive_until(scan: Scan) -> Array:
    """For each handle, when the last object that depends on it was released."""
    until = np.full(len(scan.ids) + 1, ALWAYS)  # the last is for those with no owner
    for owners in scan.ledger.parent, scan.ledger.context:
        np.maximum.at(until, scan.positions(owners), scan.table["death"])
    return until[:-1]


class UseOfReleased:
    def __init__(self) -> None:
        self._uses, self._releases = Tally(), Tally()
        self._shown_alive: Array = np.empty(0, np.int64)

    def add(self, scan: Scan) -> None:
        mentions, found = scan.mentions, scan.found
        shown_alive = self._shown_alive = scan.align(self._shown_alive, NEVER)
        late = mentions.time > np.append(scan.table["death"], NEVER).take(found)
        if (mentions.effect == RETAINS).any():
            changed, before, _ = changes(scan)
            late[changed[(before <= 0) & (mentions.effect[changed] == RETAINS)]] = True
        which = np.flatnonzero(late)
        if not len(which):
            return
        # A runtime that hands an object out, or passes it to a callback, is keeping it alive.
        given = mentions.output[which] | scan.callback[mentions.row[which]]
        np.minimum.at(shown_alive, found[which[given]], mentions.time[which[given]])
        which = which[~given]
        rows = mentions.row[which]
        which = which[scan.own[rows] & scan.sure[scan.frame.process[rows]]]
        if not len(which):
            return
        rows, handles, times = mentions.row[which], found[which], mentions.time[which]

        kept, shown = kept_alive_until(scan)[handles] >= times, shown_alive[handles] <= times
        # Freeing an allocation also takes its context, which it only uses.
        releases = mentions.type[which] == _released(scan, rows)
        self._count(scan, self._releases, rows, handles, releases & (kept | ~shown))
        self._count(scan, self._uses, rows, handles, ~releases & ~kept & ~shown)

    def findings(self) -> Iterator[Finding]:
        for group in self._releases:
            message = f"{group.call} releases {group.made}, {group.note}.{group.times}"
            advice = "Remove one of the releases, or retain the object for its second owner."
            yield group.finding("double-release", ERROR, message, advice)
        yield from map(use_after_release, self._uses)

    def _count(self, scan: Scan, tally: Tally, rows: Array, handles: Array, chosen: Array) -> None:
        rows, handles = rows[chosen], handles[chosen]
        scan.explained[rows] = True
        tally.add(scan, rows, handles, note=lambda at: after_release(scan, handles[at]))


def _released(scan: Scan, rows: Array) -> Array:
    """The type of handle that each call is meant to release."""
    numbers, at = np.unique(scan.frame.signature[rows], return_inverse=True)
    signatures = (scan.frame.signatures[number] for number in numbers.tolist())
    named = ((signature, roles.released_type(signature)) for signature in signatures)
    types = [scan.types.number(signature, name) if name else -1 for signature, name in named]
    return np.array(types, np.int64)[at]
