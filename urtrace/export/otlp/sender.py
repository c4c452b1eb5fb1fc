"""Packs encoded spans into requests, retries as OTLP says, and accounts for every span."""

import random
import time
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from urtrace.errors import UrtraceError
from urtrace.export.columns import data_of, offsets_of
from urtrace.export.otlp.protobuf import encode_request
from urtrace.export.otlp.settings import GRPC, Settings
from urtrace.export.otlp.transport import Accepted, Outcome, Refused, TooLarge, Transport, TryAgain
from urtrace.export.scalars import printable

REQUEST_BYTES = 3 << 20  # under gRPC's usual limit of 4 MiB
_LEAST_REQUEST_BYTES = 2048
_FIRST_CONTACT_SECONDS = 1.0  # a mistyped endpoint should not take a minute to show
_MOST_REASONS = 5


@dataclass
class Delivery:
    sent: int = 0
    rejected: int = 0  # the receiver saw them and said no
    unsent: int = 0  # it never acknowledged them
    reasons: list[str] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return not self.rejected and not self.unsent


class Sender:
    def __init__(self, settings: Settings, retry_seconds: float) -> None:
        self.delivery = Delivery()
        self.stopped = False
        self._settings, self._retry_seconds = settings, retry_seconds
        self._transport = _connect(settings)
        self._reached = False
        self._limit = REQUEST_BYTES
        self._waiting: list[tuple[bytes, pa.Array]] = []
        self._size = 0

    def add(self, resource: bytes, spans: pa.Array) -> None:
        while len(spans) and not self.stopped:
            offsets = offsets_of(spans)
            room = self._limit - self._size - len(resource)
            fit = int(np.searchsorted(offsets, offsets[0] + room, side="right")) - 1
            if fit <= 0 and self._waiting:
                self.flush()
                continue
            fit = max(fit, 1)
            self._waiting.append((resource, spans[:fit]))
            self._size += len(resource) + int(offsets[fit] - offsets[0])
            spans = spans[fit:]
        self.delivery.unsent += len(spans)

    def flush(self) -> None:
        while self._waiting:
            waiting, size = self._waiting, self._size
            self._waiting, self._size = [], 0
            self._deliver(waiting, size)

    def close(self) -> None:
        self._transport.close()

    def _deliver(self, waiting: list[tuple[bytes, pa.Array]], size: int) -> None:
        count = sum(len(spans) for _, spans in waiting)
        by_resource: dict[bytes, list[memoryview]] = {}
        for resource, spans in waiting:
            by_resource.setdefault(resource, []).append(data_of(spans))
        outcome = self._send(encode_request(by_resource))
        match outcome:
            case Accepted():
                rejected = min(max(outcome.rejected, 0), count)
                self.delivery.sent += count - rejected
                self.delivery.rejected += rejected
            case TooLarge() if count > 1 and size > _LEAST_REQUEST_BYTES:
                self._limit = size // 2
                for resource, spans in waiting:
                    self.add(resource, spans)
                return
            case TooLarge() | Refused():
                self.delivery.rejected += count
                hopeless = size <= _LEAST_REQUEST_BYTES
                self.stopped = outcome.for_good if isinstance(outcome, Refused) else hopeless
            case TryAgain():
                self.delivery.unsent += count
                self.stopped = True
        self._note(outcome.reason)

    def _send(self, request: bytes) -> Outcome:
        began, backoff = time.monotonic(), 0.1
        while isinstance(outcome := self._transport.send(request), TryAgain):
            self._reached |= outcome.answered
            patience = self._retry_seconds if self._reached else _FIRST_CONTACT_SECONDS
            pause = max(outcome.after, backoff * random.uniform(0.8, 1.2))
            if time.monotonic() + pause - began > patience:
                break
            time.sleep(pause)
            backoff = min(backoff * 2, 5.0)
        if isinstance(outcome, TryAgain) and not self._reached:
            endpoint, reason = self._settings.label, self._clean(outcome.reason)
            raise UrtraceError(f"cannot reach {printable(endpoint)}, so nothing was sent: {reason}")
        self._reached = True
        return outcome

    def _note(self, reason: str) -> None:
        reasons, reason = self.delivery.reasons, self._clean(reason)
        if reason and reason not in reasons and (len(reasons) < _MOST_REASONS or self.stopped):
            reasons.append(reason)

    def _clean(self, reason: str) -> str:
        return printable(self._settings.redact(reason)[:300])


def _connect(settings: Settings) -> Transport:
    if settings.protocol == GRPC:
        from urtrace.export.otlp.over_grpc import GrpcTransport

        return GrpcTransport(settings)
    from urtrace.export.otlp.over_http import HttpTransport

    return HttpTransport(settings)
