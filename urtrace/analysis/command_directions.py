"""Which way a copy goes."""

import re

import numpy as np

from urtrace.analysis.command_values import Values
from urtrace.analysis.lifetimes import take
from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import NONE, Array, lasts, lookup, split_by

# In the order of hipMemcpyKind: 2 if it is from the device, plus 1 if it is to it.
DIRECTIONS = ["host_to_host", "host_to_device", "device_to_host", "device_to_device"]
BY_NAME = {
    "Write|Hto[AD]": 1,
    "Read|[AD]toH|Map": 2,
    "EnqueueCopy|Mem(Buffer|Image)Copy|[AD]to[AD]|Peer|ArrayToArray": 3,
}
HIP_DEVICE_TO_DEVICE_NO_CU = 1024
HIP_HOST_MEMORY = "hipMemoryTypeHost"
MOST_STALE_BASES = 64


def directions(values: Values, device_memory: Array, complete: Array) -> Array | int:
    """Positions in DIRECTIONS, or NONE. `device_memory` holds the device's allocations, as rows of
    the table of handles, and `complete` says which processes have all of theirs there."""
    if values.function.enqueues not in ("copy", "map"):
        return NONE
    for pattern, direction in BY_NAME.items():
        if re.search(pattern, values.function.name):
            return direction
    found = np.full(len(values), NONE)
    if values.first("kind"):
        kind = values.number("kind")
        found = np.select(
            [kind < len(DIRECTIONS), kind == HIP_DEVICE_TO_DEVICE_NO_CU], [kind, 3], NONE
        )
    if (found >= 0).all():
        return found
    source = _on_device(values, device_memory, complete, "src", "src_ptr", "pSrc")
    target = _on_device(values, device_memory, complete, "dst", "dst_ptr", "pDst")
    known = (found < 0) & (source >= 0) & (target >= 0)
    return np.where(known, 2 * source + target, found)


def _on_device(values: Values, memory: Array, complete: Array, side: str, *names: str) -> Array:
    """1, 0 or NONE for one end of each copy."""
    frame = values.objects.frame
    if name := values.first(f"{side}MemoryType"):
        host = values.spec.enums["hipMemoryType"].values[HIP_HOST_MEMORY]
        return np.array(values.number(name) != host, np.int64)
    if not (name := values.first(side, *names)) or "Bindless" in values.function.name:
        return np.full(len(values), 1 if values.first("symbol", f"{side}Array") else NONE)
    process = frame.process[values.rows]
    if "Array" in str(values.shape(name)):
        return np.ones(len(values), np.int64)
    address = values.number(name).view(np.uint64)
    inside, time = np.zeros(len(values), bool), frame.start[values.rows]
    for number, which in split_by(process):
        if len(own := take(memory, np.flatnonzero(memory["process"] == number))):
            inside[which] = _inside(own, address[which], time[which])
    return np.where(inside | complete[process], inside, NONE)


def _inside(memory: Array, address: Array, time: Array) -> Array:
    """Whether each address lay in an allocation that was alive at its time."""
    memory = take(memory, np.argsort(memory["address"]))
    starts = memory["address"].copy()
    ends = starts + np.maximum(memory["bytes"], 1)
    bases, reach = starts[lasts(starts)], np.maximum.accumulate(ends)[lasts(starts)]
    timeline = Timeline(starts, memory["birth"])
    inside, asking = np.zeros(len(address), bool), np.arange(len(address))
    at = np.searchsorted(bases, address, side="right") - 1
    # The nearest base below may be that of an allocation which was freed, or is yet to come.
    for _ in range(MOST_STALE_BASES):
        reached = lookup(reach, at, 0) > address[asking]
        if not len(asking := asking[reached]):
            break
        found = timeline.latest(bases[at := at[reached]], time[asking])
        holds = (lookup(ends, found, 0) > address[asking]) & (memory["death"][found] > time[asking])
        inside[asking[holds]] = True
        asking, at = asking[~holds], at[~holds] - 1
    return inside
