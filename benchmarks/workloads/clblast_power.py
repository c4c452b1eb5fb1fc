"""The power method, by CLBlast's C interface. Usage: clblast_power.py STEPS"""

import ctypes
import sys

import numpy as np
import pyopencl as cl
from pyopencl import array

ROW_MAJOR, AS_IT_IS, SIZE = 101, 111, 64
blast = ctypes.CDLL("libclblast.so.1")
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
matrix, vector, product, norm = (
    array.to_device(queue, np.ones(shape, np.float32)) for shape in ((SIZE, SIZE), SIZE, SIZE, 1)
)


def call(name, *values):
    words = [
        ctypes.c_float(v)
        if isinstance(v, float)
        else ctypes.c_size_t(v.data.int_ptr if isinstance(v, array.Array) else v)
        for v in values
    ]
    status = blast[f"CLBlastS{name}"](*words, ctypes.byref(ctypes.c_size_t(queue.int_ptr)), None)
    assert status == 0, (name, status)


for _ in range(int(sys.argv[1])):
    operands = matrix, 0, SIZE, vector, 0, 1, 0.0, product, 0, 1
    call("gemv", ROW_MAJOR, AS_IT_IS, SIZE, SIZE, 1.0, *operands)
    call("nrm2", SIZE, norm, 0, product, 0, 1)
    call("scal", SIZE, 1 / (value := norm.get().item()), product, 0, 1)
    call("copy", SIZE, product, 0, 1, vector, 0, 1)
print(value)
