"""Stretches in which a device had nothing to do, and what the host did in them."""

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from urtrace.analysis.amounts import counted, duration
from urtrace.analysis.batch import Batch, batches
from urtrace.analysis.coverage import Intervals
from urtrace.analysis.finding import WARNING, Finding, Group, Tally
from urtrace.analysis.scan import Call, Scan
from urtrace.analysis.sites import Sites
from urtrace.analysis.utilisation import DeviceUse, Utilisation
from urtrace.read.arrays import Array, find, offsets_of
from urtrace.read.losses import UNTIMED
from urtrace.read.source import Source

LEAST_NS, LEAST_SHARE = 50_000_000, 0.25
MOST_UNTIMED = 0.01
OUTSIDE = "the application's own code"
_NAMED = 3


@dataclass
class _Idle:
    use: DeviceUse
    gaps: Intervals
    spent: Counter[tuple[int, str]] = field(default_factory=Counter)  # by thread and function
    fed: Counter[int] = field(default_factory=Counter)  # idle time, by the thread that ended it
    longest: Call | None = None

    @property
    def total(self) -> int:
        return int((self.gaps.end - self.gaps.start).sum())


def findings(source: Source, utilisation: Utilisation, last: Scan) -> list[Finding]:
    """If there are any, it reads the calls again: the gaps are known only after them."""
    found = [_Idle(use, gaps) for use, gaps in utilisation.gaps()]
    found = [idle for idle in found if idle.total >= max(LEAST_NS, LEAST_SHARE * idle.use.span_ns)]
    found = [idle for idle in found if last.sure[idle.use.process]]
    # Commands that are lost or untimed would look like idleness.
    timed = sum(use.commands for use in utilisation.rows())
    if not found or last.batch.losses.get(UNTIMED, 0) > MOST_UNTIMED * timed:
        return []
    sites, end = Sites(), max(int(idle.gaps.end[-1]) for idle in found)
    for batch in batches(source, handles=False):
        site = sites.of(batch)
        for idle in found:
            _attribute(idle, batch, sites, site)
        if batch.frame.horizon > end:
            break
    tally = Tally()
    for idle in found:
        if idle.longest:
            name, count = idle.use.device or "the device", len(idle.gaps.start)
            tally.merge(Group(idle.longest, name, None, name, _story(idle), count, idle.total))
    advice = "Do that work before the first launch, or while the device runs work queued earlier."
    return [group.finding("device-idle", WARNING, group.note, advice) for group in tally]


def _attribute(idle: _Idle, batch: Batch, sites: Sites, site: Array) -> None:
    frame, gaps = batch.frame, idle.gaps
    shown, lengths = np.flatnonzero(~frame.hidden), gaps.end - gaps.start
    feeders = find(frame.id[shown], gaps.tag)
    for at in np.flatnonzero(feeders >= 0).tolist():
        idle.fed[int(frame.tid[shown[feeders[at]]])] += int(lengths[at])
    if (at := feeders[lengths.argmax()]) >= 0:
        row, place = shown[at], sites.places()[site[at]] if site[at] >= 0 else None
        name = frame.signatures[frame.signature[row]].name
        idle.longest = Call(
            int(frame.start[row]), int(frame.id[row]), idle.use.process, name, place
        )

    def idle_before(times: Array) -> Array:
        gap = np.maximum(np.searchsorted(gaps.start, times, "right") - 1, 0)
        before: Array = offsets_of(lengths)[gap] + np.clip(times - gaps.start[gap], 0, lengths[gap])
        return before

    rows = shown[(frame.process[shown] == idle.use.process) & (batch.nest.parent[shown] < 0)]
    rows = rows[frame.returned[rows]]
    inside = idle_before(frame.end[rows]) - idle_before(frame.start[rows])
    rows, inside = rows[inside > 0], inside[inside > 0]
    keys = frame.tid[rows].astype(np.int64) << 32 | frame.signature[rows]
    distinct, which = np.unique(keys, return_inverse=True)
    for key, time in zip(distinct.tolist(), np.bincount(which, inside).tolist(), strict=True):
        idle.spent[key >> 32, frame.signatures[key & 0xFFFFFFFF].name] += int(time)


def _story(idle: _Idle) -> str:
    [(feeder, _)] = idle.fed.most_common(1)
    spent = Counter({name: time for (tid, name), time in idle.spent.items() if tid == feeder})
    spent[OUTSIDE] = max(0, idle.total - spent.total())
    shares = ((name, time / idle.total) for name, time in spent.most_common(_NAMED))
    doing = ", ".join(f"{share:.0%} in {name}" for name, share in shares if share >= 0.01)
    longest = int((idle.gaps.end - idle.gaps.start).max())
    return (
        f"{idle.use.device or 'The device'} is idle for {duration(idle.total)} of"
        f" {duration(idle.use.span_ns)}, in {counted(len(idle.gaps.start), 'gap')} of 1ms or more."
        f" The thread that feeds it spends {doing}."
        f" The longest gap ({duration(longest)}) ends with {idle.longest}."
    )
