"""A program that calls Level Zero itself."""

import sys

import pytest

import urtrace
from tests.export.receivers import exported, named
from tests.level_zero.programs import LOGGED, logged_calls, plain
from tests.support import compile_c, run, runtimes
from tests.support import urtrace as command
from urtrace.record.discovery import find_runtimes

OUTPUT = [
    "name=urtrace mock device",
    "held=1,1",
    "copied=0123456789abcdef",
    *["before=nothing after=0123xyxy89abcdef kernel=5000 reset=1"] * 2,
]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "t"
    return path, plain(path, env=LOGGED)


@pytest.fixture(scope="module")
def trace(recorded):
    return urtrace.open(recorded[0])


def test_the_calls_are_those_that_the_loader_logs(recorded, trace):
    assert list(trace.calls.function) == logged_calls(recorded[1])
    assert len(trace.calls) == 61
    assert set(trace.calls.api) == {"level_zero"}
    assert trace.calls.parent.isna().all()
    assert trace.losses.empty


@pytest.mark.parametrize("wraps", [0, 1])
@pytest.mark.parametrize("release", runtimes.LEVEL_ZERO_RELEASES)
def test_each_loader_gives_the_same_calls(tmp_path, trace, release, wraps):
    env = {"ZE_ENABLE_LOADER_INTERCEPT": wraps}
    done = plain(tmp_path / "t", loader=runtimes.level_zero(release), env=env)
    assert done.stdout.splitlines() == OUTPUT
    other = urtrace.open(tmp_path / "t")
    assert list(other.calls.function) == list(trace.calls.function)
    assert list(other.handles.name) == list(trace.handles.name)


def test_arguments(trace):
    def first(function):
        return trace.args(function).iloc[0]

    assert first("zeDeviceGet").phDevices == ["device#1"]
    assert first("zeDeviceGetProperties").pDeviceProperties["name"] == "urtrace mock device"
    chained = first("zeMemAllocDevice").device_desc["pNext"]
    assert chained["flags"] == "ZE_RELAXED_ALLOCATION_LIMITS_EXP_FLAG_MAX_SIZE"
    module = first("zeModuleCreate").desc["pInputModule"]
    assert (module["content"], trace.content(module["hash"])) == ("il", b"spirv")
    assert first("zeKernelSetArgumentValue").pArgValue == "allocation#1"
    assert first("zeCommandListAppendMemoryFill").pattern == b"xy"
    assert first("zeCommandListAppendLaunchKernel").phWaitEvents == ["event#1"]


def test_commands_are_described_and_not_timed(trace):
    commands = trace.commands
    copies = commands[commands.kind == "copy"]
    assert list(copies.direction) == ["device_to_host", "host_to_device", "device_to_host"]
    assert list(commands.bytes.dropna()) == [16, 16, 4, 16]
    assert list(commands[commands.kind == "kernel"].name) == ["step"]
    assert list(commands.kind).count("command_buffer") == 2
    assert commands.start_ns.isna().all()


def test_a_correct_program_has_no_findings(trace):
    assert trace.findings().empty
    assert not trace.handles.leaked.any()


def test_not_ready_is_no_error(recorded, trace):
    assert list(trace.calls.result).count("ZE_RESULT_NOT_READY") == 4
    assert not trace.calls.failed.any()
    assert "No call failed." in command("summary", recorded[0]).stdout


def test_a_machine_with_no_driver_is_no_error(tmp_path):
    env = {"URTRACE_MOCK": 0, "ZE_ENABLE_ALT_DRIVERS": tmp_path / "absent.so"}
    assert plain(tmp_path / "t", env=env).stdout == "no driver\n"
    trace = urtrace.open(tmp_path / "t")
    assert list(trace.calls.result) == ["ZE_RESULT_ERROR_UNINITIALIZED"]
    assert trace.findings().empty


def test_a_leak_is_the_one_that_the_loader_finds(tmp_path):
    env = {"ZE_ENABLE_VALIDATION_LAYER": 1, "ZEL_ENABLE_BASIC_LEAK_CHECKER": 1}
    done = plain(tmp_path / "t", "leak", env=env)
    (line,) = (line for line in (done.stdout + done.stderr).splitlines() if "LEAK" in line)
    assert "zeMemFree" in line
    assert line.endswith("LEAK = 1")
    trace = urtrace.open(tmp_path / "t")
    assert list(trace.handles.query("leaked").bytes) == [4096]
    assert list(trace.findings().rule) == ["leak"]


def test_use_after_destruction(tmp_path):
    plain(tmp_path / "t", "misuse")
    assert list(urtrace.open(tmp_path / "t").findings().rule) == ["use-after-release"]


@pytest.mark.parametrize(
    ("fault", "function", "result"),
    [
        ("zeEventCreate=ZE_RESULT_ERROR_DEVICE_LOST@2", "zeEventCreate", "DEVICE_LOST"),
        ("zeModuleCreate=ZE_RESULT_ERROR_MODULE_BUILD_FAILURE", "zeModuleCreate", "BUILD_FAILURE"),
        ("memory=1K", "zeMemAllocDevice", "OUT_OF_DEVICE_MEMORY"),
    ],
)
def test_faults(tmp_path, fault, function, result):
    done = plain(tmp_path / "t", env={"URTRACE_INJECT": fault}, check=False)
    assert done.returncode == 1
    assert done.stderr.startswith(function)
    trace = urtrace.open(tmp_path / "t")
    assert trace.calls.result.iloc[-1].endswith(result)
    assert trace.calls.failed.iloc[-1]
    assert "build_log#1" not in set(trace.handles.name)


