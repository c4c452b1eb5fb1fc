"""A trace's analyses as pandas tables. docs/analyses.md describes every column."""

import typing
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from urtrace.analysis import bindings, memory, pointers, references
from urtrace.analysis.batch import Batch
from urtrace.analysis.comparison import Change, compare
from urtrace.analysis.finding import Finding
from urtrace.analysis.findings import check
from urtrace.analysis.functions import FunctionTime, TimeByFunction
from urtrace.analysis.kernel_times import KernelTime, TimeByKernel, launch_latency
from urtrace.analysis.overhead import Overhead, Overheads
from urtrace.analysis.pandas_values import to_frame
from urtrace.analysis.queue_depth import queue_depth
from urtrace.analysis.scan import scans
from urtrace.analysis.transfers import Transfer, Transfers
from urtrace.analysis.utilisation import DeviceUse, Utilisation
from urtrace.read.source import Source

_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string()}


class Analyses:
    """The methods of a trace that answer a question."""

    source: Source

    def findings(self) -> pd.DataFrame:
        """What `urtrace check` reports. `attrs["unchecked"]` says what the trace cannot show."""
        report = check(self.source)
        frame = _frame(Finding, report.findings)
        frame.attrs["unchecked"] = report.unchecked
        return frame

    def by_function(self) -> pd.DataFrame:
        """Calls, total and self time and percentiles for each function."""
        return _frame(FunctionTime, self._over_calls(TimeByFunction()))

    def overhead(self) -> pd.DataFrame:
        """What each function of a layer costs above the layer beneath it."""
        return _frame(Overhead, self._over_calls(Overheads()))

    def by_kernel(self) -> pd.DataFrame:
        """Launches, device time and percentiles for each kernel."""
        return _frame(KernelTime, self._over_commands(TimeByKernel()))

    def launch_latency(self) -> pd.DataFrame:
        """For each kernel, the time from being queued to starting."""
        return _frame(KernelTime, self._over_commands(launch_latency()))

    def transfers(self) -> pd.DataFrame:
        """Bytes, time and bandwidth by device, kind and direction."""
        return _frame(Transfer, self._over_commands(Transfers()))

    def utilisation(self) -> pd.DataFrame:
        """How busy each device was, and how much its kernels and transfers overlapped."""
        return _frame(DeviceUse, self._over_commands(Utilisation()))

    def queue_depth(self) -> pd.DataFrame:
        """How many commands each queue held, after each change."""
        return to_frame(queue_depth(self._command_table), ("queue",))

    def memory(self) -> pd.DataFrame:
        """Live bytes by device and kind, after each allocation and release."""
        return to_frame(memory.memory_table(scans(self._batches())), ("call",))

    def peak_memory(self) -> pd.DataFrame:
        """Peak, total and final bytes by device and kind."""
        return _frame(memory.Peak, memory.peaks(scans(self._batches())))

    def references(self) -> pd.DataFrame:
        """Each object's reference count, after each change."""
        return to_frame(references.reference_table(scans(self._batches())), ("call",))

    def pointers(self) -> pd.DataFrame:
        """The allocation and offset of each USM, SVM or HIP pointer that a call was given."""
        return to_frame(pointers.pointer_table(scans(self._batches())))

    def launch_arguments(self) -> pd.DataFrame:
        """One row for each argument in force for each kernel launch."""
        table = bindings.launch_argument_table(scans(self._batches()))
        return to_frame(table, ("handle", "pointer", "offset"))

    def diff(self, new: "Analyses") -> pd.DataFrame:
        """From this run to another. `attrs["parting"]` has the first calls that differ."""
        changes, parting, _ = compare(self.source, new.source)
        frame = _frame(Change, changes)
        frame["growth"] = pd.array([change.growth for change in changes], "Float64")
        frame.attrs["parting"] = parting._asdict() if parting else None
        return frame

    @property
    def _command_table(self) -> pa.Table:
        raise NotImplementedError

    def _batches(self, handles: bool = True) -> Iterable[Batch]:
        raise NotImplementedError

    def _over_calls(self, analysis: TimeByFunction | Overheads) -> Sequence[tuple[Any, ...]]:
        for batch in self._batches(handles=False):
            analysis.add(batch.calls)
        return analysis.rows()

    def _over_commands(
        self, analysis: TimeByKernel | Transfers | Utilisation
    ) -> Sequence[tuple[Any, ...]]:
        analysis.add(self._command_table)
        return analysis.rows()


def _frame(row_type: type, rows: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    """Columns have the types of a named tuple's fields, even when there are no rows."""
    columns, nullable = {}, []
    for at, (name, hint) in enumerate(typing.get_type_hints(row_type).items()):
        plain, *optional = typing.get_args(hint) or [hint]
        columns[name] = pa.array([row[at] for row in rows], _TYPES[plain])
        nullable += [name] * len(optional)
    return to_frame(pa.table(columns), tuple(nullable))
