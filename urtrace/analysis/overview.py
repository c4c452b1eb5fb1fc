"""What a user asks first about a trace, in one pass and bounded memory."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from urtrace.analysis.batch import Batch, batches
from urtrace.analysis.errors import Errors, Failure
from urtrace.analysis.functions import FunctionTime, TimeByFunction
from urtrace.read.arrays import Array
from urtrace.read.source import Source


class Overview(NamedTuple):
    functions: list[FunctionTime]
    errors: list[Failure]
    losses: dict[str, int]
    running: Array  # the ids of the calls that have not returned
    last_ns: int  # when the last call ended, or began if it has not


def overview(source: Source) -> Overview:
    functions, errors, running, last = TimeByFunction(), Errors(), [], 0
    for batch in batches(source, handles=False):
        calls, frame = batch.calls, batch.frame
        functions.add(calls)
        errors.add(calls)
        running.append(frame.id[~(frame.returned | frame.hidden)])
        last = max(last, int((frame.start + frame.duration * frame.returned).max(initial=0)))
    return Overview(functions.rows(), errors.rows(), batch.losses, np.concatenate(running), last)


def batches_with(source: Source, ids: Array) -> Iterator[tuple[Batch, Array]]:
    """The batches up to the last of these ascending ids, and the rows that have them."""
    if not len(ids):
        return
    for batch in batches(source):
        here = batch.calls["id"].to_numpy()
        yield batch, np.flatnonzero(np.isin(here, ids))
        if len(here) and here[-1] >= ids[-1]:
            return
