"""urtrace.record: the calls of one block of a running program, as a trace.

The process writes one trace, its own or that of `urtrace run`. A block is a stretch of time in it,
copied out when the block ends. So blocks may nest and overlap, and do not disturb `urtrace run`.
"""

import contextlib
import os
import shutil
import sys
import tempfile
import threading
import time
import warnings
import weakref
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from urtrace.errors import UrtraceError, UrtraceWarning
from urtrace.read import excerpt
from urtrace.read.losses import COUNTERS, UNTIMED
from urtrace.read.process import Process
from urtrace.record import bridge, directory
from urtrace.record.attach import Attachment
from urtrace.record.ranges import Range

if TYPE_CHECKING:
    from urtrace.trace import Trace

_UNFINISHED = "unfinished"
_UNTIMED = (
    "some commands have no device times: they were still running, or their queue is older than the "
    "first `urtrace.record()`. Enter one before making queues, or start Python with `urtrace run`"
)


class _Process:
    """The blocks that are open, and the collector that they share."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.attachment: Attachment | None = None
        self.blocks: list[Recording] = []

    def connect(self) -> str:
        if not self.attachment and not bridge.find():
            self.attachment = Attachment()
            self.settle()
        found = bridge.find()
        if not found or (self.attachment and self.attachment.problem):
            problem = self.attachment and self.attachment.problem
            raise UrtraceError(f"cannot record: {problem}; start Python with `urtrace run`")
        return bridge.trace_path(found)

    def settle(self) -> bool:
        """Records as the open blocks need. Returns whether that is with call sites."""
        found = bridge.find()
        stacks = any(block.stacks for block in self.blocks)
        stacks = bool(found and found.control_switch_stacks(stacks))
        if self.attachment:
            Range.silenced = not self.blocks
            (self.attachment.resume if self.blocks else self.attachment.pause)()
        return stacks

    def missed(self) -> dict[str, str]:
        return self.attachment.missed() if self.attachment else {}

    def unlock_in_child(self) -> None:
        self.lock = threading.RLock()


_process = _Process()
os.register_at_fork(after_in_child=_process.unlock_in_child)


def attach() -> None:
    """Loads the collector, if the process has none, without recording anything."""
    with _process.lock:
        _process.connect()


def missed() -> dict[str, str]:
    """The layers that it came too late for, and why."""
    return _process.missed()


class Recording:
    """Records the calls that any thread of this process makes inside the `with` block.

    `output` is a new or empty directory to keep the trace in. With `stacks`, each call has a site.
    """

    def __init__(self, output: str | os.PathLike[str] | None = None, *, stacks: bool = False):
        self.stacks = stacks
        self._output = output
        self._start: excerpt.Moment | None = None
        self._ended = False

    def __enter__(self) -> Self:
        if self._start:
            raise UrtraceError("a recording is used once: call urtrace.record() again")
        with _process.lock:
            self._whole, self._pid = _process.connect(), os.getpid()
            self._missed = _process.missed()
            if self._missed and _process.attachment and not _process.attachment.hooked_anything():
                raise UrtraceError(f"nothing can be recorded. {'. '.join(self._missed.values())}")
            _warn(self._missed.values())
            self._make_directory()
            _process.blocks.append(self)
            try:
                _warn(self._begin())
            except BaseException:
                self._leave()
                directory.discard(self._folder.path)
                raise
        return self

    def __exit__(self, *_: object) -> None:
        if os.getpid() != self._pid or not self._start:
            return
        with _process.lock:
            if found := bridge.find():
                found.control_harvest()
            ended, counted = time.monotonic_ns(), excerpt.counted_so_far(self._whole)
            self._leave()
            missed = _process.missed()
            notes = [f"late={layer}" for layer in missed] + ["excerpt=1"]
            try:
                end = excerpt.Moment(ended, counted)
                excerpt.write(self._whole, self._folder.path, self._start, end, notes)
            except OSError as error:
                raise UrtraceError(f"cannot write the trace: {error}") from error
            self._ended = True
            if _process.attachment and not _process.blocks:
                _process.attachment.forget_calls()
        _warn(why for layer, why in missed.items() if layer not in self._missed)
        if _process.attachment and _process.attachment.came_after_runtime:
            _warn([_UNTIMED] * any(self._has_untimed(process) for process in counted.values()))

    @property
    def path(self) -> Path:
        """The trace's directory. A temporary one lasts as long as this object or its `trace`."""
        if not self._ended:
            raise UrtraceError("a recording has its trace once the `with` block has ended")
        return Path(self._folder.path)

    @cached_property
    def trace(self) -> "Trace":
        from urtrace.trace import Trace

        trace = Trace(self.path)
        weakref.finalize(trace.source, id, self._folder)  # keeps the folder as long as the source
        return trace

    def so_far(self) -> "Trace":
        """A copy of the calls up to now, from inside the block."""
        from urtrace.trace import Trace

        if self._ended or not self._start:
            return self.trace
        folder = _Folder(None)
        with _process.lock:
            end = excerpt.Moment(time.monotonic_ns(), excerpt.counted_so_far(self._whole))
            excerpt.write(self._whole, folder.path, self._start, end, ["excerpt=1"])
        trace = Trace(Path(folder.path))
        weakref.finalize(trace.source, id, folder)
        return trace

    def _make_directory(self) -> None:
        self._folder = _Folder(self._output)
        # If the process dies in the block, this leads to its calls.
        with contextlib.suppress(OSError):
            os.symlink(self._whole, f"{self._folder.path}/{_UNFINISHED}")

    def _begin(self) -> list[str]:
        problems = []
        if not _process.settle() and self.stacks:
            problems.append("call sites are not recorded: add --stacks to `urtrace run`")
        if os.path.exists(f"{self._whole}/paused"):
            problems.append(f"no calls are recorded until `urtrace resume {self._whole}`")
        if found := bridge.find():
            found.control_begin_block()
        counted = excerpt.counted_so_far(self._whole)
        if not any(process.pid == self._pid for process in counted.values()):
            raise UrtraceError(f"cannot record: nothing can be written to {self._whole}")
        for process in counted.values():
            lost = [n for n in excerpt.LASTING if process.counters[n] and process.pid == self._pid]
            problems += (f"the trace will be incomplete: {COUNTERS[number]}" for number in lost)
        self._start = excerpt.Moment(time.monotonic_ns(), counted)
        return problems

    def _has_untimed(self, process: Process) -> bool:
        before = self._start and self._start.processes.get(process.name)
        number = COUNTERS.index(UNTIMED)
        return bool(before and process.counters[number] > before.counters[number])

    def _leave(self) -> None:
        _process.blocks.remove(self)
        _process.settle()
        with contextlib.suppress(OSError):
            os.unlink(f"{self._folder.path}/{_UNFINISHED}")


class _Folder:
    def __init__(self, output: str | os.PathLike[str] | None) -> None:
        if output is None:
            output = tempfile.mkdtemp(prefix="urtrace-block-")
            weakref.finalize(self, _remove, output, os.getpid())
        self.path = directory.create(os.fspath(output), sys.orig_argv, None, paused=False)


def _remove(path: str, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(path, ignore_errors=True)


def _warn(problems: Iterable[str]) -> None:
    for problem in problems:
        warnings.warn(problem, UrtraceWarning, stacklevel=3)
