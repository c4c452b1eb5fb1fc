"""Every release must open format-1.tar.xz, so it is never recorded again.

It holds the scenes `values` and `killed 3`, with neutral host names and paths.
"""

from pathlib import Path

from tests.read.scenes import losses, read_everything
from tests.support import run


def test_format_1_opens(tmp_path):
    run(["tar", "-xf", Path(__file__).with_name("format-1.tar.xz"), "-C", tmp_path])
    trace = read_everything(tmp_path / "trace")
    assert list(trace.calls["process"].value_counts()) == [31, 21, 1]
    assert list(trace.processes["exited"]) == [True, False, True]
    assert losses(trace) == {}
    build = trace.calls.loc[8, ["function", "start_ns", "duration_ns", "result"]]
    assert list(build) == ["clBuildProgram", 1798886540915748589, 1166514595, "CL_SUCCESS"]
    launch = trace.args("clEnqueueNDRangeKernel").loc[0, ["kernel_name", "global_work_size"]]
    assert list(launch) == ["scale", [4, 2]]
    assert list(trace.args("clGetPlatformInfo")["param_value_size"]) == [0, 1, 2]
    assert list(trace.handles.query("kind == 'allocation'")["released_by"]) == [47]
    assert trace.content(trace.contents["hash"][0]).startswith(b"kernel void scale(")
