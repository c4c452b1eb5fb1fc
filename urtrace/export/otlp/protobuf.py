"""Spans in OTLP's protobuf encoding, a column at a time.

The field numbers are those of opentelemetry/proto/trace/v1/trace.proto and common.proto.
"""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from opentelemetry.proto.common.v1.common_pb2 import InstrumentationScope

from urtrace.export import columns
from urtrace.export.columns import BYTES, Coded, coded, from_rows, glue, numbers
from urtrace.export.otlp.model import Link, Spans

_VARINT, _FIXED64, _BYTES = 0, 1, 2
_RESOURCE_SPANS, _RESOURCE, _RESOURCE_ATTRIBUTES, _SCOPE_SPANS, _SCOPE, _SPANS = 1, 1, 1, 2, 1, 2
_TRACE_ID, _SPAN_ID, _PARENT_ID, _NAME, _KIND, _START, _END = 1, 2, 4, 5, 6, 7, 8
_ATTRIBUTES, _LINKS, _STATUS = 9, 13, 15
_KEY, _VALUE = 1, 2
_STRING, _BOOL, _INT, _DOUBLE = 1, 2, 3, 4
_STATUS_MESSAGE, _STATUS_CODE = 2, 3
_KIND_INTERNAL, _CODE_ERROR = 1, 2


def encode(spans: Spans) -> Iterator[pa.Array]:
    """Each span as an entry of ScopeSpans.spans, in blocks of rows."""
    rows = len(spans.span_id)
    fixed = _packed(
        (_tag(_SPAN_ID, _BYTES) + b"\x08", spans.span_id.astype(">u8")),
        (_tag(_START, _FIXED64), spans.start_ns.astype("<u8")),
        (_tag(_END, _FIXED64), spans.end_ns.astype("<u8")),
    )
    parents = _packed((_tag(_PARENT_ID, _BYTES) + b"\x08", spans.parent_id.astype(">u8")))
    body = [
        columns.constant(_tag(_KIND, _VARINT) + _varint(_KIND_INTERNAL), rows),
        spans.trace_id.map(partial(_fields, _TRACE_ID)),
        spans.name.map(partial(_fields, _NAME)),
        spans.error.map(_statuses),
        *(column.map(partial(_attributes, _ATTRIBUTES, key)) for key, column in spans.attributes),
        *(columns.as_is(_links(link)) for link in spans.links),
    ]
    body.sort(key=lambda piece: len(piece.values))  # so that the short tables fold into one
    body += [columns.as_is(fixed), columns.as_is(parents).only(spans.parent_id != 0)]
    sizes = coded(np.sum([columns.lengths(piece) for piece in body], axis=0))
    return columns.join_in_blocks([_prefixes(sizes, partial(_head, _SPANS)), *body], rows)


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
        member = _BOOL if pa.types.is_boolean(kind) else _INT
        payloads = _varints(numbers(values.cast(pa.int64())).view(np.uint64))
        start = partial(_only_tag, member, _VARINT)
    elif pa.types.is_floating(kind):
        payloads = from_rows(numbers(values).astype("<f8"))
        start = partial(_only_tag, _DOUBLE, _FIXED64)
    else:
        payloads, start = values.cast(BYTES), partial(_head, _STRING)

    def prefix(size: int) -> bytes:
        value = start(size)
        pair = _field(_KEY, key.encode()) + _head(_VALUE, len(value) + size) + value
        return _head(number, len(pair) + size) + pair

    if values.null_count:
        payloads = pc.if_else(values.is_valid(), payloads, None)
    return _prefixed(payloads, prefix)


def _statuses(messages: pa.Array) -> pa.Array:
    code = _tag(_STATUS_CODE, _VARINT) + _varint(_CODE_ERROR)
    return _fields(_STATUS, glue(_fields(_STATUS_MESSAGE, messages), code))


def _links(link: Link) -> pa.Array:
    target = _packed((_tag(_SPAN_ID, _BYTES) + b"\x08", link.span_id.astype(">u8")))
    links = _fields(_LINKS, glue(_fields(_TRACE_ID, link.trace_id.plain()), target))
    return pc.if_else(link.span_id != 0, links, None)


def _fields(number: int, payloads: pa.Array) -> pa.Array:
    return _prefixed(payloads.cast(BYTES), partial(_head, number))


def _prefixed(payloads: pa.Array, prefix: Callable[[int], bytes]) -> pa.Array:
    if len(payloads) <= 8:  # Arrow's cost per operation would be most of the work
        return pa.array(
            [p if p is None else prefix(len(p)) + p for p in payloads.to_pylist()], BYTES
        )
    return glue(_prefixes(coded(pc.binary_length(payloads)), prefix).plain(), payloads)


def _prefixes(sizes: Coded, prefix: Callable[[int], bytes]) -> Coded:
    return Coded(pa.array([prefix(n or 0) for n in sizes.values.to_pylist()], BYTES), sizes.codes)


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
        values = values >> 7
    if (sizes == width).all():
        return from_rows(groups)
    return columns.from_buffer(groups[np.arange(width) < sizes[:, None]], np.r_[0, sizes.cumsum()])


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + _varint(value >> 7)


def _tag(number: int, wire_type: int) -> bytes:
    return _varint(number << 3 | wire_type)


def _only_tag(number: int, wire_type: int, size: int) -> bytes:
    return _tag(number, wire_type)


def _head(number: int, size: int) -> bytes:
    return _tag(number, _BYTES) + _varint(size)


def _field(number: int, payload: bytes) -> bytes:
    return _head(number, len(payload)) + payload
