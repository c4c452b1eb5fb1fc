"""Intel's Level Zero adapters of Unified Runtime, on the real loader."""

import json

import pytest

import urtrace
from tests.level_zero.programs import LOGGED, logged_calls, on_adapter, over_ur
from tests.mock.running import client
from tests.support import run, runtimes

# 2025.0 links the loader and wraps handles. Later adapters have a static stub that opens it.
ADAPTERS = [
    ("2025.0", "level_zero", {}),
    ("2025.3", "level_zero", {}),
    ("2026.2", "level_zero", {"UR_L0_USE_IMMEDIATE_COMMANDLISTS": 1}),
    ("2025.3", "level_zero_v2", {}),
    ("2026.2", "level_zero_v2", {}),
]


@pytest.fixture(scope="module", params=ADAPTERS, ids=lambda each: "-".join(each[:2]))
def recorded(request, tmp_path_factory):
    release, adapter, env = request.param
    path = tmp_path_factory.mktemp("adapter") / "t"
    done = over_ur(path, release, adapter, env | LOGGED)
    return urtrace.open(path), done


def test_translations_are_the_adapters_native_handles(recorded):
    trace, done = recorded
    handles, functions = trace.handles.set_index("id"), trace.calls.set_index("id").function
    pairs = trace.translations.set_index("outer")
    natives = [line.split() for line in done.stdout.splitlines()[2:]]
    assert len(natives) == 17
    for kind, own, native in natives:
        handle = handles[(handles.address == int(own)) & (handles.api == "ur")].index[-1]
        while handle in pairs.index:
            # The answer must not have been read off the call that it is checked against.
            assert "NativeHandle" not in functions[pairs.call[handle]], kind
            handle = pairs.inner[handle]
        assert (handles.api[handle], handles.address[handle]) == ("level_zero", int(native)), kind


def test_each_call_of_the_adapter_is_recorded_once_inside_its_own(recorded):
    trace, done = recorded
    inner = trace.calls[trace.calls.api == "level_zero"]

    def submissions(names):  # timing the device adds queries and releases, which are not recorded
        return [name for name in names if "Append" in name or "Create" in name]

    assert submissions(inner.function) == submissions(logged_calls(done))
    assert inner[inner.function.str.contains("Append")].parent.notna().all()
    assert trace.losses.empty


def test_work_is_one_row_and_is_timed_above(recorded):
    trace, done = recorded
    assert done.stdout.splitlines()[:2] == ["0123xyxy89abcdef"] * 2
    commands = trace.commands
    assert set(commands.api) == {"ur"}
    assert commands.kind.value_counts().loc[["kernel", "copy", "fill"]].tolist() == [12, 4, 2]
    kernels = commands[commands.kind == "kernel"]
    assert list(kernels.name) == ["first", "second"] * 6
    assert (kernels.end_ns - kernels.start_ns).fillna(0).gt(0).all()
    assert "error" not in set(trace.findings().severity)


def test_dpctl_with_unified_runtime_inside_libsycl(tmp_path):
    env = on_adapter(runtimes.VENV / "lib", "level_zero_v2")
    env["ONEAPI_DEVICE_SELECTOR"] = "level_zero:*"
    seen = json.loads(run(client("sycl.py"), tmp_path / "t", env=env).stdout)
    assert seen["devices"] == [["level_zero", "urtrace mock device", 16, True]] * 2
    assert (seen["copied"], seen["filled"], seen["types"]) == (True, True, ["device", "shared"])
    trace = urtrace.open(tmp_path / "t")
    types = trace.handles.set_index("id").type
    paired = set(types[trace.translations.inner])
    assert {"ze_context_handle_t", "ze_command_list_handle_t", "ze_event_handle_t"} <= paired
    assert "error" not in set(trace.findings().severity)
