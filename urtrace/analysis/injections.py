"""How many faults of each kind were injected into each function."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from urtrace.analysis.batch import Batch
from urtrace.read.arrays import NONE, mix


class Injection(NamedTuple):
    fault: str
    function: str
    result: str | None
    calls: int


class Injections:
    """Counts a trace's injected faults, a batch at a time."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str, str | None]] = Counter()

    def add(self, batch: Batch) -> None:
        if (batch.injected == NONE).all():
            return
        table = batch.calls.select(["injected", "function", "result"])
        table = table.filter(table["injected"].is_valid())
        columns = [column.combine_chunks() for column in table.columns]
        codes = [column.indices.fill_null(NONE).to_numpy() for column in columns]
        _, firsts, counts = np.unique(mix(*codes), return_index=True, return_counts=True)
        for row, count in sorted(zip(firsts.tolist(), counts.tolist(), strict=True)):
            fault, function, result = (column[row].as_py() for column in columns)
            self._counts[fault, function, result] += count

    def merge(self, other: "Injections") -> None:
        self._counts += other._counts

    def rows(self) -> list[Injection]:
        return [Injection(*names, count) for names, count in self._counts.items()]
