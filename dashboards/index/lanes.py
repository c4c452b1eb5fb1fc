"""Which lanes a trace has, and in what order."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from os.path import basename

from urtrace.dashboards.index.device import UNTIMED
from urtrace.dashboards.index.memory import Curve
from urtrace.dashboards.index.spans import Row, Spans
from urtrace.read.process import Process
from urtrace.spec import overlay

DEVICE, MEMORY, THREAD = _SECTIONS = "device", "memory", "thread"
_APIS = {api: said.about.label for api, said in overlay.every().items()} | {"ur_adapter": "adapter"}


@dataclass
class Lane:
    section: str
    process: int
    title: str
    detail: str
    rows: list[tuple[str, Row, str]] = field(default_factory=list)  # layer, row and label
    curve: Curve | None = None
    top: int = 0
    height: int = 0

    @property
    def name(self) -> str:
        return ", ".join(filter(None, (self.title, self.detail)))

    def matches(self, search: str) -> bool:
        """A number must match whole, so that rank 1 is not rank 12."""
        own = self.name if self.section != DEVICE else f"device queue {self.name}"
        words = search.strip().lower()
        return bool(re.search(re.escape(words) + r"(?!\d)" * words[-1:].isdigit(), own.lower()))


def lanes_of(processes: list[Process], spans: dict[str, Spans], curves: list[Curve]) -> list[Lane]:
    """Each process's first thread, then its queues and memory, then its other threads."""
    lanes: dict[tuple[int, str, str], Lane] = {}
    owners = list(map(_owner, processes))

    def lane(process: int, section: str, name: str) -> Lane:
        if (process, section, name) not in lanes:
            title, _, place = name.partition(" on ")
            owner = owners[process] if len(processes) > 1 else ""
            if section == THREAD:
                place, owner = owners[process], basename(processes[process].executable)
            lanes[process, section, name] = Lane(
                section, process, title, ", ".join(filter(None, (place, owner)))
            )
        return lanes[process, section, name]

    for layer in ("ranges", "calls"):
        for row, label in _rows(spans[layer]):
            lane(row.process, THREAD, f"Thread {row.lane}").rows.append((layer, row, label))
    for row, _ in _rows(spans["commands"]):
        if row.level != UNTIMED:
            lane(row.process, DEVICE, str(row.lane)).rows.append(("commands", row, "work"))
    for curve in curves:
        lane(curve.process, MEMORY, curve.name).curve = curve
    leading = {lane.process: lane for lane in reversed(lanes.values()) if lane.section == THREAD}

    def place_of(lane: Lane) -> tuple[int, int]:
        return lane.process, -1 if lane is leading.get(lane.process) else _SECTIONS.index(
            lane.section
        )

    return sorted(lanes.values(), key=place_of)


def _owner(process: Process) -> str:
    return f"pid {process.pid}" if process.rank is None else f"rank {process.rank}"


def _rows(spans: Spans) -> Iterator[tuple[Row, str]]:
    for row, apis in sorted(spans.apis.copy().items(), key=lambda item: item[0].level):
        labels = list(dict.fromkeys(_APIS.get(api, api) for api in apis))
        yield row, "+".join(labels[:2]).replace("OpenCL+", "CL+").replace("+OpenCL", "+CL")
