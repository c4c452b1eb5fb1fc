"""A trace's analyses as pandas tables. docs/analyses.md describes every column."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
import pyarrow as pa

from urtrace.analysis import bindings, job_frames, memory, pointers, references
from urtrace.analysis.batch import Batch
from urtrace.analysis.comparison import Change, compare
from urtrace.analysis.finding import Finding
from urtrace.analysis.findings import check
from urtrace.analysis.functions import FunctionTime, TimeByFunction
from urtrace.analysis.kernel_times import KernelTime, TimeByKernel, launch_latency
from urtrace.analysis.overhead import Overhead, Overheads
from urtrace.analysis.overview import overview
from urtrace.analysis.pandas_tables import process_frame
from urtrace.analysis.pandas_values import to_frame
from urtrace.analysis.parts import Scheduler
from urtrace.analysis.places import is_job
from urtrace.analysis.queue_depth import queue_depth
from urtrace.analysis.ranks import Imbalance, RankLoad, imbalance
from urtrace.analysis.row_tables import table_of
from urtrace.analysis.scan import scans
from urtrace.analysis.transfers import Transfer, Transfers
from urtrace.analysis.utilisation import DeviceUse, Utilisation
from urtrace.read.source import Source


class Analyses:
    """The methods of a trace that answer a question."""

    source: Source

    def findings(self) -> pd.DataFrame:
        """What `urtrace check` reports. `attrs["unchecked"]` says what the trace cannot show."""
        report = check(self.source)
        frame = self._placed(_frame(Finding, report.findings))
        frame.attrs["unchecked"] = report.unchecked
        return frame

    def by_function(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """Calls, total and self time and percentiles for each function."""
        if scheduler is not None:
            return _frame(FunctionTime, overview(self.source, scheduler).functions)
        return _frame(FunctionTime, self._over_calls(TimeByFunction()))

    def ranks(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """Each rank's calls and times, and whether it straggles."""
        return _frame(RankLoad, overview(self.source, scheduler).ranks)

    def imbalance(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """How far the ranks differ in device time, time in calls and elapsed time."""
        return _frame(Imbalance, imbalance(overview(self.source, scheduler).ranks))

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
        return self._placed(_frame(DeviceUse, self._over_commands(Utilisation())))

    def queue_depth(self) -> pd.DataFrame:
        """How many commands each queue held, after each change."""
        return self._placed(to_frame(queue_depth(self._command_table), ("queue",)))

    def memory(self) -> pd.DataFrame:
        """Live bytes by device and kind, after each allocation and release."""
        return self._placed(to_frame(memory.memory_table(scans(self._batches())), ("call",)))

    def peak_memory(self) -> pd.DataFrame:
        """Peak, total and final bytes by device and kind."""
        return self._placed(_frame(memory.Peak, memory.peaks(scans(self._batches()))))

    def references(self) -> pd.DataFrame:
        """Each object's reference count, after each change."""
        return self._placed(to_frame(references.reference_table(scans(self._batches())), ("call",)))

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

    def _placed(self, frame: pd.DataFrame) -> pd.DataFrame:
        """In a job's trace, with the rank and host of each row."""
        if "process" in frame and is_job(self.source.processes):
            return job_frames.beside(frame, process_frame(self.source.processes))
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
    table = table_of(row_type, rows)
    return to_frame(table, tuple(field.name for field in table.schema if field.nullable))
