"""What stands for a process: its resource, its span, and the roots of its later traces."""

import os
import re
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from opentelemetry.sdk.resources import OTELResourceDetector, Resource

from urtrace.analysis.batch import Batch
from urtrace.export.columns import Integers, coded, constant
from urtrace.export.otlp.ids import Ids, Kind
from urtrace.export.otlp.model import Attribute, Link, Spans
from urtrace.read.process import Process


def resource_of(process: Process) -> Mapping[str, Any]:
    """The command line stays here: it often holds secrets."""
    known: dict[str, str | int | None] = {
        "service.name": process.env.get("OTEL_SERVICE_NAME") or _program(process),
        "service.instance.id": process.name.encode(errors="replace").decode(),
        "host.name": process.host,
        "process.pid": process.pid,
        "process.parent_pid": process.parent_pid,
        "process.executable.name": os.path.basename(process.executable),
        "process.executable.path": process.executable,
        "urtrace.rank": process.rank,
        **{f"urtrace.release.{api}": release for api, release in process.releases.items()},
    }
    resource = Resource({key: value for key, value in known.items() if value not in (None, "")})
    return resource.merge(OTELResourceDetector().detect()).attributes


def root_spans(
    batch: Batch, ids: Ids, bounds: Mapping[tuple[int, int], tuple[int, int]], last_seen: Integers
) -> Iterator[Spans]:
    """Part 0's root is the process's own span, which lasts as long as the process."""
    if not batch.processes:
        return
    roots = {(n, 0): (p.start_ns, int(last_seen[n])) for n, p in enumerate(batch.processes)}
    for (number, _), (first, last) in bounds.items():
        start, end = roots[number, 0]
        roots[number, 0] = min(start, first), max(end, last)
    roots = dict(sorted({**bounds, **roots}.items()))
    (process, part), (starts, ends) = np.array(list(roots)).T, np.array(list(roots.values())).T
    own, rows = part == 0, len(roots)
    names = [_program(batch.processes[n]) + (" (continued)" if p else "") for n, p in roots]
    callers = np.array([caller.span_id for caller in ids.callers], np.uint64)
    attributes: list[Attribute] = [("urtrace.part", coded(part))]
    for cause, count in batch.losses.items():
        key = "urtrace.lost." + re.sub("[^a-z]+", "_", cause.lower().replace("'", ""))
        attributes.append((key, constant(count, rows, pa.int64()).only(own)))

    def link(to: Integers, where: Any) -> Link:
        return Link(ids.traces(process, to), ids.spans(Kind.PART, process, np.where(where, to, -1)))

    earlier, later = np.roll(part, 1), np.roll(part, -1)
    yield Spans(
        process,
        ids.traces(process, part),
        ids.spans(Kind.PART, process, part),
        callers[process] * own,
        coded(pa.array(names)),
        starts,
        ends,
        constant(None, rows),
        attributes,
        [link(part * 0, ~own), link(earlier, ~own & (earlier > 0)), link(later, later > 0)],
    )


def _program(process: Process) -> str:
    """A script's name says more than its interpreter's."""
    first, *rest = process.command or [process.executable]
    scripts = [word for word in rest[:3] if word.endswith(".py")]
    name = os.path.basename(first)
    return (
        os.path.basename(scripts[0]) if scripts and name.startswith("python") else name or "unknown"
    )
