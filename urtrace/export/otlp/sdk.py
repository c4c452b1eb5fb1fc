"""A trace's spans as opentelemetry-sdk's objects, for any of its exporters."""

from collections.abc import Iterator
from itertools import islice

import pyarrow as pa
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan
from opentelemetry.sdk.trace.export import SpanExporter, SpanExportResult
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import Link, SpanContext, Status, StatusCode, TraceFlags

from urtrace.analysis.batch import batches
from urtrace.errors import UrtraceError
from urtrace.export.columns import Coded
from urtrace.export.otlp.model import Mapping, SpanIds, Spans
from urtrace.export.otlp.roots import resource_of
from urtrace.export.otlp.spans import Mapper
from urtrace.read.source import Source
from urtrace.version import VERSION

BATCH = 512  # what the SDK gives an exporter at a time
_SCOPE = InstrumentationScope("urtrace", VERSION)
_SAMPLED = TraceFlags(TraceFlags.SAMPLED)


def export(source: Source, exporter: SpanExporter, mapping: Mapping) -> int:
    if mapping.spans_per_trace < 1 or not 0 <= mapping.ratio <= 1:
        raise UrtraceError("spans_per_trace must be at least 1, and ratio from 0 to 1")
    spans, sent = readable_spans(source, mapping), 0
    while some := list(islice(spans, BATCH)):
        if exporter.export(some) != SpanExportResult.SUCCESS:
            unsent = len(some) + sum(1 for _ in spans)
            raise UrtraceError(f"the exporter failed: {sent} spans sent, {unsent} unsent")
        sent += len(some)
    exporter.force_flush()
    return sent


def readable_spans(source: Source, mapping: Mapping) -> Iterator[ReadableSpan]:
    mapper = Mapper(mapping)
    resources = [Resource(resource_of(process)) for process in source.processes]
    for batch in batches(source):
        for spans in mapper.advance(batch).spans:
            yield from _objects(spans, resources)


def _objects(spans: Spans, resources: list[Resource]) -> Iterator[ReadableSpan]:
    links: dict[int, list[Link]] = {}
    if spans.links:
        for row, target in zip(spans.links.rows.tolist(), _contexts(spans.links.ids), strict=True):
            links.setdefault(row, []).append(Link(target))
    attributes = [(key, _python(column)) for key, column in spans.attributes]
    names, errors = _python(spans.name), _python(spans.error)
    numbers = spans.process, spans.parent_id.view("u8"), spans.start_ns, spans.end_ns
    rows = zip(_contexts(spans.ids), *(column.tolist() for column in numbers), strict=True)
    for row, (context, process, parent, start, end) in enumerate(rows):
        yield ReadableSpan(
            names[row],
            context,
            SpanContext(context.trace_id, parent, False, _SAMPLED) if parent else None,
            resources[process],
            {key: values[row] for key, values in attributes if values[row] is not None},
            links=links.get(row, ()),
            status=Status() if errors[row] is None else Status(StatusCode.ERROR, errors[row]),
            start_time=start,
            end_time=end,
            instrumentation_scope=_SCOPE,
        )


def _contexts(ids: SpanIds) -> Iterator[SpanContext]:
    for high, low, span in zip(*ids.astype("u8").tolist(), strict=True):
        yield SpanContext(high << 64 | low, span, False, _SAMPLED)


def _python(column: Coded) -> list:  # type: ignore[type-arg]
    values = column.values
    texts = values.cast(pa.large_string()) if pa.types.is_large_binary(values.type) else values
    distinct = texts.to_pylist()
    return [distinct[code] for code in column.codes.tolist()]
