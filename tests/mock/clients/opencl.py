"""pyopencl, whose wheel has an ICD loader of its own. What it prints needs no kernel to run."""

import json
import threading

import numpy as np
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
queue = cl.CommandQueue(context, properties=cl.command_queue_properties.PROFILING_ENABLE)
flags, report = cl.mem_flags, {}


def read(buffer):
    cl.enqueue_copy(queue, out := np.empty(buffer.size, np.uint8), buffer)
    return out.tolist()


def error_of(action):
    try:
        action()
    except cl.Error as error:
        return error.code


data = np.arange(256, dtype=np.uint8)
source = cl.Buffer(context, flags.COPY_HOST_PTR, hostbuf=data)
target = cl.Buffer(context, flags.READ_WRITE, 256)
cl.enqueue_fill_buffer(queue, target, np.uint32(0x01020304), 0, 256)
cl.enqueue_copy(queue, target, source, byte_count=9, src_offset=3, dst_offset=20)
cl.enqueue_copy(
    queue, target, source, src_origin=(1, 1, 1), dst_origin=(2, 0, 2), region=(3, 2, 2),
    src_pitches=(8, 32), dst_pitches=(16, 64),
)  # fmt: skip
mapped, _ = cl.enqueue_map_buffer(queue, target, cl.map_flags.WRITE, 100, 4, np.uint8)
mapped[:] = 99
report["map_count"] = target.map_count
mapped.base.release(queue)
report["buffer"] = read(target)
report["part"] = read(source.get_sub_region(128, 16))

pixels = cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.UNSIGNED_INT8)
image = cl.create_image(context, flags.COPY_HOST_PTR, pixels, (8, 8), hostbuf=data)
cl.enqueue_fill_image(queue, image, np.array([9, 8, 7, 6], np.uint32), (3, 4), (1, 1))
cl.enqueue_copy(queue, corner := np.zeros(24, np.uint8), image, origin=(2, 3), region=(3, 2))
report["image"] = [corner.tolist(), image.element_size, image.width, image.height, image.row_pitch]

gate, called = cl.UserEvent(context), threading.Event()
held = cl.enqueue_copy(queue, target, source, wait_for=[gate])
held.set_callback(cl.command_execution_status.COMPLETE, lambda _: called.set())
queue.flush()
report["held"] = [held.command_execution_status > 0, called.is_set()]
gate.set_status(cl.command_execution_status.COMPLETE)
report["let_go"] = [read(target) == data.tolist(), called.wait(60), held.command_type]

program = cl.Program(
    context,
    """// kernel void not_this(int a) {}
    __kernel __attribute__((reqd_work_group_size(1, 1, 1)))
    void nothing(global uchar *a, /* , */ int n) {}
    kernel void bare(void) {}""",
).build()
report["kernels"] = sorted([k.function_name, k.num_args] for k in program.all_kernels())
launch = cl.Kernel(program, "nothing")(queue, (4,), (1,), target, np.int32(1))
launch.wait()
times = launch.profile
report["ordered"] = times.queued <= times.submit <= times.start <= times.end

untimed = cl.enqueue_marker(cl.CommandQueue(context))
untimed.wait()
report["errors"] = [
    error_of(lambda: cl.enqueue_copy(queue, target, source, byte_count=200, dst_offset=100)),
    error_of(lambda: cl.Kernel(program, "missing")),
    error_of(lambda: cl.Buffer(context, flags.READ_WRITE, 1 << 50)),
    error_of(lambda: cl.Kernel(program, "bare")(queue, (1024, 1024), (1024, 1024))),
    error_of(lambda: untimed.profile.end),
    error_of(lambda: gate.set_status(cl.command_execution_status.COMPLETE)),
]
print(json.dumps(report))
