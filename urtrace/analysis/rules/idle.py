"""Stretches in which a device had nothing to do, and what the host did in them."""

from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from urtrace.analysis import roles
from urtrace.analysis.amounts import counted, duration
from urtrace.analysis.command_groups import column
from urtrace.analysis.coverage import Intervals
from urtrace.analysis.finding import WARNING, Finding, Group, Tally
from urtrace.analysis.host_samples import HostSamples
from urtrace.analysis.scan import Call, Scan
from urtrace.analysis.utilisation import BUSY_KINDS, DeviceUse, Utilisation
from urtrace.read.arrays import Array, find, lookup, mix
from urtrace.read.arrow import arrow
from urtrace.read.keys import first_of
from urtrace.read.losses import UNTIMED

LEAST_NS, LEAST_SHARE = 50_000_000, 0.25
MOST_UNTIMED = 0.01
OUTSIDE = "the application's own code"
_WORK_EARLIER = "Do that work before the first launch, or while the device runs earlier work."
_WAIT_LESS = "Queue the next work before waiting for results, and wait less often."
_NAMED = 3
_ORIGIN_BITS = 22  # a gap's tag is the id of the call that ends it, then that call's origin


class IdleDevices:
    """A command comes some batches after its call, whose origin is kept until then."""

    def __init__(self) -> None:
        self.utilisation, self._samples = Utilisation(), HostSamples()
        self._origins: dict[tuple[int, str, str | None], int] = {}  # thread, function and site
        self._pending: Array = np.empty(0, np.int64)  # tags
        self._tally = Tally()

    def add(self, scan: Scan, commands: pa.Table) -> None:
        self._samples.add(scan)
        self._pending = np.append(self._pending, self._tags(scan))
        if len(commands):
            calls = column(commands, "call")
            at = find(self._pending >> _ORIGIN_BITS, calls)
            tags = np.where(at >= 0, lookup(self._pending, at), -1)
            self._pending = np.delete(self._pending, at[at >= 0])
            self.utilisation.add(commands.drop_columns("call").append_column("call", arrow(tags)))
        if scan.batch.last:
            self._judge(scan)

    def findings(self) -> Iterator[Finding]:
        for group in self._tally:
            advice, _, story = group.note.partition("\n")
            yield group.finding("device-idle", WARNING, story, advice)

    def _judge(self, last: Scan) -> None:
        devices = list(self.utilisation.gaps())
        # Commands that are lost or untimed would look like idleness.
        if last.batch.losses.get(UNTIMED, 0) > MOST_UNTIMED * sum(u.commands for u, _ in devices):
            return
        for use, every in devices:
            gaps = every.take(every.tag >= 0)
            total = int((gaps.end - gaps.start).sum())
            if total >= max(LEAST_NS, LEAST_SHARE * use.span_ns) and last.sure[use.process]:
                self._tally.merge(self._describe(last, use, gaps, total))

    def _tags(self, scan: Scan) -> Array:
        frame = scan.frame
        submits = scan.having(roles.enqueues(*BUSY_KINDS)) & scan.own & ~frame.failed
        rows = np.flatnonzero(submits)
        keys = mix(frame.tid[rows], frame.signature[rows], scan.site[rows])
        first, origins = first_of(keys), np.empty(len(rows), np.int64)
        for at in np.flatnonzero(first == np.arange(len(rows))).tolist():
            call = scan.call(rows[at])
            origin = int(frame.tid[rows[at]]), call.function, call.site
            origins[at] = self._origins.setdefault(origin, len(self._origins))
        tags: Array = frame.id[rows] << _ORIGIN_BITS | origins[first]
        return tags

    def _describe(self, last: Scan, use: DeviceUse, gaps: Intervals, total: int) -> Group:
        origins, lengths = list(self._origins), gaps.end - gaps.start
        calls, origin = np.divmod(gaps.tag, 1 << _ORIGIN_BITS)
        tids, thread = np.unique(np.array([o[0] for o in origins])[origin], return_inverse=True)
        feeder = int(tids[np.bincount(thread, lengths).argmax()])
        spent, waited = Counter[str](), 0
        for number, time in self._samples.during(gaps, use.process, feeder).items():
            signature = last.frame.signatures[number]
            spent[signature.name] += time
            waited += time * (roles.waits(signature) or roles.touches_memory(signature))
        spent[OUTSIDE] = max(0, total - spent.total())
        shares = ((name, time / total) for name, time in spent.most_common(_NAMED))
        doing = ", ".join(f"{share:.0%} in {name}" for name, share in shares if share >= 0.01)
        at, name = lengths.argmax(), use.device or "the device"
        call = Call(int(gaps.end[at]), int(calls[at]), use.process, *origins[origin[at]][1:])
        story = (
            f"{name} is idle for {duration(total)} of {duration(use.span_ns)},"
            f" in {counted(len(lengths), 'gap')} of 1ms or more."
            f" The thread that feeds it spends {doing}."
            f" The longest gap ({duration(lengths[at])}) ends with {call}."
        )
        advice = _WAIT_LESS if 2 * waited > total else _WORK_EARLIER
        return Group(call, name, None, name, f"{advice}\n{story}", len(lengths), total)
