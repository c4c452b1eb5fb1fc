"""One signal's way out: skips what an earlier export sent, and notes what this one does."""

import numpy as np
import pyarrow as pa

from urtrace.endpoints import METRICS, Settings
from urtrace.export.columns import Integers, Mask
from urtrace.export.otlp import protobuf
from urtrace.export.otlp.ids import Ids
from urtrace.export.otlp.ledger import Ledger
from urtrace.export.otlp.places import SPAN
from urtrace.export.otlp.roots import resource_of
from urtrace.export.otlp.sender import Parcel, Patience, Sender
from urtrace.export.otlp.spans import Mapped
from urtrace.export.otlp.stencils import Stencils
from urtrace.read.arrays import Array, split_by
from urtrace.read.process import Process


class Outlet:
    def __init__(self, settings: Settings, patience: Patience, ids: Ids, ledger: Ledger) -> None:
        self.settings = settings
        self.sender = Sender(settings, patience, self._settle)
        self.earlier = 0  # how many an interrupted export had sent
        self._ids, self._ledger = ids, ledger
        self._resources: dict[int, bytes] = {}

    def add_spans(self, mapped: Mapped, stencils: Stencils) -> None:
        calls, batch = mapped.calls, mapped.calls.batch
        process = batch.frame.process
        keys, due = self._due(process, calls.places[SPAN], calls.ordinary)
        for rows, block in stencils.encode(calls, due):
            self._add_block(batch.processes, process[rows], block, keys[rows])
        for spans in mapped.others:
            keys, due = self._due(spans.process, spans.span_id, np.ones(len(spans.process), bool))
            for rows, block in protobuf.encode_rows(spans, np.flatnonzero(due)):
                self._add_block(batch.processes, spans.process[rows], block, keys[rows])

    def _due(self, process: Integers, span_ids: Integers, among: Mask) -> tuple[Array, Mask]:
        """Each span's key in the ledger, and whether it is to be sent now."""
        keys, due = self._ids.keys(process, span_ids), among.copy()
        if self._ledger.resumes:
            for number, every in split_by(process):
                rows = every[among[every]]
                due[rows] = self.are_new(number, keys[rows])
        if self.sender.stopped:
            self.sender.delivery.unsent += int(due.sum())
            due[:] = False
        return keys, due

    def _add_block(
        self, processes: list[Process], process: Integers, block: pa.Array, keys: Integers
    ) -> None:
        for number, rows in split_by(process):
            items = block if len(rows) == len(block) else block.take(rows)
            self.add(processes, number, items, keys[rows])

    def are_new(self, process: int, keys: Integers) -> Mask:
        if not self._ledger.resumes:
            return np.ones(len(keys), bool)
        sent = self._ledger.has(int(self._ids.seeds[2, process]), keys)
        self.earlier += int(sent.sum())
        return ~sent

    def add(self, processes: list[Process], process: int, items: pa.Array, tags: Integers) -> None:
        if process not in self._resources:
            self._resources[process] = protobuf.encode_resource(resource_of(processes[process]))
        self.sender.add(Parcel(process, self._resources[process], items, tags))

    def _settle(self, parcels: list[Parcel]) -> None:
        if self.settings.signal == METRICS:  # being cumulative, they need no resuming
            return
        for process in {parcel.process for parcel in parcels}:
            keys = np.concatenate([parcel.tags for parcel in parcels if parcel.process == process])
            self._ledger.add(int(self._ids.seeds[2, process]), keys)
