"""What a user asks first about a trace, in one pass and bounded memory."""

from typing import NamedTuple

import numpy as np

from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.batch import batches
from urtrace.analysis.commands import Commands
from urtrace.analysis.device_work import DeviceWork
from urtrace.analysis.errors import Errors, Failure
from urtrace.analysis.functions import FunctionTime, TimeByFunction
from urtrace.analysis.injected import Injection, Injections
from urtrace.read.arrays import Array
from urtrace.read.source import Source

# What a command needs for its name, device, size and direction.
_NAMED_KINDS = ("kernel", "queue", "device", "allocation", "buffer")


class Overview(NamedTuple):
    functions: list[FunctionTime]
    errors: list[Failure]
    losses: dict[str, int]
    running: Array  # the ids of the calls that have not returned
    last_ns: int  # when the last call ended, or began if it has not
    work: DeviceWork
    injected: list[Injection]


def overview(source: Source) -> Overview:
    functions, errors, running, last = TimeByFunction(), Errors(), [], 0
    commands, work = Commands(), DeviceWork()
    injections = Injections()
    for batch in read_ahead(batches(source, kinds=_NAMED_KINDS)):
        calls, frame = batch.calls, batch.frame
        functions.add(calls)
        errors.add(calls)
        injections.add(calls)
        work.add(commands.add(batch))
        running.append(frame.id[~(frame.returned | frame.hidden)])
        last = max(last, int((frame.start + frame.duration * frame.returned).max(initial=0)))
    ids = np.concatenate(running)
    return Overview(
        functions.rows(), errors.rows(), batch.losses, ids, last, work, injections.rows()
    )
