"""Single calls in full, for the report."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from urtrace.dashboards.index import Index
from urtrace.dashboards.index.details import describe
from urtrace.export.calls import FATES

_MOST_TEXT = 160  # of an argument


class CallLine(NamedTuple):
    id: int
    start_ns: int  # from the origin
    duration_ns: int | None
    thread: str
    depth: int
    function: str
    inputs: str
    outputs: str
    outcome: str
    bad: bool
    site: str | None


class CallLines:
    def __init__(self, index: Index) -> None:
        self._index = index

    def each(self, numbers: Iterable[int]) -> list[CallLine]:
        return list(map(self.one, numbers))

    def one(self, number: int) -> CallLine:
        index, call = self._index, describe(self._index, number)
        process, tid, depth = call.kind.row
        owner, site = index.source.processes[process], index.objects.site(number)
        inputs, outputs = (
            ", ".join(f"{a.name}={_value(a.text)}" for a in call.arguments or [] if a.output == way)
            for way in (False, True)
        )
        ended = call.duration_ns is not None
        return CallLine(
            number, call.start_ns - index.origin, call.duration_ns, f"{owner.pid}:{tid}", depth,
            call.kind.name, inputs, outputs, call.kind.result if ended else FATES[owner.running],
            call.kind.failed or not ended, str(site["place"]) if site else None,
        )  # fmt: skip


def _value(text: str) -> str:
    """A report is handed to others, so the bytes of the program's data stay out of it."""
    text = re.sub("<((?:[0-9a-f]{2})+)>", lambda match: f"<{len(match[1]) // 2} bytes>", text)
    return text if len(text) <= _MOST_TEXT else f"{text[:_MOST_TEXT]}…"
