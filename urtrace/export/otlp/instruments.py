"""Cumulative metrics that take whole columns, with a bounded number of series."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Generic, TypeAlias, TypeVar

import numpy as np
from opentelemetry.proto.metrics.v1.metrics_pb2 import AGGREGATION_TEMPORALITY_CUMULATIVE, Metric

from urtrace.export.columns import Integers, Mask, coded
from urtrace.export.otlp.model import SpanIds, id_bytes
from urtrace.read.arrays import NEVER, Array

Labels: TypeAlias = tuple[object, ...]  # a value for each of an instrument's keys, or None
Value = TypeVar("Value")
MOST_SERIES = 500  # of one metric in one process
_OVERFLOW: Labels = ()
_LEAST_BITS, _MOST_BITS = 6, 36  # bucket bounds are the powers of two from 64 ns to 69 s
_BOUNDS = [2**bits / 1e9 for bits in range(_LEAST_BITS, _MOST_BITS + 1)]
_BUCKETS = len(_BOUNDS) + 1


def key_values(values: Mapping[str, object]) -> list[dict[str, Any]]:
    fields = {str: "string_value", int: "int_value", bool: "bool_value"}
    return [{"key": k, "value": {fields[type(v)]: v}} for k, v in values.items() if v is not None]


class _Instrument(Generic[Value]):
    def __init__(self, name: str, unit: str, description: str, *keys: str) -> None:
        self._head = {"name": name, "unit": unit, "description": description}
        self._keys = keys
        self._series: dict[int, dict[Labels, Value]] = {}

    def _slot(self, process: int, labels: Labels) -> tuple[dict[Labels, Value], Labels]:
        series = self._series.setdefault(process, {})
        return series, labels if labels in series or len(series) < MOST_SERIES else _OVERFLOW

    def _points(self, process: int, start: int, now: int) -> Iterator[tuple[dict[str, Any], Value]]:
        for labels, value in self._series.get(process, {}).items():
            named = dict(zip(self._keys, labels, strict=False)) or {"otel.metric.overflow": True}
            times = {"start_time_unix_nano": start, "time_unix_nano": now}
            yield {"attributes": key_values(named), **times}, value


class Sum(_Instrument[int]):
    monotonic = True

    def add(self, process: int, labels: Labels, amount: int) -> None:
        series, labels = self._slot(process, labels)
        series[labels] = series.get(labels, 0) + amount

    def replace(self, amounts: Counter[tuple[int, Labels]]) -> None:
        self._series = {p: dict.fromkeys(series, 0) for p, series in self._series.items()}
        for (process, labels), amount in amounts.items():
            self.add(process, labels, amount)

    def collect(self, process: int, start: int, now: int) -> tuple[Metric, int]:
        every = self._points(process, start, now)
        points = [point | {"as_int": min(value, NEVER)} for point, value in every]
        data = _cumulative(points) | {"is_monotonic": self.monotonic}
        return Metric(**self._head, sum=data), len(points)  # type: ignore[arg-type]


class Level(Sum):
    monotonic = False


@dataclass
class _Distribution:
    buckets: Array = field(default_factory=lambda: np.zeros(_BUCKETS, np.int64))
    total: float = 0
    exemplar: tuple[int, ...] = ()  # duration, end and ids of the longest span since the last point


class Durations(_Instrument[_Distribution]):
    def add(
        self,
        process: Integers,
        codes: Integers,
        labels_of: Callable[[int], Labels],
        times: tuple[Integers, Integers],
        spans: tuple[Integers, SpanIds, Mask],
    ) -> None:
        """`times` are the durations and ends. `spans` says which column of the ids and the mask
        belongs to each, and so whether it has a span to serve as an exemplar."""
        (durations, ends), (columns, ids, kept) = times, spans
        keys = coded(process.astype(np.int64) << 32 | codes)
        count, series = len(keys.values), keys.codes.astype(np.intp)
        bits = np.frexp(np.maximum(durations - 1, 0))[1]  # a bucket includes its upper bound
        bucket = np.clip(bits - _LEAST_BITS, 0, _BUCKETS - 1)
        buckets = np.bincount(series * _BUCKETS + bucket, minlength=count * _BUCKETS)
        totals = np.bincount(series, durations)
        candidates, longest = np.where(kept[columns], durations, -1), np.zeros(count, np.int64)
        np.maximum.at(longest, series, candidates)
        rows, best = np.flatnonzero(candidates == longest[series]), np.full(count, -1)
        best[series[rows]] = rows
        for at, key in enumerate(keys.values.to_pylist()):
            known, labels = self._slot(key >> 32, labels_of(key & 0xFFFFFFFF))
            found = known.setdefault(labels, _Distribution())
            found.buckets += buckets[at * _BUCKETS : (at + 1) * _BUCKETS]
            found.total += totals[at]
            if (row := best[at]) >= 0:
                example = int(durations[row]), int(ends[row]), *ids[:, columns[row]].tolist()
                found.exemplar = max(found.exemplar, example)

    def collect(self, process: int, start: int, now: int) -> tuple[Metric, int]:
        points = []
        for point, found in self._points(process, start, now):
            counts = found.buckets.tolist()
            point.update(count=sum(counts), sum=found.total / 1e9)
            point.update(bucket_counts=counts, explicit_bounds=_BOUNDS)
            if found.exemplar:
                duration, end, *ids = found.exemplar
                example = dict(zip(("trace_id", "span_id"), id_bytes(ids), strict=True))
                point["exemplars"] = [
                    {"as_double": duration / 1e9, "time_unix_nano": end, **example}
                ]
                found.exemplar = ()
            points.append(point)
        return Metric(**self._head, histogram=_cumulative(points)), len(points)  # type: ignore[arg-type]


def _cumulative(points: list[dict[str, Any]]) -> dict[str, Any]:
    return {"data_points": points, "aggregation_temporality": AGGREGATION_TEMPORALITY_CUMULATIVE}
