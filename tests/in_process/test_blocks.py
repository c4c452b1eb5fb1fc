"""What a block holds, in a process that attached late and in one under `urtrace run`."""

import nbformat
import pytest

import urtrace
from tests.notebooks.running import execute, value
from tests.support import runtimes


@pytest.fixture(params=["attached", "launched"])
def whole(request, tmp_path):
    return tmp_path / "whole" if request.param == "launched" else None


def test_a_block_has_its_own_calls_and_no_others(python, whole, tmp_path):
    found = python(
        """
        load()
        ask(1)
        with urtrace.record() as outer:
            ask(2)
            with urtrace.record("kept") as inner:
                ask(3)
            thread = threading.Thread(target=ask, args=[4])
            thread.start(), thread.join()
        ask(5)
        try:
            with urtrace.record() as failed:
                ask(6)
                raise KeyError
        except KeyError:
            ask(7)
        with urtrace.record() as empty:
            pass
        blocks = outer, inner, failed, empty
        answer([seen(block) for block in blocks], [losses(block) for block in blocks])
        """,
        whole,
    )
    assert found == [[[2, 3, 4], [3], [6], []], [{}] * 4]
    assert urtrace.open(tmp_path / "kept").args("clGetPlatformIDs")["num_entries"].tolist() == [3]
    assert not list((tmp_path / "temporary").iterdir())
    if whole:
        assert len(urtrace.open(whole).calls) == 7


def test_blocks_that_span_chunks_are_exact(python, whole):
    found = python(
        """
        load()
        results = []
        for first in (1, 201):
            for _ in range(7000):
                ask(999)
            numbers = [first + i % 200 for i in range(15000)]
            with urtrace.record() as recording:
                for number in numbers:
                    ask(number)
            results.append([seen(recording) == numbers, losses(recording)])
        answer(*results)
        """,
        whole,
    )
    assert found == [[True, {}]] * 2


def test_a_forked_child_is_in_the_block(python, whole):
    found = python(
        """
        load()
        ask(1)
        with urtrace.record() as recording:
            if not os.fork():
                ask(2)
                os._exit(0)
            os.wait()
            ask(3)
        answer(seen(recording), len(recording.trace.processes))
        """,
        whole,
    )
    assert found == [[2, 3], 2]


def test_kernels_made_before_the_block_are_named_and_nothing_is_leaked(python, whole):
    found = python(
        """
        import pyopencl as cl
        context = cl.create_some_context(interactive=False)
        kernel = cl.Program(context, "kernel void one(global int *a) { *a = 1; }").build().one
        results = []
        for _ in range(2):
            with urtrace.record() as recording:
                buffer = cl.Buffer(context, 0, 4)
                kernel(cl.CommandQueue(context), (1,), None, buffer).wait()
            trace = recording.trace
            asked = "clGetKernelInfo" in set(trace.calls.function)
            names = trace.commands.dropna(subset="end_ns").name.tolist()
            errors = trace.findings().query("severity == 'error'").message.tolist()
            results.append([names, asked, bool(trace.handles.leaked.any()), errors])
        answer(*results)
        """,
        whole,
    )
    assert found == [[["one"], False, False, []]] * 2


def test_only_the_block_that_asks_for_sites_has_them(python):
    assert python("""
        load()
        with urtrace.record() as outer:
            ask(1)
            with urtrace.record(stacks=True):
                ask(2)
            ask(3)
        answer(*outer.trace.calls.site.notna().tolist())
    """) == [False, True, False]


def test_a_temporary_trace_lasts_as_long_as_it_is_used(python):
    assert python("""
        import gc
        load()
        with urtrace.record() as recording:
            ask(1)
        trace, path = recording.trace, recording.path
        del recording
        gc.collect()
        count = len(trace.calls)
        del trace
        gc.collect()
        answer(count, path.exists(), os.popen("env").read().count("URTRACE_"))
    """) == [1, False, 0]


def test_misuse_is_refused_and_nothing_is_overwritten(python, tmp_path):
    (tmp_path / "taken").mkdir()
    (tmp_path / "taken/thesis").write_text("mine")
    early, again, taken, calls = python("""
        def refusal(action):
            try:
                action()
            except urtrace.UrtraceError as error:
                return str(error)
        load()
        with urtrace.record() as recording:
            early = refusal(lambda: recording.trace)
            taken = refusal(urtrace.record("taken").__enter__)
            ask(1)
        answer(early, refusal(recording.__enter__), taken, seen(recording))
    """)
    assert "has ended" in early
    assert "used once" in again
    assert "not empty" in taken
    assert calls == [1]
    assert [path.name for path in (tmp_path / "taken").iterdir()] == ["thesis"]


def test_the_calls_of_a_block_that_was_killed_can_be_found(python, tmp_path):
    script = """
        load()
        with urtrace.record("kept"):
            ask(8)
            answer()
            os.kill(os.getpid(), 9)
    """
    python(script, check=False)
    calls = urtrace.open(tmp_path / "kept/unfinished").args("clGetPlatformIDs")
    assert calls["num_entries"].tolist() == [8]


def test_a_block_counts_what_the_flight_recorder_took_from_it(python, tmp_path):
    (kept, lost), later = python(
        """
        load()
        def block(count):
            with urtrace.record() as recording:
                for _ in range(count):
                    ask(1)
            return len(recording.trace.calls), losses(recording)
        answer(block(100_000), block(10))
        """,
        tmp_path / "whole",
        runtimes.pocl().env | {"URTRACE_LAST": "1M"},
    )
    assert lost == {"calls overwritten by the flight recorder": 100_000 - kept}
    assert later == [10, {}]


def test_what_the_launcher_rules_out_is_said_at_once(python, tmp_path):
    said, lost = python(
        """
        load()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            with urtrace.record(stacks=True) as recording:
                said = [str(warning.message) for warning in caught]
                ask(1)
        answer(" ".join(said), losses(recording))
        """,
        tmp_path / "whole",
        runtimes.pocl().env | {"URTRACE_PAUSED": 1},
    )
    assert "--stacks" in said
    assert "urtrace resume" in said
    assert lost == {"calls made while paused": 1}


def test_a_notebook_records_cell_after_cell(tmp_path):
    notebook = execute(
        nbformat.v4.new_notebook(),
        tmp_path,
        "import pyopencl as cl, urtrace; context = cl.create_some_context(False)",
        "with urtrace.record(stacks=True) as first:\n    buffer = cl.Buffer(context, 0, 64)",
        "other = cl.Buffer(context, 0, 32)",
        "with urtrace.record() as second:\n    last = cl.Buffer(context, 0, 16)",
        "sizes = [r.trace.args('clCreateBuffer')['size'].tolist() for r in (first, second)]",
        "[sizes, first.trace.sites.python_line.unique().tolist()]",
    )
    assert value(notebook.cells[-1]) == [[[64], [16]], [2]]
