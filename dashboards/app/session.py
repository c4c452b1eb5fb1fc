"""The traces that the viewer shows, and the threads that read them."""

import threading
import time
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path

from urtrace.analysis.comparison import Change, compare
from urtrace.analysis.parting import Parting
from urtrace.dashboards.index import Index
from urtrace.errors import UrtraceError

FIRST_PAGE_SECONDS = 4


class Session:
    def __init__(self, paths: list[Path]) -> None:
        self.indexes = [Index(path) for path in paths]
        self.changes: list[Change] | None = None
        self.parting: Parting | None = None
        self.failure = ""
        self.shown = threading.Event()
        self._readers: list[threading.Thread] = []
        self._comparer = self._thread(self._compare)

    @property
    def busy(self) -> bool:
        return any(thread.is_alive() for thread in (*self._readers, self._comparer))

    def start(self, follow: bool) -> None:
        # On few cores, reading a large trace would hold up the browser's first page.
        deadline = time.monotonic() + FIRST_PAGE_SECONDS

        def give_way() -> None:
            self.shown.wait(max(0, deadline - time.monotonic()))

        for index in self.indexes:
            live = follow or index.growing or not index.source.processes
            read = partial(index.follow, follow) if live else partial(index.build, True, give_way)
            self._readers.append(self._thread(read))
            self._readers[-1].start()
        if len(self.indexes) > 1:
            self._comparer.start()

    def _compare(self) -> None:
        for reader in self._readers:
            reader.join()
        found = compare(self.indexes[0].source, self.indexes[1].source)
        changes, self.parting = found.changes, found.parting
        self.changes = changes

    def _thread(self, work: Callable[[], object]) -> threading.Thread:
        def reporting() -> None:
            try:
                work()
            except (UrtraceError, OSError) as error:
                self.failure = str(error)
            except Exception as error:  # noqa: BLE001 (or the page would pass for complete)
                self.failure = repr(error)
                traceback.print_exc()

        return threading.Thread(target=reporting, daemon=True)
