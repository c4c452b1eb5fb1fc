"""`run --otlp`: exports from a thread of the launcher, while the program runs."""

import os
import threading

from urtrace.cli import complain, otlp
from urtrace.record import directory
from urtrace.record.launch import Run

TYPE_CHECKING = False
if TYPE_CHECKING:
    from urtrace.export.otlp.exporter import Export


class LiveExport:
    """The program only ever writes to its trace, so nothing that happens here can hold it up."""

    def __init__(self, plan: otlp.Plan, started: Run) -> None:
        self._plan, self._started = plan, started
        self._ended = threading.Event()
        self._export: Export | None = None
        self._thread = threading.Thread(target=self._send, daemon=True)
        # The ranks of a job share a trace, which the first sends for all.
        self._claim = os.path.join(started.trace, "ranks", "exporter")
        if not started.rank or directory.write_new(self._claim):
            self._thread.start()

    def finish(self) -> None:
        self._ended.set()
        try:
            if self._thread.ident:
                self._thread.join()
                if self._started.rank:  # one that starts only now must send for itself
                    os.unlink(self._claim)
        finally:
            if self._export:
                otlp.account(self._export)

    def _is_over(self) -> bool:
        trace, rank = self._started.trace, self._started.rank
        return self._ended.is_set() and (not rank or directory.others_done(trace, rank))

    def _send(self) -> None:
        try:
            trace = self._started.trace
            self._export = self._plan.prepare(trace, lambda: not self._is_over(), from_start=False)
            self._export.run(lambda _: None, self._is_over)
        except Exception as error:  # noqa: BLE001
            complain(f"stopped exporting: {error}")
