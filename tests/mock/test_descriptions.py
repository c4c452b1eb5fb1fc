"""Descriptions of platforms: what is refused, and clones of real devices."""

import os
import tomllib

import pytest

import urtrace as urtrace_api
from tests.mock.running import client, described, on_mock, report
from tests.support import compile_c, run, runtimes, urtrace
from urtrace.mock import Platform


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[device]\n\nwarp = 3", ":3: a device has no property 'warp'"),
        ("[device]\nmax_compute_unit = 3", "the nearest is 'max_compute_units'"),
        ("[device]\nCL_DEVICE_NAEM = 'x'", "the nearest is 'CL_DEVICE_NAME'"),
        ("[devices]", "the nearest is [device]"),
        ("[device]\nmax_compute_units = 'many'", "max_compute_units cannot be 'many'"),
        ("[device]\nmax_compute_units = 5_000_000_000", "cannot be"),
        ("[device]\nname = 3", "name cannot be 3"),
        ("[device]\nkernel_ns = -1", "cannot be -1"),
        ("[device]\ntype = 'tpu'", "cannot be 'tpu'"),
        ("[device]\nunsupported = ['nmae']", "'nmae'"),
        ("devices = 65", "0 to 64"),
        ("devices = 2\n[device.2]\ntype = 'cpu'", "[device.2] needs devices = 3"),
        ("name = 'open", "never ends"),
        ("name = '\x1b[2J' 2", "?[2J"),
        ("# a comment\rdevices = 2\r", "LF or CRLF"),
        ("just words", "expected"),
        ("#" * (1 << 20) + "\n", "at most 1 MiB"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_refused_before_the_program_starts(text, cause, tmp_path):
    path = described(tmp_path, text)
    done = urtrace("run", "-o", tmp_path / "t", "--mock-as", path, "echo", "ran", check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert not (tmp_path / "t").exists()


@pytest.mark.parametrize(
    ("platforms", "cause"),
    [
        ("metal", "give opencl, level_zero, cuda or hip"),
        ("cuda:x", "0 to 64"),
        ("1,1,1,1,1", "at most 4"),
        ("none.toml", "No such file"),
        ("./pipe", "not a text file"),
    ],
)
def test_a_bad_list_is_refused(platforms, cause, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    done = urtrace("env", "--mock-as", platforms, cwd=tmp_path, check=False)
    assert done.returncode == 2
    assert cause in done.stderr


def test_with_no_launcher_a_bad_list_gives_no_devices(tmp_path):
    done = on_mock(["clinfo", "-l"], tmp_path / "t", "metal", runtimes.pocl().env, way="preload")
    assert done.stdout == ""
    assert "the mock has no devices: metal: backend cannot be" in done.stderr


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = described(tmp_path, '\ufeff[device]\r\nname = "Small" # GPU\r\ntype = "cpu"\r\n')
    assert Platform.load(path).sections["device"] == {"name": "Small", "type": "cpu"}
    assert "Device #0: Small\n" in on_mock(["clinfo", "-l"], tmp_path / "t", path).stdout


def test_any_text_survives_and_a_query_can_be_refused(tmp_path):
    name = 'a "b" \\ # ] é \u009b \U0001f600\tc'
    platform = Platform(name=name, unsupported=["vendor"], type="cpu")
    path = described(tmp_path, str(platform))
    assert tomllib.loads(str(platform))["device"]["name"] == name
    assert Platform.load(path).sections == platform.sections
    text = on_mock(["clinfo", "--raw"], tmp_path / "t", path).stdout
    assert name in text
    vendor = urtrace_api.open(tmp_path / "t").args("clGetDeviceInfo")
    refused = vendor.id[vendor.param_name == "CL_DEVICE_VENDOR"]
    calls = urtrace_api.open(tmp_path / "t").calls
    assert set(calls.result[calls.id.isin(refused)]) == {"CL_INVALID_VALUE"}
    assert "CL_DEVICE_TYPE_CPU" in text


@pytest.mark.parametrize("runtime", [runtimes.pocl, runtimes.intel_opencl])
def test_clinfo_cannot_tell_a_clone_from_its_original(runtime, tmp_path):
    def answers(done):
        lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
        return [line for line in lines if "CL_DEVICE_" in line or "CL_PLATFORM_" in line]

    real = answers(run(["clinfo", "--raw"], tmp_path / "real", env=runtime().env))
    urtrace("mock", "clone", tmp_path / "real", "-o", tmp_path / "clone.toml")
    assert len(real) > 80
    assert answers(on_mock(["clinfo", "--raw"], tmp_path / "t", tmp_path / "clone.toml")) == real


def test_a_clone_of_a_sycl_device(tmp_path):
    env = runtimes.dpnp().env
    real = report(run(client("sycl.py"), tmp_path / "real", env=env | {"URTRACE_API": "ur"}))
    path = described(tmp_path, urtrace("mock", "clone", tmp_path / "real").stdout)
    mocked = report(on_mock(client("sycl.py"), tmp_path / "t", path, env))
    assert mocked["devices"] == real["devices"]


def test_a_clone_of_a_hip_device(tmp_path):
    source = """#include <hip/hip_runtime_api.h>
    int main(void) {
      hipDeviceProp_t properties;
      return hipGetDeviceProperties(&properties, 0);
    }"""
    given = {"name": "mi", "warp_size": 32, "max_work_item_sizes": [4, 5, 6], "major": 11}
    path = described(tmp_path, str(Platform(**given)))
    on_mock([compile_c(source, *runtimes.hip().flags)], tmp_path / "t", path)
    path = described(tmp_path, urtrace("mock", "clone", tmp_path / "t").stdout, "clone.toml")
    cloned = Platform.load(path).sections
    assert cloned["device"].items() >= given.items()
    assert cloned["platform"]["backend"] == "hip"
    on_mock(["clinfo", "-l"], tmp_path / "accepted", path)


def test_clone_asks_which_device_and_overwrites_nothing(tmp_path):
    path = described(tmp_path, str(Platform(devices=[{"name": "left"}, {"name": "right"}])))
    on_mock(["clinfo"], tmp_path / "t", path)
    clone = ("mock", "clone", tmp_path / "t")
    assert "--device: 'left', 'right'" in urtrace(*clone, check=False).stderr
    assert 'name = "right"' in urtrace(*clone, "--device", "rig").stdout
    assert "File exists" in urtrace(*clone, "--device", "rig", "-o", path, check=False).stderr
    run(["true"], tmp_path / "empty")
    assert "no answers" in urtrace("mock", "clone", tmp_path / "empty", check=False).stderr
