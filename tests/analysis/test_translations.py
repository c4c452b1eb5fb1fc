import sys
from pathlib import Path

import pytest

import urtrace
from tests.support import compile_c, run, runtimes
from urtrace.analysis.batch import batches
from urtrace.analysis.handles import ObjectTables
from urtrace.analysis.translations import Translator

HEAT = Path(__file__).parents[2] / "benchmarks" / "workloads" / "heat.py"
KINDS = ["device", "context", "queue", "program", "kernel", "event", "buffer", "allocation"]


def record_native(path, release, **env):
    """The trace, and UR's own word on the native address of each handle."""
    runtime = runtimes.ur(release)
    old = ["-DTAKES_ADAPTER_ARRAY"] * (release < "2025.3")
    program = compile_c(Path(__file__).with_name("native.c"), *old, *runtime.flags)
    printed = run([program], path, env=runtime.env | runtimes.both_opencl().env | env).stdout
    return urtrace.open(path), dict(map(int, line.split()) for line in printed.splitlines())


def innermost(trace):
    """For each UR handle, the address and layer at the end of its chain of translations."""
    inner = dict(zip(trace.translations["outer"], trace.translations["inner"], strict=True))
    found = {}
    for handle in trace.handles.query("api == 'ur' and kind != 'adapter'").itertuples():
        end = handle.id
        while end in inner:
            end = inner[end]
        found[handle.address] = trace.handles["address"][end], trace.handles["api"][end]
    return found


@pytest.mark.parametrize(
    ("release", "intercept"), [("2025.0", 0), ("2025.0", 1), ("2025.2", 1), ("2026.1", 0)]
)
def test_nested_calls_alone_give_the_native_handles(tmp_path, release, intercept):
    env = {"UR_ENABLE_LOADER_INTERCEPT": "1"} if intercept else {}
    trace, native = record_native(tmp_path / "t", release, **env)
    assert len(native) >= 10
    assert innermost(trace) == {handle: (address, "opencl") for handle, address in native.items()}
    shown_by = trace.calls["function"][trace.translations["call"]]
    assert not [name for name in shown_by if "Native" in name]
    assert not intercept or "ur_adapter" in set(trace.handles["api"])


def test_a_native_handle_is_enough_when_nothing_is_nested(tmp_path):
    trace, native = record_native(tmp_path / "t", "2026.1", URTRACE_FILTER=".*Native.*|cl.*")
    assert innermost(trace) == {handle: (address, "opencl") for handle, address in native.items()}


def test_a_hidden_call_is_no_parent(tmp_path):
    # urMemRetain is never called, but keeps the calls that create its handles, hidden.
    trace, _ = record_native(tmp_path / "t", "2026.1", URTRACE_FILTER="clCreateBuffer|urMemRetain")
    assert list(trace.calls["depth"]) == [0] * 4
    assert trace.calls["parent"].isna().all()
    inner = trace.handles.loc[trace.translations["inner"]]
    assert set(trace.args("clCreateBuffer")["return"]) <= set(inner["name"])


def test_two_releases_and_two_layers_of_one_function_share_a_table(tmp_path):
    record_native(tmp_path / "a", "2025.0", UR_ENABLE_LOADER_INTERCEPT="1")
    record_native(tmp_path / "b", "2026.1")
    for file in (tmp_path / "b").glob("*/*"):
        file.replace(tmp_path / "a" / file.relative_to(tmp_path / "b"))
    trace = urtrace.open(tmp_path / "a")
    both = trace.args("urPlatformGet", api="ur")
    old = trace.calls["process"][both["id"]] == 0
    assert set(old) == {True, False}
    assert list(both["phAdapters"].notna()) == list(both["hAdapter"].isna()) == list(old)
    every = trace.calls.query("function == 'urPlatformGet'")
    assert list(trace.args("urPlatformGet")["id"]) == list(every["id"])
    assert set(every["api"]) == {"ur", "ur_adapter"}
    assert trace.handles["name"].is_unique

    properties = trace.args("urQueueCreate")["pProperties"].iloc[-1]
    assert properties["flags"] == "UR_QUEUE_FLAG_PROFILING_ENABLE"
    index = {"stype": "UR_STRUCTURE_TYPE_QUEUE_INDEX_PROPERTIES", "pNext": None, "computeIndex": 0}
    assert properties["pNext"] == {"stype": 0x7654321, "pNext": index}


@pytest.mark.parametrize("runtime", [runtimes.dpnp, runtimes.dpnp_on_shared_loader])
def test_every_object_of_dpnp_has_its_own_inner_handle(tmp_path, monkeypatch, runtime):
    run([sys.executable, HEAT, 30], tmp_path / "t", env=runtime().env)
    trace = urtrace.open(tmp_path / "t")
    handles, pairs = trace.handles, trace.translations
    objects = handles.query("api == 'ur' and kind in @KINDS")
    assert set(objects["kind"]) == set(KINDS)
    assert set(objects["id"]) <= set(pairs["outer"])
    assert pairs["outer"].is_unique
    assert pairs["inner"].is_unique

    # Releases play no part in the pairing of created objects, so they are a witness to it.
    outer, inner = (handles.loc[pairs[side]].reset_index() for side in ("outer", "inner"))
    programs = outer["kind"] == "program"  # a UR kernel keeps its program's inner one alive
    released = outer["released_by"].notna() & ~programs
    assert released.sum() > 500
    parents = trace.calls["parent"][inner["released_by"][released]]
    assert list(parents) == list(outer["released_by"][released])
    built = trace.args("urProgramBuild").set_index("id")["hProgram"]
    nested = trace.args("clBuildProgram")
    builds = zip(built[trace.calls["parent"][nested["id"]]], nested["program"], strict=True)
    assert set(builds) == set(zip(outer["name"][programs], inner["name"][programs], strict=True))
    assert outer["bytes"].equals(inner["bytes"])

    names = set(trace.args("clEnqueueNDRangeKernel")["kernel_name"])
    assert all(name.startswith(("dpnp::", "dpctl::", "sycl::")) for name in names)
    assert names == set(objects["kernel_name"].dropna())

    small, whole = (ObjectTables(batches(trace.path, size=size)) for size in (1, 1 << 20))
    assert small.handles().to_pylist() == whole.handles().to_pylist()
    assert small.translations().to_pylist() == whole.translations().to_pylist()
    monkeypatch.setattr("urtrace.trace.KEPT_CALLS", 0)  # as for a large trace
    for name in "clEnqueueNDRangeKernel", "clSetKernelArg", "urEventGetInfo", "urUSMFree":
        assert urtrace.open(trace.path).args(name).to_csv() == trace.args(name).to_csv()
    shown = {
        (t["outer"], t["inner"]) for b in batches(trace.path) for t in b.translations.to_pylist()
    }
    assert shown == set(zip(outer["name"], inner["name"], strict=True))


def test_kinds_that_are_met_while_reading_ahead_change_no_pair(tmp_path, monkeypatch):
    expected = record_native(tmp_path / "t", "2026.1")[0].translations
    groups = Translator._groups

    def interrupted(self, table, side):
        self._types.kinds.append(f"kind {len(self._types.kinds)}")  # as the other thread may
        return groups(self, table, side)

    monkeypatch.setattr(Translator, "_groups", interrupted)
    assert urtrace.open(tmp_path / "t").translations.equals(expected)
