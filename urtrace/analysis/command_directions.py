"""Which way a copy goes."""

import re

import numpy as np

from urtrace.analysis.command_objects import CommandObjects
from urtrace.analysis.command_values import Values
from urtrace.read.arrays import NONE, Array

# In the order of hipMemcpyKind: 2 if it is from the device, plus 1 if it is to it.
DIRECTIONS = ["host_to_host", "host_to_device", "device_to_host", "device_to_device"]
BY_NAME = {
    "Write|Hto[AD]": 1,
    "Read|[AD]toH|Map": 2,
    "EnqueueCopy|Mem(Buffer|Image)Copy|[AD]to[AD]|Peer|ArrayToArray": 3,
}
HIP_DEVICE_TO_DEVICE_NO_CU = 1024
HIP_HOST_MEMORY = "hipMemoryTypeHost"


def directions(values: Values, known: CommandObjects, complete: Array) -> Array | int:
    """Positions in DIRECTIONS, or NONE. `complete` says which processes have all their allocations
    in the trace."""
    if values.function.enqueues not in ("copy", "map"):
        return NONE
    for pattern, direction in BY_NAME.items():
        if re.search(pattern, values.function.name):
            return direction
    found = np.full(len(values), NONE)
    if values.first("kind"):
        kind = values.signed("kind")
        found = np.select(
            [kind < len(DIRECTIONS), kind == HIP_DEVICE_TO_DEVICE_NO_CU], [kind, 3], NONE
        )
    if (found >= 0).all():
        return found
    source = _on_device(values, known, complete, "src", "src_ptr", "pSrc")
    target = _on_device(values, known, complete, "dst", "dst_ptr", "pDst")
    told = (found < 0) & (source >= 0) & (target >= 0)
    return np.where(told, 2 * source + target, found)


def _on_device(
    values: Values, known: CommandObjects, complete: Array, side: str, *names: str
) -> Array:
    """1, 0 or NONE for one end of each copy."""
    frame = values.objects.frame
    if name := values.first(f"{side}MemoryType"):
        host = values.spec.enums["hipMemoryType"].values[HIP_HOST_MEMORY]
        return np.array(values.signed(name) != host, np.int64)
    if not (name := values.first(side, *names)) or "Bindless" in values.function.name:
        return np.full(len(values), 1 if values.first("symbol", f"{side}Array") else NONE)
    process = frame.process[values.rows]
    if "Array" in str(values.shape(name)):
        return np.ones(len(values), np.int64)
    inside = known.on_device(values, values.number(name))
    return np.where(inside | complete[process], inside, NONE)
