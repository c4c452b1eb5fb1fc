"""Counts each handle's references, and so finds when it dies."""

from typing import NamedTuple

import numpy as np

from urtrace.analysis.handle_table import HandleTable
from urtrace.analysis.mentions import DESTROYS, RELEASES, RETAINS, Mentions
from urtrace.read.arrays import ALWAYS, NEVER, NONE, Array, firsts, lasts, stable_order
from urtrace.read.frame import Frame

DESTROYED = -(1 << 32)
_STEPS = np.zeros(DESTROYS + 1, np.int64)
_STEPS[[RETAINS, RELEASES, DESTROYS]] = 1, -1, DESTROYED


class Changes(NamedTuple):
    """By handle, then by time. A destroyed handle's count is near DESTROYED."""

    mention: Array
    before: Array
    after: Array


def count_references(table: HandleTable, frame: Frame, mentions: Mentions, found: Array) -> Changes:
    which = np.flatnonzero((mentions.effect >= RETAINS) & (mentions.effect <= DESTROYS))
    # The count of an object that was not seen created is unknown.
    counted = table["birth"].take(found.take(which)) != ALWAYS
    if not counted.all():
        which = which[counted | (mentions.effect[which] == DESTROYS)]
    which = which.take(np.argsort(mentions.time.take(which), kind="stable"))
    which = which.take(stable_order(found.take(which)))
    handle, steps = found.take(which), _STEPS.take(mentions.effect.take(which))
    first = firsts(handle)
    before = table["references"].take(handle)
    if not first.all():
        earlier = np.cumsum(steps) - steps
        before += earlier - earlier[first].take(np.cumsum(first) - 1)
    after = before + steps
    ending = np.flatnonzero((after <= 0) & (before >= (steps != DESTROYED)))
    ending = ending[lasts(handle.take(ending))]
    dead, by = handle.take(ending), which.take(ending)
    table["death"][dead] = mentions.time.take(by)
    table["released_by"][dead] = frame.id.take(mentions.row.take(by))
    last = np.flatnonzero(np.roll(first, -1))
    handle, final = handle.take(last), after.take(last)
    table["references"][handle] = final
    # Another object kept it alive, and it was retained again.
    revived = handle[final > 0]
    table["death"][revived], table["released_by"][revived] = NEVER, NONE
    return Changes(which, before, after)
