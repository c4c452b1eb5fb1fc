"""dpctl: list devices, make a queue, allocate, copy, fill and time."""

import json

import dpctl
import dpctl.memory
import numpy as np

devices = dpctl.get_devices()
queue = dpctl.SyclQueue(devices[-1], property="enable_profiling")
data = np.arange(1000, dtype=np.uint8)
first = dpctl.memory.MemoryUSMDevice(data.nbytes, queue=queue)
second = dpctl.memory.MemoryUSMShared(data.nbytes, queue=queue)
first.copy_from_host(data)
event = queue.memcpy_async(second, first, data.nbytes)
event.wait()
copied = bytes(second) == data.tobytes()
first.memset(7)
report = {
    "devices": [[d.backend.name, d.name, d.max_compute_units, d.is_gpu] for d in devices],
    "copied": copied,
    "filled": set(first.copy_to_host().tolist()) == {7},
    "types": [first.get_usm_type(), second.get_usm_type()],
    "copy_ns": event.profiling_info_end - event.profiling_info_start,
}
print(json.dumps(report))
