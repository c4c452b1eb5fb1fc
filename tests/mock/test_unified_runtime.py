"""The adapter, under the real loader of every release."""

import pytest

import urtrace
from tests.mock.running import CLIENTS, described, on_mock
from tests.support import compile_c, runtimes

SEEN = "references=2 same=1 read=3xyxbcde kernel={} faults=1,1,1"


def program_for(release):
    number = f"-DRELEASE={release.replace('.', '')}"
    return compile_c(CLIENTS / "unified.c", number, *runtimes.ur(release).flags)


@pytest.mark.parametrize("release", runtimes.UR_RELEASES)
def test_one_adapter_and_two(release, tmp_path):
    program, env = program_for(release), runtimes.ur(release).env
    one = on_mock([program], tmp_path / "one", "level_zero", env).stdout
    assert one == f"backend=1 devices=1 {SEEN.format(5000)}\n"
    slow = described(tmp_path, 'backend = "hip"\n[device]\nkernel_ns = 0\nwork_item_ns = 1000')
    two = on_mock([program], tmp_path / "two", f"cuda:3,{slow}", env).stdout
    assert two.splitlines() == [
        f"backend=3 devices=3 {SEEN.format(5000)}",
        f"backend=4 devices=1 {SEEN.format(64000)}",
    ]
    trace = urtrace.open(tmp_path / "two")
    assert list(trace.calls.query("api == 'ur'").function).count("urQueueCreate") == 2
    kernels = trace.commands.query("kind == 'kernel'")
    assert list(kernels.end_ns - kernels.start_ns) == pytest.approx([5000, 64000], rel=0.01)
    assert bool(len(trace.translations)) == (release < "2025.3")  # when loaders wrapped handles


def test_a_real_adapter_that_the_user_names_stays(tmp_path):
    runtime = runtimes.ur("2026.1")
    source = """#include <stdbool.h>
    #include <stdio.h>
    #include <ur_api.h>
    int main(void) {
      unsigned count;
      return urLoaderInit(0, NULL) || urAdapterGet(0, NULL, &count) || printf("%u", count) < 0;
    }"""
    env = runtime.env | {"UR_ADAPTERS_FORCE_LOAD": runtime.prefix / "lib/libur_adapter_opencl.so.0"}
    command = ["env", compile_c(source, *runtime.flags)]  # a child must not gain more of ours
    assert on_mock(command, tmp_path / "t", "cuda", env).stdout == "2"


@pytest.mark.parametrize(("drift", "expected"), [(100_000, 1_100_000), (-50_000, 950_000)])
def test_the_device_clock_drifts(drift, expected, tmp_path):
    platform = described(tmp_path, f"[device]\nkernel_ns = 1_000_000\nclock_drift_ppm = {drift}")
    seen = on_mock([program_for("2026.2")], tmp_path / "t", platform, runtimes.ur("2026.2").env)
    assert int(seen.stdout.split("kernel=")[1].split()[0]) == pytest.approx(expected, abs=1)
