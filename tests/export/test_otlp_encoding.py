"""The column-wise encoder against opentelemetry-proto's own messages."""

from unittest import mock

import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from opentelemetry.proto.trace.v1.trace_pb2 import Span

from tests.export.receivers import attributes
from urtrace.export import wire
from urtrace.export.columns import BYTES, coded, data_of
from urtrace.export.otlp import protobuf
from urtrace.export.otlp.model import Links, Spans

TEXT = st.builds(
    lambda text, times: text * times, st.text(max_size=9), st.sampled_from([1, 15, 3000])
)
ID = st.integers(0, 2**64 - 1)
VALUES = {
    "int_value": (st.integers(-(2**63), 2**63 - 1), pa.int64()),
    "string_value": (TEXT, pa.string()),
    "bool_value": (st.booleans(), pa.bool_()),
    "double_value": (st.floats(allow_nan=False), pa.float64()),
}
ROW = st.fixed_dictionaries(
    {"trace": st.binary(min_size=16, max_size=16), "name": TEXT, "error": st.none() | TEXT}
    | {"span": ID, "parent": ID, "link": ID, "start": ID, "end": ID}
    | {key: st.none() | values for key, (values, _) in VALUES.items()}
)


def expected(row):
    return Span(
        trace_id=row["trace"],
        span_id=row["span"].to_bytes(8),
        parent_span_id=row["parent"].to_bytes(8) if row["parent"] else b"",
        name=row["name"],
        kind=Span.SPAN_KIND_INTERNAL,
        start_time_unix_nano=row["start"],
        end_time_unix_nano=row["end"],
        status=None
        if row["error"] is None
        else {"code": "STATUS_CODE_ERROR", "message": row["error"]},
        attributes=[{"key": k, "value": {k: row[k]}} for k in sorted(VALUES) if row[k] is not None],
        links=[{"trace_id": row["trace"], "span_id": row["link"].to_bytes(8)}]
        * 2
        * bool(row["link"]),
    )


@settings(max_examples=60, deadline=None)
@given(
    st.lists(ROW, min_size=1, max_size=14), st.sampled_from([1, 1, 200]), st.sampled_from([0, 32])
)
def test_spans_decode_to_what_was_encoded(distinct, times, few):
    rows = distinct * times  # with many rows to a value, pieces are folded together

    def column(key, kind=BYTES):
        return coded(pa.array([row[key] for row in rows], kind))

    def words(key):
        return np.array([row[key] for row in rows], np.uint64).view(np.int64)

    trace = np.frombuffer(b"".join(row["trace"] for row in rows), ">i8").reshape(-1, 2).T
    link = np.arange(len(rows)), np.vstack([trace, words("link")])

    spans = Spans(
        np.zeros(len(rows), int), np.vstack([trace, words("span")]), words("parent"),
        column("name"), words("start"), words("end"), column("error"),
        [(key, column(key, kind)) for key, (_, kind) in VALUES.items()],
        Links.of(link, link),
    )  # fmt: skip
    resource = {"service.name": "é", "process.pid": 300}
    with mock.patch.object(wire, "FEW", few):
        blocks = [data_of(block) for block in protobuf.encode(spans)]
    request = protobuf.encode_request({protobuf.encode_resource(resource): blocks})
    [decoded] = ExportTraceServiceRequest.FromString(b"".join(request)).resource_spans
    assert attributes(decoded.resource) == resource
    [scope] = decoded.scope_spans
    for span in scope.spans:
        span.attributes.sort(key=lambda attribute: attribute.key)
    assert scope.scope.name == "urtrace"
    assert list(scope.spans) == [expected(row) for row in distinct] * times
