"""The log of each failed build."""

import contextlib
import zlib

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.parameters import Parameters, has_contents
from urtrace.analysis.rules.sources import Sources
from urtrace.analysis.scan import Scan
from urtrace.errors import UrtraceError
from urtrace.read.arrays import Array, lookup
from urtrace.read.signatures import Signature

MARK = "urtrace_build_log"
MAX_LOG = 1 << 20


def _has_log(signature: Signature) -> bool:
    return roles.gives_log(signature) or signature.name == MARK


def _may_have_log(signature: Signature) -> bool:
    """A build that was given a callback returns early, and its failure shows only afterwards."""
    return roles.builds(signature) or roles.reports_build(signature)


class BuildLogs:
    """A log follows its build: in the collector's mark, or in the application's own query."""

    def __init__(self) -> None:
        self._sources = Sources()
        self._by_lane: dict[int, int] = {}  # the latest failed build
        self._logs: dict[int, str] = {}
        self._texts: dict[str, str] = {}

    def add(self, scan: Scan, failed: Array) -> None:
        frame = scan.frame
        self._sources.add(scan)
        builds = failed[scan.having(_may_have_log)[failed]].tolist()
        if not builds and not self._by_lane:
            return
        events: list[tuple[int, str | None]] = [(row, None) for row in builds]
        for signature, rows in frame.groups(lambda s: _has_log(s) and has_contents(s)):
            logs = Parameters(frame, signature, rows).contents()
            events += ((row, digest) for row, kind, digest in logs if kind == "log")
        for row, digest in sorted(events, key=lambda event: event[0]):
            lane = int(frame.lane[row])
            if not digest:
                self._by_lane[lane] = int(frame.id[row])
            elif lane in self._by_lane and (text := self._read(scan, digest)):
                self._logs[self._by_lane.pop(lane)] = text

    def of(self, call: int) -> str | None:
        return self._logs.get(call)

    def sources(self, scan: Scan, programs: Array) -> Array:
        """A number that is equal for programs with the same source."""
        ids = lookup(scan.ids, programs).tolist()
        return np.array([zlib.crc32(repr(self._sources.of(one)).encode()) for one in ids])

    def _read(self, scan: Scan, digest: str) -> str | None:
        if digest not in self._texts:
            with contextlib.suppress(UrtraceError):
                data = scan.batch.contents.read(digest, MAX_LOG)
                self._texts[digest] = data.decode(errors="backslashreplace").strip("\0 \n")
        return self._texts.get(digest)
