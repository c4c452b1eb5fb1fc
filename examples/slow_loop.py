"""Slow: it reads its result back after every launch, unless it is given --fixed."""

import sys

import numpy as np
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source = "kernel void halve(global float *x) { x[get_global_id(0)] = x[get_global_id(0)] / 2 + 1; }"
halve = cl.Program(context, source).build().halve
values = np.zeros(1024, np.float32)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=values)
for _ in range(500):
    halve(queue, values.shape, None, buffer)
    if "--fixed" not in sys.argv:
        cl.enqueue_copy(queue, values, buffer)
cl.enqueue_copy(queue, values, buffer)
print(values[0])
