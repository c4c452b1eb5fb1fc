"""What `urtrace demo` traces: heat spreading over a plate, on SYCL -> Unified Runtime -> OpenCL."""

import ctypes

import dpctl
import dpctl.memory
import dpctl.program
import numpy as np

SIDE, STEPS = 256, 50
SOURCE = """
kernel void diffuse(global const float *now, global float *next, int side) {
  int x = get_global_id(0), y = get_global_id(1), i = y * side + x;
  bool edge = x == 0 || y == 0 || x == side - 1 || y == side - 1;
  next[i] = edge ? now[i] : (now[i - 1] + now[i + 1] + now[i - side] + now[i + side]) / 4;
}
"""


def main() -> None:
    queue = dpctl.SyclQueue("opencl:cpu", property="in_order")
    diffuse = dpctl.program.create_program_from_source(queue, SOURCE).get_sycl_kernel("diffuse")
    plate = np.zeros((SIDE, SIDE), np.float32)
    plate[0] = 100
    now, following = (dpctl.memory.MemoryUSMDevice(plate.nbytes, queue=queue) for _ in range(2))
    now.copy_from_host(plate.ravel().view(np.uint8))
    for _ in range(STEPS):
        queue.submit(diffuse, [now, following, ctypes.c_int(SIDE)], [SIDE, SIDE])
        now, following = following, now
    heat = now.copy_to_host().view(np.float32).sum()
    print(f"heat in the plate after {STEPS} steps: {heat:.0f}")


if __name__ == "__main__":
    main()
