"""hip-python: devices, memory, a stream and events."""

import json

import numpy as np
from hip import hip


def check(answer):
    assert answer[0] == hip.hipError_t.hipSuccess, answer
    return answer[1] if len(answer) == 2 else answer[1:]


data, back = np.arange(100, dtype=np.int32), np.zeros(100, np.int32)
stream = check(hip.hipStreamCreate())
start, stop = check(hip.hipEventCreate()), check(hip.hipEventCreate())
memory = check(hip.hipMalloc(data.nbytes))
check(hip.hipEventRecord(start, stream))
check(hip.hipMemcpyAsync(memory, data, 400, hip.hipMemcpyKind.hipMemcpyHostToDevice, stream))
check(hip.hipEventRecord(stop, stream))
check(hip.hipEventSynchronize(stop))
check(hip.hipMemcpy(back, memory, 400, hip.hipMemcpyKind.hipMemcpyDeviceToHost))
units = hip.hipDeviceAttribute_t.hipDeviceAttributeMultiprocessorCount
report = {
    "count": check(hip.hipGetDeviceCount()),
    "units": check(hip.hipDeviceGetAttribute(units, 0)),
    "copied": bool((back == data).all()),
    "took_time": check(hip.hipEventElapsedTime(start, stop)) > 0,
    "frees": [hip.hipFree(memory)[0].name, hip.hipFree(memory)[0].name],
}
print(json.dumps(report))
