"""Spans in OTLP's protobuf encoding, a column at a time.

The field numbers are those of opentelemetry/proto/trace/v1/trace.proto and common.proto.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope

from urtrace.export.columns import BYTES, as_is, coded, from_buffer, from_rows, glue, numbers
from urtrace.export.otlp.model import Link, SpanIds, Spans
from urtrace.export.rows import Piece, join_with_sizes

_VARINT, _FIXED64, _BYTES = 0, 1, 2
_RESOURCE_SPANS, _RESOURCE, _RESOURCE_ATTRIBUTES, _SCOPE_SPANS, _SCOPE, _SPANS = 1, 1, 1, 2, 1, 2
_TRACE_ID, _SPAN_ID, _PARENT_ID, _NAME, _KIND, _START, _END = 1, 2, 4, 5, 6, 7, 8
_ATTRIBUTES, _LINKS, _STATUS = 9, 13, 15
_KEY, _VALUE = 1, 2
_STRING, _BOOL, _INT, _DOUBLE = 1, 2, 3, 4
_STATUS_MESSAGE, _STATUS_CODE = 2, 3
_KIND_INTERNAL, _CODE_ERROR = 1, 2
_FEW = 32  # values, for which a loop costs less than Arrow's operations


def encode(spans: Spans) -> Iterator[pa.Array]:
    """Each span as an entry of ScopeSpans.spans, in blocks of rows."""
    body = [
        spans.trace_id.map(partial(_fields, _TRACE_ID)),
        spans.name.map(partial(_fields, _NAME)),
        spans.error.map(_statuses),
        *(column.map(partial(_attributes, _ATTRIBUTES, key)) for key, column in spans.attributes),
        *(as_is(_links(link)) for link in spans.links),
    ]
    body.sort(key=lambda piece: len(piece.values))  # so that the short tables fold into one
    fixed = [
        _span_ids(_SPAN_ID, spans.span_id),
        (_tag(_START, _FIXED64), spans.start_ns.astype("<u8")),
        (_tag(_END, _FIXED64), spans.end_ns.astype("<u8")),
    ]
    parents = _span_ids(_PARENT_ID, spans.parent_id)
    if spans.parent_id.all():
        fixed.append(parents)
    else:
        body.append(as_is(_packed(parents)).only(spans.parent_id != 0))
    kind = _tag(_KIND, _VARINT) + _varint(_KIND_INTERNAL)
    pieces: list[Piece] = [kind, *body, as_is(_packed(*fixed))]
    return join_with_sizes(pieces, len(spans.span_id), partial(_each, partial(_head, _SPANS)))


def encode_resource(attributes: Mapping[str, Any]) -> bytes:
    entries = [_attributes(_RESOURCE_ATTRIBUTES, k, pa.array([v])) for k, v in attributes.items()]
    return _field(_RESOURCE, b"".join(entry[0].as_py() for entry in entries))


def encode_request(spans: Mapping[bytes, list[memoryview]]) -> bytes:
    """An ExportTraceServiceRequest, from encoded spans by their encoded resource."""
    scope = _field(_SCOPE, InstrumentationScope(name="urtrace").SerializeToString())
    parts: list[bytes | memoryview] = []
    for resource, encoded in spans.items():
        size = sum(map(len, encoded))
        head = resource + _head(_SCOPE_SPANS, len(scope) + size) + scope
        parts += [_head(_RESOURCE_SPANS, len(head) + size), head, *encoded]
    return b"".join(parts)


def _attributes(number: int, key: str, values: pa.Array) -> pa.Array:
    kind = values.type
    if pa.types.is_boolean(kind) or pa.types.is_integer(kind):
        payloads = _varints(numbers(values.cast(pa.int64())).view(np.uint64))
        tag = _tag(_BOOL if pa.types.is_boolean(kind) else _INT, _VARINT)
    elif pa.types.is_floating(kind):
        payloads, tag = from_rows(numbers(values).astype("<f8")), _tag(_DOUBLE, _FIXED64)
    else:
        payloads, tag = values, b""
    if tag and values.null_count:
        payloads = pc.if_else(values.is_valid(), payloads, None)
    return _prefixed(payloads, partial(_attribute_prefix, number, key, tag))


@lru_cache(1 << 16)
def _attribute_prefix(number: int, key: str, tag: bytes, size: int) -> bytes:
    """All of a KeyValue but its last `size` bytes, which are a string unless there is a tag."""
    value = tag or _head(_STRING, size)
    pair = _field(_KEY, key.encode()) + _head(_VALUE, len(value) + size) + value
    return _head(number, len(pair) + size) + pair


def _statuses(messages: pa.Array) -> pa.Array:
    code = _tag(_STATUS_CODE, _VARINT) + _varint(_CODE_ERROR)

    def prefix(size: int) -> bytes:
        status = code + _head(_STATUS_MESSAGE, size)
        return _head(_STATUS, len(status) + size) + status

    return _prefixed(messages, prefix)


def _links(link: Link) -> pa.Array:
    target = _packed(_span_ids(_SPAN_ID, link.span_id))
    links = _fields(_LINKS, glue(_fields(_TRACE_ID, link.trace_id.plain()), target))
    return pc.if_else(link.span_id != 0, links, None)


def _span_ids(number: int, ids: SpanIds) -> tuple[bytes, NDArray[Any]]:
    return _head(number, ids.itemsize), ids.astype(">u8")


def _fields(number: int, payloads: pa.Array) -> pa.Array:
    return _prefixed(payloads, partial(_head, number))


def _prefixed(payloads: pa.Array, prefix: Callable[[int], bytes]) -> pa.Array:
    """Each payload after what `prefix` makes of its size."""
    payloads = payloads if payloads.type == BYTES else payloads.cast(BYTES)
    if len(payloads) <= _FEW:
        few = [p if p is None else prefix(len(p)) + p for p in payloads.to_pylist()]
        return pa.array(few, BYTES)
    prefixes = coded(pc.binary_length(payloads)).map(partial(_each, prefix))
    return glue(
        prefixes.values[0].as_py() if len(prefixes.values) == 1 else prefixes.plain(), payloads
    )


def _each(prefix: Callable[[int], bytes], sizes: pa.Array) -> pa.Array:
    return pa.array([prefix(size or 0) for size in sizes.to_pylist()], BYTES)


def _packed(*fields: tuple[bytes, NDArray[Any]]) -> pa.Array:
    """Fields of a fixed width, each after its tag."""
    parts = [part for tag, values in fields for part in (np.array(np.void(tag)), values)]
    rows = np.empty(len(fields[0][1]), [(f"f{i}", part.dtype) for i, part in enumerate(parts)])
    for i, part in enumerate(parts):
        rows[f"f{i}"] = part
    return from_rows(rows)


def _varints(values: NDArray[np.uint64]) -> pa.Array:
    width = max(1, -(-int(values.max(initial=0)).bit_length() // 7))
    groups, sizes = np.empty((len(values), width), np.uint8), np.ones(len(values), np.int64)
    for position in range(width):
        more = values > 0x7F
        groups[:, position] = values.astype(np.uint8) & 0x7F | more.view(np.uint8) << 7
        sizes += more
        values = values >> np.uint64(7)
    if (sizes == width).all():
        return from_rows(groups)
    return from_buffer(groups[np.arange(width) < sizes[:, None]], np.r_[0, sizes.cumsum()])


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _tag(number: int, wire_type: int) -> bytes:
    return _varint(number << 3 | wire_type)


def _head(number: int, size: int) -> bytes:
    return _tag(number, _BYTES) + _varint(size)


def _field(number: int, payload: bytes) -> bytes:
    return _head(number, len(payload)) + payload
