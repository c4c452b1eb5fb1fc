"""Spans in OTLP's protobuf encoding, a column at a time.

The field numbers are those of opentelemetry/proto/trace/v1/trace.proto and common.proto.
"""

import struct
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from google.protobuf.message import Message
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope

from urtrace.export import wire
from urtrace.export.columns import (
    BYTES,
    FEW,
    Coded,
    Integers,
    as_is,
    from_buffer,
    from_rows,
    numbers,
    offsets_of,
)
from urtrace.export.otlp.model import Links, SpanIds, Spans
from urtrace.export.pieces import Piece
from urtrace.export.rows import join_with_sizes
from urtrace.export.wire import FIXED64, VARINT, field, head, tag, varint
from urtrace.read.arrays import Array
from urtrace.version import VERSION

_RESOURCE_SPANS, _RESOURCE, _RESOURCE_ATTRIBUTES, _SCOPE_SPANS, _SCOPE, _SPANS = 1, 1, 1, 2, 1, 2
_TRACE_ID, _SPAN_ID, _PARENT_ID, _NAME, _START, _END = 1, 2, 4, 5, 7, 8
_ATTRIBUTES, _LINKS, _STATUS = 9, 13, 15
_KEY, _VALUE, _STRING, _STATUS_MESSAGE = 1, 2, 1, 2
_BOOL, _INT, _DOUBLE = tag(2, VARINT), tag(3, VARINT), tag(4, FIXED64)
_KIND_INTERNAL, _CODE_ERROR = tag(6, VARINT) + varint(1), tag(3, VARINT) + varint(2)
TAIL, _ORPHAN_TAIL = 56, 46


def encode(spans: Spans) -> Iterator[pa.Array]:
    """Each span as an entry of ScopeSpans.spans, in blocks of rows."""
    body: list[Piece] = [
        _KIND_INTERNAL,
        spans.name.map(partial(wire.fields, _NAME)),
        spans.error.map(partial(wire.prefixed, prefix=_status_prefix)),
        *(_attribute_piece(key, column) for key, column in spans.attributes),
    ]
    if spans.links:
        body.append(_links(spans.links, len(spans.span_id)))
    body.sort(key=lambda p: len(p.values) if isinstance(p, Coded) else 0)  # so that short ones fold
    ends = tails(spans.ids, spans.parent_id, spans.start_ns, spans.end_ns)
    if not spans.parent_id.all():
        ends = pc.if_else(spans.parent_id != 0, ends, pc.binary_slice(ends, 0, _ORPHAN_TAIL))
    body.append(as_is(ends))
    return join_with_sizes(body, len(spans.span_id), partial(wire.each, partial(head, _SPANS)))


def encode_rows(spans: Spans, rows: Array) -> Iterator[tuple[Array, pa.Array]]:
    """As `encode`, for some of the spans. Each block comes with its rows."""
    first = 0
    for block in encode(spans.take(rows)) if len(rows) else ():
        yield rows[first : first + len(block)], block
        first += len(block)


def tails(ids: SpanIds, parent_id: Integers, start_ns: Integers, end_ns: Integers) -> pa.Array:
    """The last TAIL bytes of each span that has a parent."""
    return wire.packed(
        *_context(ids),
        (tag(_START, FIXED64), start_ns.astype("<i8", copy=False)),
        (tag(_END, FIXED64), end_ns.astype("<i8", copy=False)),
        (head(_PARENT_ID, 8), parent_id.astype(">i8")),
    )


def span_attribute(key: str, value: object) -> bytes:
    return _attribute(_ATTRIBUTES, key, value)


def encode_messages(messages: Iterable[Message]) -> pa.Array:
    """Metrics or log records, whose requests have the same field numbers as those of spans."""
    return pa.array([field(_SPANS, message.SerializeToString()) for message in messages], BYTES)


def encode_resource(attributes: Mapping[str, Any]) -> bytes:
    entries = (_attribute(_RESOURCE_ATTRIBUTES, key, value) for key, value in attributes.items())
    return field(_RESOURCE, b"".join(entries))


def encode_request(spans: Mapping[bytes, list[memoryview]]) -> list[bytes | memoryview]:
    """A request in pieces, from encoded spans, metrics or log records by their resource."""
    scope = field(_SCOPE, InstrumentationScope(name="urtrace", version=VERSION).SerializeToString())
    parts: list[bytes | memoryview] = []
    for resource, encoded in spans.items():
        size = sum(map(len, encoded))
        start = resource + head(_SCOPE_SPANS, len(scope) + size) + scope
        parts += [head(_RESOURCE_SPANS, len(start) + size), start, *encoded]
    return parts


def _attribute_piece(key: str, column: Coded) -> Piece:
    if len(column.values) > FEW:
        return column.map(partial(_attributes, key))
    few = [span_attribute(key, value) for value in column.values.to_pylist()]
    return few[0] if len(few) == 1 else Coded(pa.array(few, BYTES), column.codes)


def _attribute(number: int, key: str, value: object) -> bytes:
    match value:
        case bytes():
            kind, payload = b"", value
        case str():
            kind, payload = b"", value.encode(errors="backslashreplace")
        case int():
            kind, payload = _BOOL if isinstance(value, bool) else _INT, varint(value % 2**64)
        case float():
            kind, payload = _DOUBLE, struct.pack("<d", value)
        case _:
            return b""
    return _attribute_prefix(number, key, kind, len(payload)) + payload


def _attributes(key: str, values: pa.Array) -> pa.Array:
    if pa.types.is_boolean(values.type) or pa.types.is_integer(values.type):
        payloads = wire.varints(numbers(values.cast(pa.int64())).view(np.uint64))
        kind = _BOOL if pa.types.is_boolean(values.type) else _INT
    elif pa.types.is_floating(values.type):
        payloads, kind = from_rows(numbers(values).astype("<f8")), _DOUBLE
    else:
        payloads, kind = values, b""
    if kind and values.null_count:
        payloads = pc.if_else(values.is_valid(), payloads, None)
    return wire.prefixed(payloads, partial(_attribute_prefix, _ATTRIBUTES, key, kind))


@lru_cache(1 << 16)
def _attribute_prefix(number: int, key: str, kind: bytes, size: int) -> bytes:
    """All of a KeyValue but its last `size` bytes, which are a string unless a kind is given."""
    value = kind or head(_STRING, size)
    pair = field(_KEY, key.encode()) + head(_VALUE, len(value) + size) + value
    return head(number, len(pair) + size) + pair


def _status_prefix(size: int) -> bytes:
    status = _CODE_ERROR + head(_STATUS_MESSAGE, size)
    return head(_STATUS, len(status) + size) + status


def _links(links: Links, rows: int) -> Coded:
    (before, high), *rest = context = _context(links.ids)
    size = sum(len(tagged) + words.itemsize for tagged, words in context)
    each = wire.packed((head(_LINKS, size) + before, high), *rest)
    ends = np.searchsorted(links.rows, np.arange(rows + 1))
    return as_is(from_buffer(each.buffers()[2], offsets_of(each)[ends]))


def _context(ids: SpanIds) -> list[tuple[bytes, Array]]:
    return list(zip((head(_TRACE_ID, 16), b"", head(_SPAN_ID, 8)), ids.astype(">i8"), strict=True))
