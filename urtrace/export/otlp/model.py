"""Spans as columns: what the mapping from a trace gives, and what an encoder takes."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from urtrace.export.columns import Coded, Integers

SpanIds: TypeAlias = NDArray[np.int64]  # three rows: the trace id's high and low half, the span id
# Values are text, booleans, integers or floats; null where a span lacks the attribute. A key
# whose type differs from span to span has an entry for each type.
Attribute: TypeAlias = tuple[str, Coded]


class Links(NamedTuple):
    rows: Integers  # of the spans that have them, ascending
    ids: SpanIds

    @classmethod
    def of(cls, *parts: tuple[Integers, SpanIds]) -> "Links | None":
        """Leaves out those to a span id of zero."""
        rows = np.concatenate([rows for rows, _ in parts])
        ids = np.concatenate([ids for _, ids in parts], axis=1)
        order = np.argsort(rows, kind="stable")
        order = order[ids[2, order] != 0]
        return cls(rows[order], ids[:, order]) if len(order) else None


class Spans(NamedTuple):
    process: Integers  # which of the trace's processes each span belongs to
    ids: SpanIds
    parent_id: Integers  # zero stands for none
    name: Coded
    start_ns: Integers
    end_ns: Integers
    error: Coded  # the status message, or null if there was no error
    attributes: Sequence[Attribute]
    links: Links | None = None

    @property
    def span_id(self) -> Integers:
        ids: Integers = self.ids[2]
        return ids

    def take(self, rows: Integers) -> "Spans":
        """`rows` is ascending."""
        if len(rows) == len(self.process):
            return self
        links = None
        if self.links:
            kept = np.isin(self.links.rows, rows)
            links = Links.of(
                (np.searchsorted(rows, self.links.rows[kept]), self.links.ids[:, kept])
            )
        return Spans(
            self.process[rows], self.ids[:, rows], self.parent_id[rows], self.name.select(rows),
            self.start_ns[rows], self.end_ns[rows], self.error.select(rows),
            [(key, column.select(rows)) for key, column in self.attributes], links,
        )  # fmt: skip


class Mapping(NamedTuple):
    """The user's choices about which spans there are, and what they hold."""

    spans_per_trace: int = 5000
    with_sources: bool = False
    with_values: bool = False
    min_duration_ns: int = 0
    ratio: float = 1.0
    errors_only: bool = False


def id_bytes(ids: Sequence[int] | Integers) -> tuple[bytes, bytes]:
    """One span's trace id and span id, as OTLP holds them."""
    packed = np.asarray(ids, ">i8").tobytes()
    return packed[:16], packed[16:]
