"""A few calls as the log shows them."""

from collections.abc import Iterable, Iterator

import numpy as np

from urtrace.analysis.batch import Batch
from urtrace.export.json_log import JsonLog
from urtrace.export.log import TextLog
from urtrace.export.pieces import select
from urtrace.export.rows import join
from urtrace.read.arrays import Array


def lines(batches: Iterable[Batch], ids: Array, log: TextLog | JsonLog) -> Iterator[str]:
    """It reads no further than the last of these ascending ids."""
    for batch in batches if len(ids) else ():
        here = batch.calls["id"].to_numpy()
        if len(rows := np.flatnonzero(np.isin(here, ids))):
            pieces = [select(piece, rows) for piece in log.lines(batch)]
            texts = join(pieces, len(rows)).plain().to_pylist()
            yield from (line.decode().rstrip() for line in texts)
        else:
            log.skip(batch)
        if len(here) and here[-1] >= ids[-1]:
            return
