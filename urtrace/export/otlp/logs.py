"""Findings as log records."""

from hashlib import blake2b

from opentelemetry.proto.common.v1.common_pb2 import AnyValue, KeyValue
from opentelemetry.proto.logs.v1.logs_pb2 import (
    SEVERITY_NUMBER_ERROR,
    SEVERITY_NUMBER_WARN,
    LogRecord,
)

from urtrace.analysis.finding import ERROR, Finding
from urtrace.export.columns import Integers
from urtrace.export.otlp.instruments import key_values
from urtrace.export.otlp.model import id_bytes

_NAMED = ("rule", "advice", "cases", "object", "created_by", "created_site", "cost_ns", "bytes")


def log_record(finding: Finding, process_span: Integers, now: int, *, sources: bool) -> LogRecord:
    """A build log quotes the program's source, so it goes only where that may."""
    attributes = {
        **{f"urtrace.finding.{name}": getattr(finding, name) for name in _NAMED},
        "urtrace.finding.detail": finding.detail if sources else None,
        "code.function.name": finding.function,
        "urtrace.call.id": finding.call,
        "urtrace.site": finding.site,
    }
    trace_id, span_id = id_bytes(process_span)
    is_error = finding.severity == ERROR
    return LogRecord(
        time_unix_nano=max(finding.time_ns, 0),
        observed_time_unix_nano=now,
        severity_number=SEVERITY_NUMBER_ERROR if is_error else SEVERITY_NUMBER_WARN,
        severity_text="ERROR" if is_error else "WARN",
        body=AnyValue(string_value=finding.message),
        attributes=[KeyValue(**pair) for pair in key_values(attributes)],
        trace_id=trace_id,
        span_id=span_id,
    )


def finding_number(finding: Finding) -> int:
    """The same whenever the finding is made, however many cases it has by then."""
    name = f"{finding.rule} {finding.function} {finding.time_ns}"
    return int.from_bytes(blake2b(ascii(name).encode(), digest_size=7).digest())
