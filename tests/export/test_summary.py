import json
import re
import subprocess
import sys

import numpy as np
import pytest

import urtrace as package
from tests.support import compile_c, run, urtrace
from urtrace.analysis.batch import batches
from urtrace.analysis.errors import Errors
from urtrace.analysis.functions import TimeByFunction


def summary(trace):
    return json.loads(urtrace("summary", trace, "--json").stdout)


def fed(question, trace, size):
    for batch in batches(trace, size=size, handles=False):
        question.add(batch)
    return question.rows()


@pytest.mark.parametrize("size", [100, 1 << 20])
def test_time_by_function_agrees_with_pandas(heat, size):
    calls = package.open(heat).calls
    nested = calls.groupby("parent").duration_ns.sum()
    calls = calls.assign(own=calls.duration_ns - calls.id.map(nested).fillna(0))
    rows = fed(TimeByFunction(), heat, size)
    assert {row.function for row in rows} == set(calls.function)
    for row in rows:
        mine = calls[calls.function == row.function]
        durations = mine.duration_ns.to_numpy(np.int64)
        assert row[2:5] == (len(mine), durations.sum(), mine.own.sum())
        exact = np.percentile(durations, [50, 90, 99, 100], method="inverted_cdf")
        assert row[5:] == pytest.approx(exact, rel=0.01, abs=1)


@pytest.mark.parametrize("size", [100, 1 << 20])
def test_errors_agree_with_pandas(heat, size):
    calls = package.open(heat).calls
    failed = calls[~calls.result.isin(["UR_RESULT_SUCCESS", "CL_SUCCESS"]) & calls.result.notna()]
    groups = failed.groupby(["function", "result"], observed=True, sort=False).id
    expected = [(*names, len(ids), ids.min()) for names, ids in groups]
    assert expected
    assert [row[1:5] for row in fed(Errors(), heat, size)] == expected


def test_the_text_names_time_and_errors(computed):
    lines = urtrace("summary", computed, "--all").stdout.splitlines()
    assert lines[0].startswith(f"{len(package.open(computed).calls)} calls by 1 process in ")
    assert ["2", "clBuildProgram"] in [line.split()[3::5] for line in lines]
    errors = [line.split() for line in lines[lines.index("Errors:") + 2 :]]
    assert [(words[0], *words[3:]) for words in errors] == [
        ("1", "clBuildProgram", "CL_BUILD_PROGRAM_FAILURE"),
        ("2", "clCreateKernel", "CL_INVALID_KERNEL_NAME"),
        ("1", "clCreateBuffer", "CL_INVALID_BUFFER_SIZE"),
    ]


def test_it_opens_with_a_hung_call_alive_or_killed(hanging):
    trace, process = hanging
    call = "clWaitForEvents(num_events=1, event_list=[event#1])"
    heading, line, *_ = urtrace("summary", trace).stdout.splitlines()
    assert re.fullmatch(r"Still running: 1 call, for [\d.]+[mu]?s", heading)
    assert line.endswith(f"{call} -> still running")
    process.kill()
    process.wait()
    assert urtrace("summary", trace).stdout.splitlines()[1].endswith(f"{call} -> never returned")
    [running] = summary(trace)["running"]
    assert running["args"] == {"num_events": 1, "event_list": ["event#1"]}


def test_filters_and_losses_show(record):
    filtered = record("none", URTRACE_FILTER="clGet.*")
    assert "URTRACE_FILTER=clGet.*" in urtrace("summary", filtered).stdout
    assert summary(filtered)["calls"] == 2
    paused = record("none", URTRACE_PAUSED="1")
    assert "3  calls made while paused" in urtrace("summary", paused).stdout
    assert summary(paused)["losses"] == {"calls made while paused": 3}


def test_an_unknown_release_is_named(tmp_path):
    loader = "int urAdapterGet(int n) { return n; } int urLoaderInit(void) { return 0; }"
    library = compile_c(loader, "-shared", "-fPIC", name="libur_loader.so")
    load = f"import ctypes; ctypes.CDLL({str(library)!r}).urAdapterGet(0)"
    text = run([sys.executable, "-c", load], tmp_path / "t", summary=True).stderr
    assert f"  ur  {library}\n`urtrace spec add HEADER`" in text


def test_an_empty_trace_says_why_it_may_be(tmp_path):
    text = run(["true"], tmp_path / "t", summary=True).stderr
    assert text.startswith("No calls were recorded")
    assert "`urtrace doctor`" in text
    assert summary(tmp_path / "t")["calls"] == 0


def test_it_does_not_import_pandas(computed):
    check = "import sys, urtrace.cli as c; c.main(sys.argv[1:]); sys.exit('pandas' in sys.modules)"
    subprocess.run([sys.executable, "-c", check, "summary", computed], check=True)


def test_keeping_pandas_out_does_not_disturb_an_import_in_another_thread():
    """As under `run --otlp`, whose export starts while the summary does."""
    check = """if True:
        import sys, pyarrow, urtrace.cli
        finders, array, midway = list(sys.meta_path), pyarrow.array, []
        def begin_an_import(values):
            midway.append(iter(sys.meta_path))
            next(midway[0])
            return array(values)
        pyarrow.array = begin_an_import
        import urtrace.read.arrow
        assert list(midway[0]) == finders == sys.meta_path
    """
    subprocess.run([sys.executable, "-c", check], check=True)
