"""Packs encoded items into requests, retries as OTLP says, and accounts for every one."""

import random
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.endpoints import GRPC, METRICS, TRACES, Settings
from urtrace.export.columns import Integers, data_of, offsets_of
from urtrace.export.otlp.protobuf import encode_request
from urtrace.export.otlp.transport import (
    Accepted,
    Outcome,
    Refused,
    Request,
    TooLarge,
    Transport,
    TryAgain,
)
from urtrace.export.scalars import printable

REQUEST_BYTES = 3 << 20  # under gRPC's usual limit of 4 MiB
_LEAST_REQUEST_BYTES = 2048
_FIRST_CONTACT_SECONDS = 1.0  # a mistyped endpoint should not take a minute to show
_GLANCE_SECONDS = 0.25  # between looks at whether the program still runs
_OFFER_SECONDS = 5.0
_MOST_REASONS = 5
_MOST_BACKLOG = 64 << 20  # bytes


@dataclass
class Delivery:
    sent: int = 0
    rejected: int = 0  # the receiver saw them and said no
    unsent: int = 0  # it never acknowledged them
    unserved: bool = False  # it has never taken this signal
    reasons: list[str] = field(default_factory=list)

    @property
    def complete(self) -> bool:
        return not self.rejected and not self.unsent


class Parcel(NamedTuple):
    """Encoded spans, metrics or log records of one process."""

    process: int
    resource: bytes
    items: pa.Array
    tags: Integers  # for each item: a metric's number of points, or else its key in the ledger

    def part(self, which: slice) -> "Parcel":
        return self._replace(items=self.items[which], tags=self.tags[which])


class Patience(NamedTuple):
    seconds: float
    # While this is true, the program runs and the trace is the queue: there is no giving up.
    waits: Callable[[], bool] = bool
    tell: Callable[[str], None] = lambda _: None


