"""A trace's analyses as pandas tables. docs/analyses.md describes every column."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa

from urtrace.analysis import bindings, job_frames, memory, pointers, references, room
from urtrace.analysis.batch import Batch
from urtrace.analysis.compared_parts import compare_by_parts
from urtrace.analysis.comparison import Change
from urtrace.analysis.finding import Finding
from urtrace.analysis.findings import check
from urtrace.analysis.functions import FunctionTime, TimeByFunction
from urtrace.analysis.kernel_times import KernelTime, TimeByKernel, launch_latency
from urtrace.analysis.overhead import Overhead, Overheads
from urtrace.analysis.overview import overview
from urtrace.analysis.pandas_tables import process_frame
from urtrace.analysis.pandas_values import to_frame
from urtrace.analysis.parts import Result, Scheduler, each, parts_of
from urtrace.analysis.places import in_whole, is_job
from urtrace.analysis.queue_depth import queue_depth
from urtrace.analysis.ranks import Imbalance, RankLoad, imbalance
from urtrace.analysis.row_tables import table_of
from urtrace.analysis.scan import Scan, scans
from urtrace.analysis.tracking import DEVICE_WORK, EVERYTHING, UNTRANSLATED, Tracking
from urtrace.analysis.transfers import Transfer, Transfers
from urtrace.analysis.utilisation import DeviceUse, Utilisation
from urtrace.analysis.whole_numbers import numbered_parts
from urtrace.read.source import Source

OfCalls = TypeVar("OfCalls", TimeByFunction, Overheads)
OfCommands = TypeVar("OfCommands", TimeByKernel, Transfers, Utilisation)
Summed = TypeVar("Summed", TimeByFunction, Overheads, TimeByKernel, Transfers)


class Analyses:
    """The methods of a trace that answer a question."""

    def __init__(self, source: Source) -> None:
        self.source = source

    def findings(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """What `urtrace check` reports. `attrs["unchecked"]` says what the trace cannot show."""
        report = check(self.source, scheduler=scheduler)
        frame = self._placed(_frame(Finding, report.findings))
        frame.attrs["unchecked"] = report.unchecked
        return frame

    def by_function(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """Calls, total and self time and percentiles for each function."""
        parts = self._each(lambda t: t._over_calls(TimeByFunction()), scheduler)
        return _frame(FunctionTime, _merged(parts))

    def ranks(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """Each rank's calls and times, and whether it straggles."""
        return _frame(RankLoad, overview(self.source, scheduler).ranks)

    def imbalance(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """How far the ranks differ in device time, time in calls and elapsed time."""
        return _frame(Imbalance, imbalance(overview(self.source, scheduler).ranks))

    def overhead(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """What each function of a layer costs above the layer beneath it."""
        parts = self._each(lambda t: t._over_calls(Overheads()), scheduler)
        return _frame(Overhead, _merged(parts))

    def by_kernel(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """Launches, device time and percentiles for each kernel."""
        parts = self._each(lambda t: t._over_commands(TimeByKernel()), scheduler)
        return _frame(KernelTime, _merged(parts))

    def launch_latency(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """For each kernel, the time from being queued to starting."""
        parts = self._each(lambda t: t._over_commands(launch_latency()), scheduler)
        return _frame(KernelTime, _merged(parts))

    def transfers(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """Bytes, time and bandwidth by device, kind and direction."""
        parts = self._each(lambda t: t._over_commands(Transfers()), scheduler, numbered=True)
        return _frame(Transfer, _merged(parts))

    def utilisation(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """How busy each device was, and how much its kernels and transfers overlapped."""
        table = self._joined(
            lambda t: table_of(DeviceUse, t._over_commands(Utilisation()).rows()), scheduler
        )
        return self._placed(_typed(table))

    def queue_depth(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """How many commands each queue held, after each change."""
        table = self._joined(lambda t: queue_depth(t._command_table), scheduler, "time_ns")
        return self._placed(to_frame(table, ("queue",)))

    def memory(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """Live bytes by device and kind, after each allocation and release."""
        table = self._joined(
            lambda t: memory.memory_table(t._scans(DEVICE_WORK)), scheduler, "time_ns"
        )
        return self._placed(to_frame(table, ("call",)))

    def peak_memory(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """Peak, total and final bytes by device and kind."""
        table = self._joined(
            lambda t: table_of(memory.Peak, memory.peaks(t._scans(DEVICE_WORK))), scheduler
        )
        return self._placed(_typed(table.sort_by([("peak_bytes", "descending")])))

    def references(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """Each object's reference count, after each change."""
        table = self._joined(
            lambda t: references.reference_table(t._scans(DEVICE_WORK)), scheduler, "time_ns"
        )
        return self._placed(to_frame(table, ("call",)))

    def pointers(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """The allocation and offset of each USM, SVM or HIP pointer that a call was given."""
        table = self._joined(lambda t: pointers.pointer_table(t._scans()), scheduler, "call")
        return to_frame(table)

    def launch_arguments(self, scheduler: Scheduler = None) -> pd.DataFrame:
        """One row for each argument in force for each kernel launch."""
        table = self._joined(
            lambda t: bindings.launch_argument_table(t._scans()), scheduler, "call"
        )
        return to_frame(table, ("handle", "pointer", "offset"))

    def diff(self, new: "Analyses", scheduler: Scheduler = None) -> pd.DataFrame:
        """From this run to another. `attrs["parting"]` has the first calls that differ."""
        found = compare_by_parts(self.source, new.source, scheduler)
        changes, parting = found.changes, found.parting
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

    def _batches(self, handles: bool = True, tracking: Tracking = EVERYTHING) -> Iterable[Batch]:
        raise NotImplementedError

    def _scans(self, tracking: Tracking = UNTRANSLATED) -> Iterator[Scan]:
        return scans(self._batches(tracking=tracking))

    def _over_calls(self, analysis: OfCalls) -> OfCalls:
        for batch in self._batches(handles=False):
            analysis.add(batch)
        return analysis

    def _over_commands(self, analysis: OfCommands) -> OfCommands:
        analysis.add(self._command_table)
        return analysis

    def _each(
        self, function: Callable[["Analyses"], Result], scheduler: Scheduler, numbered: bool = False
    ) -> Iterator[Result]:
        """For each part. A result that has ids or handles' names must be `numbered`."""
        parts = numbered_parts(self.source, scheduler) if numbered else parts_of(self.source)
        if len(parts) == 1 and scheduler is None:
            return iter([function(self)])  # which may have kept its batches
        opened = type(self)
        return each(lambda part: function(opened(part)), parts, scheduler)

    def _joined(
        self, function: Callable[["Analyses"], pa.Table], scheduler: Scheduler, order: str = ""
    ) -> pa.Table:
        parts = self._each(lambda t: in_whole(function(t), t.source), scheduler, numbered=True)
        whole = pa.concat_tables(tables := list(room.watched(parts)))
        return whole.sort_by(order) if order and len(tables) > 1 else whole


def _merged(parts: Iterator[Summed]) -> Sequence[tuple[Any, ...]]:
    whole = next(parts)
    for part in parts:
        whole.merge(part)
    return whole.rows()


def _frame(row_type: type, rows: Sequence[tuple[Any, ...]]) -> pd.DataFrame:
    return _typed(table_of(row_type, rows))


def _typed(table: pa.Table) -> pd.DataFrame:
    return to_frame(table, tuple(field.name for field in table.schema if field.nullable))
