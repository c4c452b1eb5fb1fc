"""usage: held.py SCENE STEPS. Makes a buffer a step, and exits with its context still held."""

import ctypes
import sys

import numpy as np
import pyopencl as cl

scene, steps = sys.argv[1], int(sys.argv[2])
context = cl.create_some_context(interactive=False)
queue, kept = cl.CommandQueue(context), []
for step in range(steps):
    size = 4096 + 4 * step * (scene == "cache")
    if scene.startswith("svm"):
        memory = cl.SVMAllocation(context, size, 0, cl.svm_mem_flags.READ_WRITE)
    else:
        memory = cl.Buffer(context, cl.mem_flags.READ_WRITE, size)
    cl.enqueue_copy(queue, memory, np.zeros(1024, np.int32))
    if scene != "freed":
        kept.append(memory)
for memory in kept if scene.endswith("weights") else ():
    cl.enqueue_copy(queue, np.zeros(1024, np.int32), memory)
del memory
ctypes.pythonapi.Py_IncRef(ctypes.py_object((context, kept)))  # so that Python never frees them