def test_a_plugin_changes_answers_within_their_room(tmp_path):
    (tmp_path / "plugin.py").write_text(
        "from urtrace import mock\n"
        "@mock.after('zeDeviceGetProperties')\n"
        "def rename(call):\n"
        "    call.pDeviceProperties = {'name': 'Imaginary'}\n"
        "@mock.after('zeDeviceGet')\n"
        "def multiply(call):\n"
        "    call.phDevices *= 9\n"
    )
    env = {"URTRACE_PLUGIN": tmp_path / "plugin.py", "URTRACE_PYTHON": sys.executable}
    assert plain(tmp_path / "t", env=env).stdout.splitlines() == ["name=Imaginary", *OUTPUT[1:]]
    assert list(urtrace.open(tmp_path / "t").args("zeDeviceGet").phDevices) == [["device#1"]]


@pytest.mark.parametrize(("apis", "is_recorded"), [("level_zero", True), ("ur, opencl", False)])
def test_api_chooses_the_layer(tmp_path, apis, is_recorded):
    done = plain(tmp_path / "t", env={"URTRACE_API": apis})
    assert (done.stdout.splitlines(), done.stderr) == (OUTPUT, "")
    assert len(urtrace.open(tmp_path / "t").calls) == 61 * is_recorded


def test_a_function_that_is_looked_up_or_newer_than_the_spec(tmp_path):
    source = """
        #include <ze_api.h>
        ze_result_t zeKernelGetModuleHandle(void *, void *);
        int main(void) {
          ze_driver_handle_t driver;
          ze_api_version_t version;
          __typeof__(zeDriverGetApiVersion) *ask;
          zeInit(0), zeDriverGet(&(uint32_t){1}, &driver);
          zeDriverGetExtensionFunctionAddress(driver, "zeDriverGetApiVersion", (void **)&ask);
          return ask(driver, &version) ||
                 zeKernelGetModuleHandle((void *)7, 0) != ZE_RESULT_ERROR_UNSUPPORTED_FEATURE;
        }"""
    run([compile_c(source, *runtimes.level_zero().flags)], tmp_path / "t", env={"URTRACE_MOCK": 1})
    trace = urtrace.open(tmp_path / "t")
    assert list(trace.calls.function)[3:] == ["zeDriverGetApiVersion", "zeKernelGetModuleHandle"]
    assert list(trace.args("zeDriverGetApiVersion").version) == ["ZE_API_VERSION_1_17"]
    assert list(trace.args("zeKernelGetModuleHandle").word0) == [7]


def test_an_array_is_read_no_further_than_its_count_was_on_entry(tmp_path):
    source = """
        #include <ze_api.h>
        int main(void) {
          ze_driver_handle_t driver;
          zeInit(0), zeDriverGet(&(uint32_t){1}, &driver);
          for (uint32_t room = 0; room < 3; room++) {
            ze_device_handle_t devices[] = {(void *)8, (void *)16};
            if (zeDeviceGet(driver, &(uint32_t){room}, devices)) return 1;
          }
        }"""
    run([compile_c(source, *runtimes.level_zero().flags)], tmp_path / "t", env={"URTRACE_MOCK": 1})
    trace = urtrace.open(tmp_path / "t")
    assert list(trace.args("zeDeviceGet").phDevices) == [[], ["device#1"], ["device#1"]]
    assert not trace.handles["address"].isin([8, 16]).any()


def test_the_mock_can_be_enabled_from_python():
    code = f"""if True:
        from ctypes import CDLL, byref, c_uint32
        from urtrace import mock
        mock.enable(mock.Platform("level_zero"), mock.Platform("cuda"))
        loader, count = CDLL("{runtimes.level_zero().library}"), c_uint32()
        print(loader.zeInit(0), loader.zeDriverGet(byref(count), None), count.value)"""
    assert run([sys.executable, "-c", code]).stdout == "0 0 2\n"


def test_otlp(recorded):
    spans = exported(recorded[0]).spans
    assert len(named(spans, "zeEventCreate")) == 3
    assert "error.type" not in str(named(spans, "zeEventQueryStatus"))
    assert "ZE_RESULT_NOT_READY" in str(named(spans, "zeEventQueryStatus"))


def test_the_report_has_its_calls(recorded, tmp_path):
    command("report", recorded[0], "-o", tmp_path / "report.html")
    assert "zeFenceHostSynchronize" in (tmp_path / "report.html").read_text()


def test_doctor_finds_the_loader(monkeypatch):
    loader = runtimes.level_zero()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(loader.library.parent))
    assert find_runtimes()[0].library == str(loader.library)
    assert "Level Zero, read as release 1.17" in command("doctor", loader.library).stdout
