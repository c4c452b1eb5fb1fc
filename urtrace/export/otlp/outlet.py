"""One signal's way out: skips what an earlier export sent, and notes what this one does."""

import numpy as np
import pyarrow as pa

from urtrace.endpoints import METRICS, Settings
from urtrace.export.columns import Integers, Mask
from urtrace.export.otlp import protobuf
from urtrace.export.otlp.ids import Ids
from urtrace.export.otlp.ledger import Ledger
from urtrace.export.otlp.model import Spans
from urtrace.export.otlp.roots import resource_of
from urtrace.export.otlp.sender import Parcel, Patience, Sender
from urtrace.read.arrays import split_by
from urtrace.read.process import Process


class Outlet:
    def __init__(self, settings: Settings, patience: Patience, ids: Ids, ledger: Ledger) -> None:
        self.settings = settings
        self.sender = Sender(settings, patience, self._settle)
        self.earlier = 0  # how many an interrupted export had sent
        self._ids, self._ledger = ids, ledger
        self._resources: dict[int, bytes] = {}

    def add_spans(self, processes: list[Process], every: Spans) -> None:
        keys = np.empty(len(every.process), np.int64)
        new = np.ones(len(keys), bool)
        for process, rows in split_by(every.process):
            keys[rows] = self._ids.keys(process, every.span_id[rows])
            new[rows] = self.are_new(process, keys[rows])
        if self.sender.stopped or not new.any():
            self.sender.delivery.unsent += int(new.sum())
            return
        spans, keys, first = every.take(np.flatnonzero(new)), keys[new], 0
        for block in protobuf.encode(spans):
            for process, rows in split_by(spans.process[first : first + len(block)]):
                items = block if len(rows) == len(block) else block.take(rows)
                self.add(processes, process, items, keys[first + rows])
            first += len(block)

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
