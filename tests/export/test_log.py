import re
import shutil
import signal
import subprocess

import numpy as np
import pyarrow as pa
import pytest

import urtrace as package
from tests.export.reading import json_calls, json_log, log_lines
from tests.export.receivers import wait_until
from tests.support import URTRACE, command_for, compile_c, environment_for, run, runtimes, urtrace
from urtrace.analysis.batch import batches
from urtrace.export.columns import data_of
from urtrace.export.json_log import JsonLog
from urtrace.export.log import TextLog
from urtrace.export.values import Text
from urtrace.read.merge import Part, merge
from urtrace.read.source import is_being_run


def start(*arguments):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([URTRACE, *arguments], env=environment_for(), text=True, **pipes)


def test_arguments_are_named_and_decoded(computed):
    lines = log_lines(computed)
    assert lines[0] == "clGetPlatformIDs(num_entries=1) -> CL_SUCCESS, platforms=[platform#1]"
    for ending in [
        "properties={CL_QUEUE_PROPERTIES=CL_QUEUE_PROFILING_ENABLE}) -> CL_SUCCESS, return=queue#1",
        "READ_WRITE|CL_MEM_ALLOC_HOST_PTR, size=64, host_ptr=NULL) -> CL_SUCCESS, return=buffer#1",
        "(kernel=kernel#1, arg_index=0, arg_size=8, arg_value=buffer#1) -> CL_SUCCESS",
        "(kernel=kernel#1, arg_index=1, arg_size=4, arg_value=<752ec15e>) -> CL_SUCCESS",
        'event_wait_list=NULL) -> CL_SUCCESS, event=event#1  kernel "scale"',
    ]:
        assert any(line.endswith(ending) for line in lines), ending


def test_text_from_the_program_stays_text(computed):
    text = urtrace("log", computed).stdout
    assert r'kernel_name="a\"b\\\u001b[2J\n[bold]\u202e") -> CL_INVALID_KERNEL_NAME' in text
    assert re.search(r'kernel_name="x{1000,}"\.\.\.\(cut\)\)', text)
    assert text.replace("\n", "").isprintable()
    hostile, long, _ = (
        c["args"] for c in json_calls(computed) if c["function"] == "clCreateKernel"
    )
    assert hostile["kernel_name"] == 'a"b\\\x1b[2J\n[bold]\u202e'
    assert set(long["kernel_name"]["cut"]) == {"x"}


def test_ranges_stand_among_the_calls(computed):
    outline = [line.partition("(")[0] for line in log_lines(computed)]
    assert outline[outline.index(r'begin range "\u001b[31mnames\n"') - 1 :][:7] == [
        "clBuildProgram",
        r'begin range "\u001b[31mnames\n"',
        *["clCreateKernel"] * 2,
        r'end range "\u001b[31mnames\n"',
        "clCreateKernel",
        'end range "build"',
    ]
    marks = [(row["range"], row["begins"]) for row in json_log(computed) if "range" in row]
    assert (marks[0], marks[-1], len(marks)) == (("build", True), ("build", False), 4)


def test_a_callback_names_the_call_that_registered_it(computed):
    *_, registering, callback, nested = urtrace("log", computed).stdout.splitlines()
    assert callback.endswith(f"(registered by clSetEventCallback at {registering.split()[0]})")
    assert "    clGetEventInfo(event=event#1" in nested


def test_layers_nest_and_translations_show(heat):
    lines = log_lines(heat)
    at = next(n for n, line in enumerate(lines) if line.startswith("urQueueCreate("))
    outer = re.search(r"phQueue=(queue#\d+)", lines[at])[1]
    created = next(line for line in lines[at:] if line.startswith("  clCreateCommandQueue"))
    inner = re.search(r"return=(queue#\d+)", created)[1]
    assert f"{outer} = cl_command_queue {inner}" in lines[at]
    assert len(lines) == len(package.open(heat).calls)


def test_json_has_the_table_of_calls(heat):
    table = package.open(heat).calls
    rows = json_calls(heat)
    for column in ("id", "pid", "tid", "api", "function", "start_ns", "duration_ns", "result"):
        assert [row[column] for row in rows] == pa.array(table[column]).to_pylist()