class Sender:
    """Spans are sent as they fill requests. Other signals wait for `offer` or `flush`."""

    def __init__(
        self,
        settings: Settings,
        patience: Patience,
        accepted: Callable[[list[Parcel]], None] = lambda _: None,
    ) -> None:
        self.delivery = Delivery()
        self.stopped = self.reached = False
        self._settings, self._patience, self._accepted = settings, patience, accepted
        self._limit = REQUEST_BYTES
        self._waiting: list[Parcel] = []
        self._size = 0
        self._blocks = settings.signal == TRACES
        self._offered: Future[Outcome] | None = None  # of those waiting, which then stay the same
        self._backlog: list[Parcel] = []  # for later requests
        self._backlog_size = 0
        self._not_before: float | None = None  # if the last offer failed

    @property
    def behind(self) -> bool:
        return self._not_before is not None or self._backlog_size > REQUEST_BYTES

    def add(self, parcel: Parcel) -> None:
        while len(parcel.items) and not self.stopped:
            offsets = offsets_of(parcel.items)
            room = self._limit - self._size - len(parcel.resource)
            fit = int(np.searchsorted(offsets, offsets[0] + room, side="right")) - 1
            is_full = fit <= 0 and self._waiting
            if not self._blocks and (is_full or self._offered or self._backlog):
                self._put_off(parcel)
                return
            if is_full:
                self.flush()
                continue
            fit = max(fit, 1)
            self._waiting.append(parcel.part(slice(fit)))
            self._size += len(parcel.resource) + int(offsets[fit] - offsets[0])
            parcel = parcel.part(slice(fit, None))
        self.delivery.unsent += self._count(parcel)

    def flush(self) -> None:
        self._hear_back()
        while self._waiting:
            self._settle(self._send(self._request()))

    def offer(self) -> None:
        """Makes one attempt on another thread, and settles it when it is next called."""
        if self._offered and self._offered.done():
            self._hear_back()
        if self._waiting and not self._offered and time.monotonic() >= (self._not_before or 0):
            self._offered = _in_background(self._transport, self._request())

    def close(self) -> None:
        if self._offered and self._offered.done():
            self._hear_back()
        if "_transport" in vars(self):
            self._transport.close()

    def _put_off(self, parcel: Parcel) -> None:
        self._backlog.append(parcel)
        self._backlog_size += len(data_of(parcel.items))
        if self._backlog_size > _MOST_BACKLOG:
            self.flush()

    def _hear_back(self) -> None:
        if not self._offered:
            return
        outcome, self._offered = self._offered.result(), None
        if isinstance(outcome, TryAgain):
            self._not_before = time.monotonic() + max(outcome.after, _OFFER_SECONDS)
        else:
            self.reached = True
            self._settle(outcome)

    def _add_again(self, parcels: list[Parcel]) -> None:
        """These, and then the backlog."""
        parcels, self._backlog, self._backlog_size = parcels + self._backlog, [], 0
        for parcel in parcels:
            self.add(parcel)

    @cached_property
    def _transport(self) -> Transport:
        return _connect(self._settings)

    def _count(self, parcel: Parcel) -> int:
        return int(parcel.tags.sum()) if self._settings.signal == METRICS else len(parcel.tags)

    def _request(self) -> Request:
        by_resource: dict[bytes, list[memoryview]] = {}
        for parcel in self._waiting:
            by_resource.setdefault(parcel.resource, []).append(data_of(parcel.items))
        return encode_request(by_resource)

    def _settle(self, outcome: Outcome) -> None:
        waiting, size = self._waiting, self._size
        self._waiting, self._size, self._not_before = [], 0, None
        count, several = sum(map(self._count, waiting)), sum(len(p.items) for p in waiting) > 1
        match outcome:
            case Accepted():
                rejected = min(max(outcome.rejected, 0), count)
                self.delivery.sent += count - rejected
                self.delivery.rejected += rejected
                self._accepted(waiting)
            case TooLarge() if several and size > _LEAST_REQUEST_BYTES:
                self._limit = size // 2
                self._add_again(waiting)
                return
            case TooLarge():
                self.delivery.rejected += count
                self.stopped = size <= _LEAST_REQUEST_BYTES
            case Refused():
                self.delivery.rejected += count
                self.delivery.unserved = outcome.unserved and not self.delivery.sent
                self.stopped = outcome.for_good
            case TryAgain():
                self.delivery.unsent += count
                self.stopped = True
        self._note(outcome.reason)
        self._add_again([])

    def _send(self, request: Request) -> Outcome:
        began, backoff, told = time.monotonic(), 0.1, False
        while isinstance(outcome := self._transport.send(request), TryAgain):
            self.reached |= outcome.answered
            pause = max(outcome.after, backoff * random.uniform(0.8, 1.2))
            due = time.monotonic() + pause
            while (left := due - time.monotonic()) > 0 and self._patience.waits():
                if not told and backoff > 1:
                    self._patience.tell(f"waiting for {self._label}: {self._clean(outcome.reason)}")
                    told = True
                time.sleep(min(left, _GLANCE_SECONDS))
                began = time.monotonic()
            if left > 0:
                patience = self._patience.seconds if self.reached else _FIRST_CONTACT_SECONDS
                if due - began > patience:
                    return outcome
                time.sleep(left)
            backoff = min(backoff * 2, 5.0)
        self.reached = True
        return outcome

    @property
    def _label(self) -> str:
        return printable(self._settings.label)

    def _note(self, reason: str) -> None:
        reasons, reason = self.delivery.reasons, self._clean(reason)
        if reason and reason not in reasons and (len(reasons) < _MOST_REASONS or self.stopped):
            reasons.append(reason)
            # The account at the end may be days away.
            if self._patience.waits() and (
                self._settings.signal == TRACES or not self.delivery.unserved
            ):
                stop = f"; no more {self._settings.signal} are sent" * self.stopped
                self._patience.tell(f"{self._label}: {reason}{stop}")

    def _clean(self, reason: str) -> str:
        return printable(self._settings.redact(reason)[:300])


def _in_background(transport: Transport, request: Request) -> Future[Outcome]:
    """An executor's thread would keep an interrupted export from ending."""
    outcome: Future[Outcome] = Future()

    def send() -> None:
        try:
            outcome.set_result(transport.send(request))
        except Exception as error:  # noqa: BLE001 (`result` raises it)
            outcome.set_exception(error)

    threading.Thread(target=send, daemon=True).start()
    return outcome


def _connect(settings: Settings) -> Transport:
    if settings.protocol == GRPC:
        from urtrace.export.otlp.over_grpc import GrpcTransport

        return GrpcTransport(settings)
    from urtrace.export.otlp.over_http import HttpTransport

    return HttpTransport(settings)
