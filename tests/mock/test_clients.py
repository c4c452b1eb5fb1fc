"""Programs that we did not write, on the mock device."""

import pytest

import urtrace
from tests.mock.running import client, described, on_mock, report
from tests.support import WAYS, run, runtimes
from tests.support import urtrace as command


@pytest.mark.parametrize("way", WAYS)
def test_clinfo_sees_only_the_mock(way, tmp_path):
    env = runtimes.pocl().env | {"OCL_ICD_FILENAMES": "libpocl.so.2"}
    script = 'clinfo -l && test -z "${OCL_ICD_FILENAMES+set}"'
    listing = on_mock(["sh", "-c", script], tmp_path / "t", "1,cuda:2", env, way=way)
    assert listing.stdout.count("Platform #") == 2
    assert listing.stdout.count("urtrace mock device") == 3
    assert "clGetDeviceInfo" in set(urtrace.open(tmp_path / "t").calls.function)


def test_clinfo_finds_nothing_wrong(tmp_path):
    text = on_mock(["clinfo"], tmp_path / "t").stdout
    assert "1024x1024x1024" in text
    assert "error " not in text
    assert "size mismatch" not in text


def test_the_live_form_takes_mock():
    assert '"urtrace mock device"' in command("--mock", "clinfo", "-l").stderr


def test_pyopencl_sees_what_it_sees_on_pocl(tmp_path):
    expected = report(run(client("opencl.py"), env=runtimes.pocl().env))
    assert all(expected["errors"])
    cache = {"XDG_CACHE_HOME": tmp_path}
    assert report(on_mock(client("opencl.py"), tmp_path / "t", env=cache)) == expected
    assert report(on_mock(client("opencl.py"), tmp_path / "again", env=cache)) == expected


@pytest.mark.parametrize("runtime", [runtimes.dpnp, runtimes.dpnp_on_shared_loader])
def test_dpctl_runs_on_every_back_end_at_once(runtime, tmp_path):
    own = 'backend = "hip"\n[device]\nname = "mine"\nmax_compute_units = 3\nbyte_ns = 2'
    platforms = f"opencl,level_zero:2,cuda,{described(tmp_path, own)}"
    seen = report(on_mock(client("sycl.py"), tmp_path / "t", platforms, runtime().env))
    usual = [[name, "urtrace mock device", 16, True] for name in ("opencl", "level_zero", "cuda")]
    assert sorted(seen.pop("devices")) == sorted([*usual, usual[1], ["hip", "mine", 3, True]])
    assert seen.pop("copy_ns") == pytest.approx(2000, abs=2)
    assert seen == {"copied": True, "filled": True, "types": ["device", "shared"]}
    calls = urtrace.open(tmp_path / "t").calls
    assert "urEnqueueUSMMemcpy" in set(calls.function)
    assert set(calls.api) == {"ur"}


@pytest.mark.parametrize("tables", ["0", "1"])
def test_hip_python_is_traced_once(tables, tmp_path):
    env = runtimes.hip("6.3").env | {"URTRACE_HIP_TABLES": tables}
    assert report(on_mock(client("amd.py"), tmp_path / "t", "hip:3", env)) == {
        "count": 3,
        "units": 16,
        "copied": True,
        "took_time": True,
        "frees": ["hipSuccess", "hipErrorInvalidValue"],
    }
    functions = list(urtrace.open(tmp_path / "t").calls.function)
    assert (functions.count("hipMalloc"), functions.count("hipEventRecord")) == (1, 2)
