"""Callbacks inside a Python program that was started without urtrace."""

import textwrap

import pytest

from tests.faults.programs import SYCL, python
from tests.support import runtimes

OPENCL = """
import pyopencl as cl, pytest
from urtrace import UrtraceError, mock
context = cl.create_some_context(interactive=False)
queue, device = cl.CommandQueue(context), context.devices[0]
"""
CASES = {
    "a block ends its callback": """
        with mock.replace("clFinish", lambda call: "CL_OUT_OF_RESOURCES"):
            pytest.raises(cl.Error, queue.finish).match("OUT_OF_RESOURCES")
        queue.finish()
        with mock.inject("clFinish=CL_OUT_OF_HOST_MEMORY@2"):
            queue.finish()
            pytest.raises(cl.Error, queue.finish).match("OUT_OF_HOST_MEMORY")
        queue.finish()
    """,
    "arguments are what the program passed": """
        seen = []
        with mock.after("clCreate*", lambda call: seen.append((call.arguments, call.returned))):
            buffer = cl.Buffer(context, cl.mem_flags.READ_ONLY | cl.mem_flags.HOST_NO_ACCESS, 48)
            image = cl.create_image(context, cl.mem_flags.READ_ONLY,
                cl.ImageFormat(cl.channel_order.RGBA, cl.channel_type.FLOAT), shape=(3, 5))
        (made, handle), (pictured, _) = seen
        assert (made["context"], made["size"], handle) == (context.int_ptr, 48, buffer.int_ptr)
        assert made["flags"].name == "CL_MEM_READ_ONLY|CL_MEM_HOST_NO_ACCESS"
        assert made["flags"] & cl.mem_flags.READ_ONLY and "CL_MEM_WRITE_ONLY" not in made["flags"]
        assert pictured["image_format"].image_channel_order == "CL_RGBA"
        assert pictured["image_desc"].image_height == 5
        pytest.raises(UrtraceError, lambda: made["flags"] == "CL_MEM_READONLY").match("READ_ONLY")
    """,
    "answers of each type": """
        answers = {"CL_DEVICE_MAX_COMPUTE_UNITS": 77, "CL_DEVICE_TYPE": "CL_DEVICE_TYPE_GPU",
                   "CL_DEVICE_MAX_WORK_ITEM_SIZES": [1, 2, 3, 4], "CL_DEVICE_VENDOR": "é"}
        def answer(call):
            call.param_value = answers[call.param_name.name]
        with mock.replace("clGetDeviceInfo", answer):
            assert (device.max_compute_units, device.type) == (77, cl.device_type.GPU)
            assert (device.max_work_item_sizes, device.vendor) == ([1, 2, 3, 4], "é")
    """,
    "buffer contents": """
        buffer, into = cl.Buffer(context, 0, 4), bytearray(4)
        def corrupt(call):
            call.memory(call.ptr, call.size)[:] = b"evil"
        with mock.after("clEnqueueReadBuffer", corrupt):
            cl.enqueue_copy(queue, into, buffer)
        assert into == b"evil"
    """,
    "order, chaining, and calls made by a callback": """
        order = []
        def wrap(name):
            return lambda call: (order.append(name), call.original())[1]
        mock.after("clFinish", lambda call: order.append("after"))
        mock.replace("clFinish", wrap("older"))
        mock.replace("clFinish", wrap("newer"))
        mock.before("clFinish", lambda call: (order.append("before"), queue.finish()))
        queue.finish()
        assert order == ["before", "newer", "older", "after"]
    """,
    "exceptions are raised at the end of the block, or by check": """
        with pytest.raises(ZeroDivisionError), mock.before("clFinish", lambda call: 1 / 0):
            queue.finish()
        mock.check()
        mock.before("clFinish", lambda call: 1 / 0)
        queue.finish()
        pytest.raises(ZeroDivisionError, mock.check)
    """,
    "the program's own exception passes through a release": """
        released = []
        with mock.before("clReleaseMemObject", lambda call: released.append(call.memobj)):
            pytest.raises(ZeroDivisionError, lambda: [cl.Buffer(context, 0, 4), 1 / 0])
        assert len(released) == 1
    """,
    "misuse is refused": """
        def refused(stage, function, problem):
            with pytest.raises(UrtraceError, match=problem), stage("clGetDeviceInfo", function):
                device.get_info(cl.device_info.MAX_COMPUTE_UNITS)
        refused(mock.before, lambda call: setattr(call, "result", -5), "`replace` or `after`")
        refused(mock.after, lambda call: call.original(), "is for `replace`")
        refused(mock.after, lambda call: setattr(call, "param_name", 1), "`before` or `replace`")
        refused(mock.after, lambda call: setattr(call, "param_value", -1), "cannot be -1")
        refused(mock.after, lambda call: call.memory(8, 8), "cannot be read")
        kept = []
        with mock.before("clFinish", kept.append):
            queue.finish()
        pytest.raises(UrtraceError, lambda: kept[0].command_queue).match("has returned")
        pytest.raises(UrtraceError, mock.after, "clFlash", print).match("nearest is clFlush")
        pytest.raises(UrtraceError, mock.inject, "clFlush=CL_OUT").match("has no error")
        pytest.raises(UrtraceError, mock.before, print).match("name of a function")
    """,
    "callbacks come and go while other threads call": """
        import threading
        stop = threading.Event()
        def call_often():
            while not stop.is_set():
                queue.finish()
        threads = [threading.Thread(target=call_often) for _ in range(2)]
        [thread.start() for thread in threads]
        for _ in range(30):
            seen = threading.Event()
            with mock.replace("clFinish", lambda call: (seen.set(), call.original())[1]):
                assert seen.wait(60)
        stop.set()
        [thread.join() for thread in threads]
        mock.check()
    """,
}


@pytest.mark.parametrize("case", CASES)
def test_on_a_real_driver(case):
    source = OPENCL + textwrap.dedent(CASES[case]) + "print('done')"
    assert python(source, env=runtimes.pocl().env).stdout == "done\n"


def test_under_urtrace_run(tmp_path):
    source = OPENCL + textwrap.dedent(CASES["a block ends its callback"]) + "print('done')"
    assert python(source, tmp_path / "t", env=runtimes.pocl().env).stdout == "done\n"


def test_before_changes_what_libsycl_passes_on():
    source = """
from urtrace import mock
mock.before("urUSMDeviceAlloc", lambda call: setattr(call, "size", 4096))
mock.after("clDeviceMemAllocINTEL", lambda call: print(call.size))
mock.inject("urUSMDeviceAlloc=UR_RESULT_ERROR_OUT_OF_RESOURCES@2+")
"""
    done = python(source + SYCL, env=runtimes.dpnp().env)
    assert done.stdout.split() == ["4096", "ok", "failed", "failed"]


@pytest.mark.parametrize(
    ("traced", "problem"),
    [(False, "libsycl had already started"), (True, "UR_ENABLE_LOADER_INTERCEPT=1")],
)
def test_a_replacement_that_comes_too_late_for_libsycl_is_refused(tmp_path, traced, problem):
    source = SYCL + "from urtrace import mock\nmock.replace('urQueueFinish', print)"
    done = python(source, tmp_path / "t" if traced else None, env=runtimes.dpnp().env, check=False)
    assert "UrtraceError" in done.stderr
    assert problem in done.stderr
