"""OTLP over gRPC."""

from pathlib import Path

import grpc
from google.protobuf.message import DecodeError
from google.rpc.error_details_pb2 import RetryInfo
from google.rpc.status_pb2 import Status

from urtrace.endpoints import Settings
from urtrace.export.otlp.transport import (
    USER_AGENT,
    Outcome,
    Refused,
    Request,
    TooLarge,
    TryAgain,
    read_success,
)

_SERVICES = {
    "traces": "trace.v1.TraceService",
    "metrics": "metrics.v1.MetricsService",
    "logs": "logs.v1.LogsService",
}
_UNANSWERED = ("UNAVAILABLE", "DEADLINE_EXCEEDED")
_RETRYABLE = (*_UNANSWERED, "CANCELLED", "ABORTED", "OUT_OF_RANGE", "DATA_LOSS")
_WRONG_ENDPOINT = ("UNAUTHENTICATED", "PERMISSION_DENIED", "UNIMPLEMENTED", "NOT_FOUND")
_OPTIONS = (
    ("grpc.primary_user_agent", USER_AGENT),
    # The channel's own back-off grows to two minutes, and would outlast our retries.
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
)


class GrpcTransport:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        compression = grpc.Compression.Gzip if settings.gzip else None
        # gRPC's own default is 443, even without TLS.
        target = settings.address + ":80" * (
            settings.url.scheme == "http" and not settings.url.port
        )
        if settings.url.scheme == "https":
            files = (settings.authority, settings.client_key, settings.client_certificate)
            tls = grpc.ssl_channel_credentials(*(f and Path(f).read_bytes() for f in files))
            self._channel = grpc.secure_channel(target, tls, _OPTIONS, compression)
        else:
            self._channel = grpc.insecure_channel(target, _OPTIONS, compression)
        service = f"opentelemetry.proto.collector.{_SERVICES[settings.signal]}"
        self._export = self._channel.unary_unary(f"/{service}/Export")

    def send(self, request: Request) -> Outcome:
        headers = tuple(self._settings.headers.items())
        try:
            return read_success(self._export(b"".join(request), self._settings.timeout, headers))
        except ValueError:
            return Refused("gRPC does not allow one of the headers", for_good=True)
        except grpc.RpcError as error:
            code, delay = error.code().name, _retry_delay(error)
            reason = f"gRPC {code}: {error.details()}"
        if delay is not None and code in (*_RETRYABLE, "RESOURCE_EXHAUSTED"):
            return TryAgain(reason, delay)
        if code in _RETRYABLE:
            return TryAgain(reason, answered=code not in _UNANSWERED)
        if code == "RESOURCE_EXHAUSTED" and "larger than max" in reason:
            return TooLarge(reason)
        return Refused(reason, for_good=code in _WRONG_ENDPOINT, unserved=code == "UNIMPLEMENTED")

    def close(self) -> None:
        self._channel.close()


def _retry_delay(error: grpc.RpcError) -> float | None:
    status = dict(error.trailing_metadata() or ()).get("grpc-status-details-bin", b"")
    info = RetryInfo()
    try:
        if any(detail.Unpack(info) for detail in Status.FromString(status).details):
            return float(info.retry_delay.seconds + info.retry_delay.nanos / 1e9)
    except DecodeError:
        pass
    return None
