"""urtrace.mock, in a process that is not traced."""

import sys
import textwrap

from tests.support import run, runtimes


def python(text, env=None):
    script = "from urtrace import mock\n" + textwrap.dedent(text)
    return run([sys.executable, "-c", script], env=runtimes.pocl().env | (env or {})).stdout


def test_one_model_serves_the_three_apis_and_children():
    seen = python(
        """
        mock.enable(mock.Platform("cuda", [{}, {"max_compute_units": 5}], name="shared"))
        import subprocess, dpctl, pyopencl
        from hip import hip
        units = hip.hipDeviceAttribute_t.hipDeviceAttributeMultiprocessorCount
        print([d.max_compute_units for d in dpctl.get_devices(backend="cuda")])
        print([d.max_compute_units for p in pyopencl.get_platforms() for d in p.get_devices()])
        print([hip.hipDeviceGetAttribute(units, i)[1] for i in range(2)])
        print(subprocess.check_output(["clinfo", "-l"], text=True).count("shared"))
        """,
        runtimes.dpnp().env,
    )
    assert seen.splitlines() == ["[16, 5]"] * 3 + ["2"]


def test_properties_for_a_while_and_reset():
    seen = python("""
        mock.enable()
        import pyopencl as cl
        context = cl.create_some_context(False)
        device = context.devices[0]
        with mock.using(mock.Platform(name="small", global_mem_size=1000)):
            first = cl.Buffer(context, 0, 600)
            try:
                cl.Buffer(context, 0, 600)
            except cl.MemoryError:
                print(device.name, "is full")
        print(device.name, mock.objects())
        mock.reset()
        kept, released = cl.Buffer(context, 0, 600), cl.Buffer(context, 0, 600)
        released.release()
        print(first.size, mock.objects())
    """)
    assert seen.splitlines() == [
        "small is full",
        "urtrace mock device {'buffer': 1, 'context': 1}",
        "600 {'buffer': 1}",
    ]


def test_events_complete_as_the_clock_advances():
    seen = python("""
        hour = 3600 * 10**9
        mock.enable(mock.Platform(latency_ns=hour, kernel_ns=hour))
        import pyopencl as cl
        queue = cl.CommandQueue(context := cl.create_some_context(False))
        kernel = cl.Program(context, "kernel void k() {}").build(cache_dir=False).k
        event = cl.enqueue_nd_range_kernel(queue, kernel, (1,), None)
        for _ in range(3):
            print(cl.command_execution_status.to_string(event.command_execution_status))
            mock.advance(hour)
        cl.enqueue_nd_range_kernel(queue, kernel, (1,), None)
        mock.reset()
        queue.finish()
    """)
    assert seen.split() == ["SUBMITTED", "RUNNING", "COMPLETE"]


def test_an_out_of_order_queue_passes_a_held_command_and_a_failure_spreads():
    seen = python("""
        mock.enable()
        import pyopencl as cl
        context = cl.create_some_context(False)
        queue = cl.CommandQueue(context, properties=1)
        buffer, gate = cl.Buffer(context, 0, 4), cl.UserEvent(context)
        held = cl.enqueue_fill_buffer(queue, buffer, b"x", 0, 4, wait_for=[gate])
        cl.enqueue_copy(queue, buffer, b"abcd")
        gate.set_status(-5)
        cl.enqueue_copy(queue, back := bytearray(4), buffer)
        print(held.command_execution_status, back.decode())
    """)
    assert seen == "-5 abcd\n"


def test_it_refuses_a_bad_property_and_a_late_start():
    seen = python("""
        from urtrace import UrtraceError
        def attempt(*platforms):
            try:
                mock.enable(*platforms)
            except UrtraceError as error:
                print(error)
        attempt(mock.Platform(nmae="x"))
        import pyopencl
        pyopencl.get_platforms()
        attempt()
    """).splitlines()
    assert seen[0].endswith("a device has no property 'nmae'; the nearest is 'name'")
    assert "too late, as this process has already loaded" in seen[1]
