"""What stands for a process: its resource, its span, and the roots of its later traces."""

import os
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from opentelemetry.sdk.resources import OTELResourceDetector, Resource

from urtrace.analysis.batch import Batch
from urtrace.export.columns import Integers, Mask, coded, constant
from urtrace.export.otlp.ids import Ids
from urtrace.export.otlp.model import Attribute, Links, SpanIds, Spans
from urtrace.export.otlp.parts import Bounds
from urtrace.read.process import Process
from urtrace.version import VERSION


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
        "telemetry.sdk.name": "urtrace",
        "telemetry.sdk.language": "python",
        "telemetry.sdk.version": VERSION,
        "urtrace.rank": process.rank,
        **{f"urtrace.release.{api}": release for api, release in process.releases.items()},
    }
    resource = Resource({key: value for key, value in known.items() if value not in (None, "")})
    return resource.merge(OTELResourceDetector().detect()).attributes


def with_processes(bounds: Bounds, batch: Batch, alive: Integers) -> Bounds:
    """Part 0's root is the process's own span, which lasts as long as the process."""
    for number, process in enumerate(batch.processes):
        first, last = bounds.get((number, 0), (process.start_ns, 0))
        bounds[number, 0] = min(first, process.start_ns), max(last, int(alive[number]))
    return bounds


def root_spans(batch: Batch, ids: Ids, roots: Bounds, latest: Mapping[int, int]) -> Spans:
    (process, part), (starts, ends) = np.array(list(roots)).T, np.array(list(roots.values())).T
    own, rows = part == 0, len(roots)
    names = [_program(batch.processes[n]) + (" (continued)" if p else "") for n, p in roots]
    attributes: list[Attribute] = [("urtrace.part", coded(part))]
    for cause, count in batch.losses.items():
        key = "urtrace.lost." + re.sub("[^a-z]+", "_", cause.lower().replace("'", ""))
        attributes.append((key, constant(count, rows, pa.int64()).only(own)))

    def link(to: Integers, where: Mask) -> tuple[Integers, SpanIds]:
        return np.flatnonzero(where), ids.roots(process[where], to[where])

    goes_on = np.array([p < latest[n] for n, p in roots])
    parents = ids.parents[2, process] * own
    apart = np.flatnonzero(own & (parents == 0))
    links = link(part * 0, ~own), link(part - 1, part > 1), link(part + 1, goes_on)
    return Spans(
        process,
        ids.roots(process, part),
        parents,
        coded(pa.array(names)),
        starts,
        ends,
        constant(None, rows),
        attributes,
        Links.of(*links, (apart, ids.callers[:, process[apart]])),
    )


def _program(process: Process) -> str:
    """A script's name says more than its interpreter's."""
    first, *rest = process.command or [process.executable]
    scripts = [word for word in rest[:3] if word.endswith(".py")]
    name = os.path.basename(first)
    return (
        os.path.basename(scripts[0]) if scripts and name.startswith("python") else name or "unknown"
    )
