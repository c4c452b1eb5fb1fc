"""Sends a whole trace."""

import contextlib
from collections.abc import Callable
from typing import NamedTuple

import pyarrow as pa

from urtrace.analysis.batch import batches
from urtrace.export.otlp import protobuf
from urtrace.export.otlp.model import Spans
from urtrace.export.otlp.roots import resource_of
from urtrace.export.otlp.sender import Delivery, Sender
from urtrace.export.otlp.settings import Settings
from urtrace.export.otlp.spans import Mapper
from urtrace.export.values import Outbound
from urtrace.read.arrays import split_by
from urtrace.read.source import Source


class Options(NamedTuple):
    spans_per_trace: int
    retry_seconds: float
    with_sources: bool
    with_values: bool


def send_trace(
    source: Source, settings: Settings, options: Options, advance: Callable[[int], None]
) -> tuple[Delivery, dict[str, int]]:
    """What became of the spans, and the trace's own losses. `advance` is told of each step."""
    style = Outbound(options.with_values, source.contents if options.with_sources else None)
    mapper = Mapper(source, options.spans_per_trace, style)
    resources = [protobuf.encode_resource(resource_of(process)) for process in source.processes]
    with contextlib.closing(Sender(settings, options.retry_seconds)) as sender:
        for batch in batches(source):
            for spans in mapper.spans(batch):
                _add(sender, resources, spans)
                advance(len(spans.span_id))
        sender.flush()
    return sender.delivery, batch.losses


def _add(sender: Sender, resources: list[bytes], spans: Spans) -> None:
    if sender.stopped:
        sender.delivery.unsent += len(spans.span_id)
    elif (spans.process == spans.process[0]).all():
        for block in protobuf.encode(spans):
            sender.add(resources[spans.process[0]], block)
    else:
        encoded = pa.concat_arrays(list(protobuf.encode(spans)))
        for process, rows in split_by(spans.process):
            sender.add(resources[process], encoded.take(rows))