@pytest.mark.parametrize("kind", [TextLog, JsonLog])
@pytest.mark.parametrize("trace", ["heat", "spun"])
def test_the_size_of_a_batch_changes_nothing(kind, trace, request):
    def printed(size):
        log, read = kind(), batches(request.getfixturevalue(trace), size=size)
        text = b"".join(data_of(block) for batch in read for block in log.blocks(batch))
        # A larger batch sees further ahead, and may know a translation sooner.
        return re.sub(rb'  \[\w+#.*?\]|"translations".*', b"", text)

    assert printed(500).splitlines() == printed(1 << 20).splitlines()


def test_a_closed_pipe_ends_it_quietly(spun):
    with start("log", spun) as log:
        assert "clGetPlatformIDs" in log.stdout.readline()
        log.stdout.close()
        assert (log.stderr.read(), log.wait()) == ("", -signal.SIGPIPE)


def test_follow_shows_a_call_while_it_runs_and_when_it_returns(hanging):
    trace, process = hanging
    with start("log", trace, "--follow") as log:
        running = next(line for line in log.stdout if "clWaitForEvents" in line)
        assert running.endswith("event_list=[event#1]) -> still running\n")
        process.stdin.close()
        [returned] = [line for line in log.stdout if "clWaitForEvents" in line]
    assert returned.split()[0] == running.split()[0]
    assert returned.endswith("-> CL_SUCCESS\n")
    assert log.returncode == 0


def test_follow_outlasts_a_gap_between_programs(scenario, tmp_path):
    script = ["sh", "-c", '"$0" none; echo; read _; "$0" none', scenario]
    command, env = command_for(script, trace := tmp_path / "t", way="run", env=runtimes.pocl().env)
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(command, env=env, **pipes) as program:
        program.stdout.readline()
        wait_until(lambda: is_being_run(trace))
        names = []
        for batch in batches(trace, follow=True):  # whose first look finds only an ended process
            names += batch.calls["function"].to_pylist()
            program.stdin.close()
            program.wait()
    assert names.count("clCreateContext") == 2


def test_follow_finds_a_spec_that_is_stored_after_its_first_look(computed, tmp_path):
    trace = shutil.copytree(computed, tmp_path / "t")
    (trace / "contents").rename(tmp_path / "contents")
    read = batches(trace, follow=True)
    (tmp_path / "contents").rename(trace / "contents")
    assert sum(len(batch.calls) for batch in read) == len(package.open(computed).calls)


def test_property_lists_of_mixed_types_beside_a_null_one(tmp_path):
    source = """
        #include <CL/cl.h>
        int main(void) {
          cl_context context = clCreateContextFromType(0, CL_DEVICE_TYPE_ALL, 0, 0, 0);
          cl_queue_properties lists[][3] = {{CL_QUEUE_PROPERTIES, 2, 0}, {1, 7, 0}};
          for (int i = 0; i < 3; i++)
            clCreateCommandQueueWithProperties(context, 0, i < 2 ? lists[i] : 0, 0);
        }"""
    run([compile_c(source, *runtimes.pocl().flags)], tmp_path, env=runtimes.pocl().env)
    shown = [re.search(r"properties=(.*?)\)", line)[1] for line in log_lines(tmp_path)[1:]]
    assert shown == ["{CL_QUEUE_PROPERTIES=CL_QUEUE_PROFILING_ENABLE}", "{1=7}", "NULL"]


def test_records_with_a_field_of_mixed_types_beside_a_null_one():
    mixed = merge([Part(np.array([0]), pa.array([1])), Part(np.array([1]), pa.array(["a"]))], 2)
    records = merge([Part(np.array([0, 2]), pa.StructArray.from_arrays([mixed], ["x"]))], 3)
    assert Text().render(records).plain().to_pylist() == [b"{x=1}", None, b'{x="a"}']


def test_losses_end_the_log(record):
    trace = record("none", URTRACE_PAUSED="1")
    assert urtrace("log", trace).stdout == "lost: calls made while paused: 3\n"
    assert json_log(trace) == [{"lost": "calls made while paused", "count": 3}]


@pytest.mark.parametrize("command", ["log", "summary", "dump"])
def test_a_path_that_is_not_a_trace(command, tmp_path):
    done = urtrace(command, tmp_path, check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert re.fullmatch("urtrace: .* is not a trace: .*\n", done.stderr)
