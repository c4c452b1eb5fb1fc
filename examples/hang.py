"""Hangs: a copy waits for an event that nobody sets."""

import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
source, target = (cl.Buffer(context, cl.mem_flags.READ_WRITE, 4096) for _ in range(2))
ready = cl.UserEvent(context)
cl.enqueue_copy(queue, target, source, wait_for=[ready])
queue.finish()
