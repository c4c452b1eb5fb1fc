"""Spans as columns: what the mapping from a trace gives, and what an encoder takes."""

from collections.abc import Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from urtrace.export.columns import Coded, Integers

SpanIds: TypeAlias = NDArray[np.uint64]  # zero stands for none
# Values are text, booleans, integers or floats; null where a span lacks the attribute. A key
# whose type differs from span to span has an entry for each type.
Attribute: TypeAlias = tuple[str, Coded]


class Link(NamedTuple):
    trace_id: Coded
    span_id: SpanIds


class Spans(NamedTuple):
    process: Integers  # which of the trace's processes each span belongs to
    trace_id: Coded
    span_id: SpanIds
    parent_id: SpanIds
    name: Coded
    start_ns: Integers
    end_ns: Integers
    error: Coded  # the status message, or null if there was no error
    attributes: Sequence[Attribute]
    links: Sequence[Link] = ()
