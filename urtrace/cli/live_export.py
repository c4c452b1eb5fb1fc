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
        if not started.rank or directory.write_new(
            os.path.join(started.trace, "ranks", "exporter")
        ):
            self._thread.start()

    def finish(self) -> None:
        self._ended.set()
        try:
            if self._thread.ident:
                self._thread.join()
        finally:
            if self._export:
                otlp.account(self._export)

    def _is_over(self) -> bool:
        started = self._started
        return self._ended.is_set() and (not started.rank or directory.all_done(started.trace))

    def _send(self) -> None:
        try:
            trace = self._started.trace
            self._export = self._plan.prepare(trace, lambda: not self._is_over(), from_start=False)
            self._export.run(lambda _: None, self._is_over)
        except Exception as error:  # noqa: BLE001
            complain(f"stopped exporting: {error}")
