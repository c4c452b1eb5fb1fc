"""What `urtrace demo` traces: heat spreading over a plate, on SYCL -> Unified Runtime -> OpenCL."""

import array
import ctypes

import dpctl
import dpctl.memory
import dpctl.program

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
    plate = memoryview(array.array("f", [100] * SIDE + [0] * SIDE * (SIDE - 1)))
    now, following = (dpctl.memory.MemoryUSMDevice(plate.nbytes, queue=queue) for _ in range(2))
    now.copy_from_host(plate.cast("B"))
    for _ in range(STEPS):
        queue.submit(diffuse, [now, following, ctypes.c_int(SIDE)], [SIDE, SIDE])
        now, following = following, now
    now.copy_to_host(plate.cast("B"))
    print(f"heat in the plate after {STEPS} steps: {sum(plate):.0f}")


if __name__ == "__main__":
    main()
