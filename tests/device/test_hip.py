from pathlib import Path

import numpy as np
import pytest

import urtrace
from tests.device.checks import assert_all_timed, rows
from tests.support import compile_c, run

SOURCE = Path(__file__).with_name("hip.c")
MOCKS = Path(urtrace.__file__).parent / "_native/mock"
KERNEL_NS = 1_234_567


def scene(name, trace, drift=0.0, release=5, **variables):
    """Release 7 keeps an error until it is asked for; earlier ones clear it at each call."""
    device = trace.with_suffix(".toml")
    device.write_text(f"[device]\nkernel_ns = {KERNEL_NS}\nclock_drift_ppm = {drift}\n")
    flags = ["-D__HIP_PLATFORM_AMD__", MOCKS / f"libamdhip64.so.{release}"]
    env = {"URTRACE_MOCK": device, **variables}
    return run([compile_c(SOURCE, *flags), name], trace, env=env).stdout


@pytest.mark.parametrize("options", [{}, {"release": 7, "URTRACE_HIP_TABLES": "1"}])
def test_every_kind_of_command_is_described_and_timed(tmp_path, options):
    scene("kinds", tmp_path / "t", **options)
    trace = urtrace.open(tmp_path / "t")
    commands = trace.commands
    assert rows(commands, "kind", "name", "queue_name", "bytes", "direction", "blocking") == [
        ("copy", "hipMemcpy", "default stream", 1024, "host_to_device", True),
        ("fill", "hipMemsetD32Async", "queue#1", 64, None, False),
        ("kernel", "scale(float*)", "queue#1", None, None, False),
        ("copy", "hipMemcpyAsync", "queue#1", 256, "device_to_host", False),
        ("copy", "hipMemcpy2DAsync", "queue#2", 128, "device_to_device", False),
    ]
    kernel = commands.iloc[2]
    assert (list(kernel["global_size"]), list(kernel["local_size"])) == ([256, 2, 1], [64, 1, 1])
    assert kernel["end_ns"] - kernel["start_ns"] >= KERNEL_NS - 100
    assert set(commands["device"]) == {"hip:0"}
    assert not trace.calls["function"].str.contains("Event|Error|Captur").any()
    assert_all_timed(trace)


def test_a_capture_is_undisturbed_and_its_graph_is_timed(tmp_path):
    scene("capture", tmp_path / "t")
    trace = urtrace.open(tmp_path / "t")
    assert list(trace.commands["kind"]) == ["kernel"] * 301 + ["command_buffer"]
    graph = trace.commands.iloc[-1]
    assert graph["end_ns"] - graph["start_ns"] >= 2 * KERNEL_NS - 100
    assert_all_timed(trace)


@pytest.mark.parametrize(("release", "kept"), [(5, 0), (7, 2 + 1)])
def test_the_last_error_is_the_programs_own(tmp_path, release, kept):
    untimed = scene("errors", tmp_path / "off", release=release, URTRACE_NO_DEVICE_TIMING="1")
    assert untimed.split().count("101") == 1 + kept
    assert scene("errors", tmp_path / "t", release=release) == untimed
    assert_all_timed(urtrace.open(tmp_path / "t"), 42)


def test_a_drifting_clock_is_followed_from_anchor_to_anchor(tmp_path):
    scene("paced", tmp_path / "t", drift=3000.0)
    trace = urtrace.open(tmp_path / "t")
    assert_all_timed(trace, 100)
    start, end = trace.commands[["start_ns", "end_ns"]].to_numpy(np.int64).T
    assert np.median(end - start) == pytest.approx(KERNEL_NS, rel=0.05)


@pytest.mark.parametrize(("name", "count"), [("reset", 2), ("no_wait", 1)])
def test_work_is_timed_before_the_runtime_goes(tmp_path, name, count):
    scene(name, tmp_path / "t")
    assert_all_timed(urtrace.open(tmp_path / "t"), count)
