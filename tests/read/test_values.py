import struct
import sys

import pandas as pd
import pytest

import urtrace
from tests.read.scenes import record
from tests.support import URTRACE, compile_c, run
from urtrace import Cut, Unreadable, UrtraceError


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    return record(tmp_path_factory.mktemp("values") / "t", "values")


@pytest.fixture(scope="module")
def trace(recorded):
    return recorded[0]


def test_flags_sizes_and_statuses(trace):
    good, bad, _ = trace.args("clCreateBuffer").to_dict("records")
    assert good["flags"] == "CL_MEM_READ_ONLY|CL_MEM_ALLOC_HOST_PTR"
    assert (good["context"], good["size"], good["return"]) == ("context#1", 4096, "buffer#1")
    assert pd.isna(good["errcode_ret"])
    assert bad["flags"] == "CL_MEM_READ_ONLY|0x4000000000000"
    assert bad["size"] == 2**64 - 1
    assert pd.isna(bad["return"])
    call = trace.calls.loc[bad["id"]]
    assert call["failed"]
    assert call["result"] == bad["errcode_ret"] == "CL_INVALID_VALUE"


def test_property_lists_and_records(trace):
    assert trace.args("clCreateContext")["properties"][0] == {"CL_CONTEXT_PLATFORM": "platform#1"}
    properties = trace.args("clCreateCommandQueueWithProperties")["properties"][0]
    assert properties == {"CL_QUEUE_PROPERTIES": "CL_QUEUE_PROFILING_ENABLE"}
    assert trace.args("clCreateSubBuffer")["buffer_create_info"][0] == {"origin": 0, "size": 128}


def test_strings_that_are_not_utf8_too_long_or_unreadable(trace):
    good, bad, long, wild = trace.args("clCreateKernel")["kernel_name"]
    assert (good, bad, long, wild) == ("scale", "bad\\xff\x1b", Cut("k" * 8192), Unreadable(16))


def test_a_kernel_argument_is_a_handle_only_while_that_lives(trace):
    dead = trace.handles.set_index("name").loc[trace.args("clReleaseMemObject")["memobj"][0]]
    expected = [struct.pack("f", 1.5), struct.pack("Q", 7), struct.pack("Q", dead["address"])]
    assert list(trace.args("clSetKernelArg")["arg_value"]) == ["buffer#1", *expected]


def test_info_results_are_what_the_program_saw(recorded):
    trace, printed = recorded
    units, sizes, name = printed.splitlines()
    info = trace.args("clGetDeviceInfo")
    expected = [int(units), [int(size) for size in sizes.split()], name, "platform#1", None]
    assert list(info["param_value"]) == expected
    assert info["param_name"].iloc[-1] == str(0x7777)


def test_a_launch_has_its_arrays_and_the_name_of_the_kernel_that_was_cloned(trace):
    launch = trace.args("clEnqueueNDRangeKernel").iloc[0]
    assert (launch["global_work_size"], launch["local_work_size"]) == ([4, 2], None)
    assert (launch["kernel"], launch["kernel_name"]) == ("kernel#4", "scale")
    assert trace.args("clWaitForEvents")["event_list"][0] == [launch["event"]]


def test_kernels_made_in_bulk_are_named_once_the_program_asks(trace):
    names = trace.handles.set_index("name")["kernel_name"]
    made = trace.args("clCreateKernelsInProgram")["kernels"][0]
    assert sorted(names[made]) == ["other", "scale"]


def test_sources_can_be_read(trace):
    call = trace.args("clCreateProgramWithSource").iloc[0]
    [source] = call["strings"]
    text = trace.content(source["hash"])
    assert text.startswith(b"kernel void scale(")
    expected = {"hash": source["hash"], "kind": "source", "size": len(text), "call": call["id"]}
    assert trace.contents.to_dict("records") == [expected]
    with pytest.raises(UrtraceError, match="not a content hash"):
        trace.content("../urtrace.json")


def test_a_function_with_no_spec_has_its_argument_words(tmp_path):
    runtime = "int clGetPlatformIDs() { return 0; } int clFromTheFuture() { return -30; }"
    library = compile_c(runtime, "-shared", "-fPIC", name="libOpenCL.so.1")
    program = "int clFromTheFuture(long, long); int main(void) { clFromTheFuture(7, -1); }"
    run([compile_c(program, library)], tmp_path / "t")
    [call] = urtrace.open(tmp_path / "t").args("clFromTheFuture").to_dict("records")
    assert (call["word0"], call["word1"]) == (7, 2**64 - 1)


def test_a_function_that_was_never_called_has_its_columns(trace):
    assert list(trace.args("clFlush")) == ["id", "command_queue"]
    assert "hQueue" in trace.args("urQueueFinish")
    assert trace.args("urQueueFinish").empty


def test_a_wrong_name_or_layer_is_refused(trace):
    with pytest.raises(UrtraceError, match="did you mean 'clFinish'"):
        trace.args("clFinnish")
    with pytest.raises(UrtraceError, match="of 'opencl', not of 'hip'"):
        trace.args("clFinish", api="hip")


def test_tables_can_be_assigned_to(trace):
    fresh = urtrace.open(trace.path)
    for table in fresh.calls, fresh.handles, fresh.args("clCreateBuffer"):
        table.loc[0, "id"] = -5
        assert table["id"][0] == -5


def test_the_library_starts_light_and_leaves_arrow_as_it_was():
    script = """if True:
        import sys, urtrace
        assert not {"numpy", "msgspec"} & set(sys.modules)
        import urtrace.export.log, pandas, pyarrow
        print(pyarrow.array(pandas.Series([1.0, float("nan")])).null_count)
    """
    assert run([sys.executable, "-c", script]).stdout == "1\n"


@pytest.mark.parametrize(
    "words", ["log", "summary", "check", "export --to chrome -o -", "report -o -"]
)
def test_commands_start_without_what_they_do_not_need(trace, words):
    command = [sys.executable, "-Ximporttime", URTRACE, *words.split(), trace.path]
    done = run(command, check=False)
    assert done.stdout
    assert " pyarrow.lib\n" in done.stderr
    for module in "pandas.core", "plotly", "rich", "pyarrow.acero":
        assert f" {module}" not in done.stderr
