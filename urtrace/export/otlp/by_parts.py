"""Sends a finished trace a part at a time. They are encoded here or on Dask, and sent from here."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis.findings import Cases, report_of
from urtrace.analysis.parts import Scheduler, streams
from urtrace.analysis.whole_numbers import numbered_parts
from urtrace.endpoints import LOGS, TRACES, Settings
from urtrace.export.columns import Integers, Mask
from urtrace.export.otlp.exporter import Export, Options, Pass, batch_size
from urtrace.export.otlp.ids import Ids
from urtrace.export.otlp.outlet import Outlet
from urtrace.export.otlp.sender import Patience, Sender
from urtrace.read.arrays import Array
from urtrace.read.process import Process
from urtrace.read.source import Source


class _Encoded(NamedTuple):
    signal: str
    process: int  # in its part
    items: pa.Array
    tags: Integers


class _End(NamedTuple):
    thinned: int
    losses: dict[str, int]
    cases: Cases | None


class ExportByParts(Export):
    def __init__(
        self,
        source: Source,
        endpoints: Mapping[str, Settings],
        options: Options,
        scheduler: Scheduler,
    ) -> None:
        super().__init__(source, endpoints, options)
        self._scheduler = scheduler

    def _export(self, advance: Callable[[int], None], until: Callable[[], bool] | None) -> None:
        self.mapper.ids.learn(self.source.processes)
        cases = (found for found in self._send_parts(advance) if found)
        findings = report_of(cases).findings
        if outlet := self.outlets.get(LOGS):
            self._add_logs(outlet, self.source.processes, findings)

    def _send_parts(self, advance: Callable[[int], None]) -> Iterator[Cases | None]:
        parts = numbered_parts(self.source, self._scheduler, batch_size(self.outlets))
        # Workers are told nothing of the receiver.
        encode = partial(_encode, list(self.outlets), self._options._replace(patience=Patience(0)))
        for part, items in zip(parts, streams(encode, parts, self._scheduler), strict=True):
            for item in items:
                if isinstance(item, _Encoded):
                    self._pass_on(item._replace(process=part.first_process + item.process))
                else:
                    self.mapper.thinned += item.thinned
                    self.losses = dict(Counter(self.losses) + Counter(item.losses))
                    yield item.cases
            advance(sum(chunk.visible for chunk in part.chunks.values()))

    def _pass_on(self, encoded: _Encoded) -> None:
        signal, process, items, tags = encoded
        outlet = self.outlets[signal]
        if signal == TRACES and not (new := outlet.are_new(process, tags)).all():
            items, tags = items.filter(new), tags[new]
        outlet.add(self.source.processes, process, items, tags)
        if signal == TRACES:
            if not outlet.sender.reached:
                outlet.sender.flush()
            self._give_up_if_unreachable(outlet, follows=False)
        else:
            outlet.sender.offer()


def _encode(signals: Collection[str], options: Options, part: Source) -> Iterator[_Encoded | _End]:
    one = _PassOverPart(part, options)
    kept: list[_Encoded] = []
    one.outlets = {signal: _Keeping(signal, one.mapper.ids, kept) for signal in signals}
    for _ in one.read():
        yield from kept
        kept.clear()
    yield _End(one.mapper.thinned, one.losses, one.checker.cases() if LOGS in signals else None)


class _PassOverPart(Pass):
    def _report_findings(self, outlet: Outlet) -> None:
        """Like cases of all the parts make one finding, so they wait for the end."""


class _Keeping(Outlet):
    """Keeps all that it is given, and sends nothing."""

    def __init__(self, signal: str, ids: Ids, kept: list[_Encoded]) -> None:
        self.sender, self.earlier = _Idle(), 0
        self._signal, self._ids, self._kept = signal, ids, kept

    def _due(self, process: Integers, span_ids: Integers, among: Mask) -> tuple[Array, Mask]:
        return self._ids.keys(process, span_ids), among

    def add(self, processes: list[Process], process: int, items: pa.Array, tags: Integers) -> None:
        self._kept.append(_Encoded(self._signal, process, items, np.asarray(tags)))


class _Idle(Sender):
    def __init__(self) -> None:
        self.stopped, self.reached, self._waiting = False, True, []
        self._offered, self._not_before, self._backlog_size = None, None, 0
