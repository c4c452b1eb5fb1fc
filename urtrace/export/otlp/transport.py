"""What one request to a receiver can come to, whatever the protocol."""

import json
from dataclasses import dataclass
from typing import Protocol, TypeAlias

from google.protobuf.message import DecodeError
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse

from urtrace.version import VERSION

USER_AGENT = f"urtrace/{VERSION} (OTLP exporter; Python)"
LONGEST_ANSWER = 4 << 20  # bytes, as gRPC has it


@dataclass(frozen=True)
class Accepted:
    rejected: int = 0
    reason: str = ""


@dataclass(frozen=True)
class TooLarge:
    reason: str


@dataclass(frozen=True)
class Refused:
    reason: str
    for_good: bool = False  # the fault is in the endpoint or credentials, so no request can succeed
    unserved: bool = False  # the receiver does not take this signal


@dataclass(frozen=True)
class TryAgain:
    reason: str
    after: float = 0.0  # seconds that the receiver asked for
    answered: bool = True


Request: TypeAlias = list[bytes | memoryview]  # in pieces, which saves copying it
Outcome: TypeAlias = Accepted | TooLarge | Refused | TryAgain


class Transport(Protocol):
    def send(self, request: Request) -> Outcome: ...

    def close(self) -> None: ...


def read_success(body: bytes) -> Outcome:
    """The answers for all three signals have the same fields."""
    try:
        partial = ExportTraceServiceResponse.FromString(body).partial_success
    except DecodeError:
        return _read_json(body)
    return Accepted(partial.rejected_spans, partial.error_message)


def _read_json(body: bytes) -> Outcome:
    """Some gateways answer in JSON whatever they were sent. A web page is no acknowledgement."""
    try:
        answer = json.loads(body)
        partial = (answer.get("partialSuccess") if isinstance(answer, dict) else None) or {}
        rejected = sum(int(partial[key]) for key in partial if key.startswith("rejected"))
        return Accepted(rejected, str(partial.get("errorMessage", "")))
    except (ValueError, TypeError, AttributeError, OverflowError, RecursionError):
        return Refused("its answer is not OTLP", for_good=True)
