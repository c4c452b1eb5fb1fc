"""Every function has a default, takes bad arguments without crashing, and can be traced."""

import re
from pathlib import Path

import pytest

import urtrace
from tests.mock.running import client, on_mock, report
from tests.support import runtimes
from urtrace.mock.generate import behaviour
from urtrace.spec import catalog
from urtrace.spec.overlay import matches, split

LIBRARIES = {"opencl": "libOpenCL.so.1", "ur": "libur_loader.so.0", "hip": "libamdhip64.so.7"}
LIBRARIES["level_zero"] = runtimes.level_zero().library
# What the client cannot get right from a spec alone, such as an end with no beginning.
MISUSED = """
    cl*FillImage* clCreateSubDevices* clEnqueueUnmapMemObject clGetGLContextInfoKHR
    clSetUserEventStatus *ProfilingInfo ur{Device,Platform}CreateWithNativeHandle urEnqueueMemUnmap
    urEventWait *End{,Graph}Capture* __hipPopCallConfiguration hipEventElapsedTime *LastError
    hipGet{DriverEntryPoint,ProcAddress}* hip*Symbol*
    ze*CommandLists* zeDriverGetExtensionFunctionAddress zeFence{HostSynchronize,QueryStatus}"""


def statuses(api, manner, trace):
    command = client("every_function.py", api, LIBRARIES[api], manner)
    return report(on_mock(command, trace, env=runtimes.ur("2026.2").env))


@pytest.mark.parametrize("api", LIBRARIES)
def test_good_arguments_succeed(api, tmp_path):
    seen = statuses(api, "good", tmp_path / "t")
    assert {name: s for name, s in seen.items() if s and not matches(MISUSED, name)} == {}
    calls = urtrace.open(tmp_path / "t").calls
    assert set(seen) - set(calls.function) == set()
    traced = set(zip(calls.function, calls.result, strict=True))
    assert {(name, status) for name, status in seen.items() if status} <= traced
    if api == "opencl":
        required = Path(__file__).parents[1] / "spec/required/opencl.txt"
        assert set(required.read_text().split()) <= set(seen)


@pytest.mark.parametrize(
    ("api", "manner", "expected"),
    [
        ("opencl", "null", {"clEnqueueReadBuffer": "CL_INVALID_VALUE"}),
        ("ur", "null", {"urQueueCreate": "UR_RESULT_ERROR_INVALID_NULL_POINTER"}),
        ("hip", "null", {"hipMalloc": "hipErrorInvalidValue"}),
        ("opencl", "stale", {"clReleaseMemObject": "CL_INVALID_MEM_OBJECT"}),
        ("ur", "stale", {"urQueueFinish": "UR_RESULT_ERROR_INVALID_QUEUE"}),
        ("level_zero", "null", {"zeMemAllocHost": "ZE_RESULT_ERROR_INVALID_NULL_POINTER"}),
        ("level_zero", "stale", {"zeFenceReset": "ZE_RESULT_ERROR_INVALID_NULL_HANDLE"}),
        ("hip", "stale", {"hipEventDestroy": "hipErrorInvalidHandle"}),
    ],
)
def test_bad_arguments_are_errors(api, manner, expected, tmp_path):
    assert statuses(api, manner, tmp_path / "t").items() >= expected.items()


@pytest.mark.parametrize("api", LIBRARIES)
def test_every_pattern_in_the_overlay_names_a_function(api):
    names = {f.name for release in catalog.releases(api) for f in release.spec.functions}
    patterns = [each for rule in behaviour.load(api).rules for each in split(rule["on"])]
    assert [p for p in patterns if not any(matches(p, name) for name in names)] == []


def test_the_icd_table_is_in_the_order_of_the_header():
    header = runtimes.pocl().header.with_name("cl_icd.h").read_text()
    members = re.findall(r"(cl\w+);", header.split("struct _cl_icd_dispatch {")[1].split("}")[0])
    assert behaviour.load("opencl").tables["cl_icd_dispatch"].split() == members
