import csv
import json
import re

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

import urtrace
from tests import support
from tests.files.traces import AWKWARD, STEPS
from urtrace.cli.export_files import TABLES
from urtrace.export.files.export import export
from urtrace.export.files.selection import Selected, Selection
from urtrace.read.source import Source

READERS = {
    "parquet": lambda path: pd.read_parquet(path, dtype_backend="pyarrow"),
    "csv": lambda path: pd.read_csv(path, engine="pyarrow", dtype_backend="pyarrow"),
}


def exported(trace, form, path, *selection, table=None, batch_size=1 << 17):
    selected = Selected(Source(trace), Selection(*selection), batch_size=batch_size)
    export(selected, form, str(path), table)
    return path


def rows(frame, columns):
    return sorted(
        map(str, frame[columns].astype(object).where(frame.notna(), None).values.tolist())
    )


@pytest.mark.parametrize("form", READERS)
@pytest.mark.parametrize("name", ["heat", "crashed"])
def test_the_tables_are_those_of_pandas(request, tmp_path, form, name):
    trace = urtrace.open(request.getfixturevalue(name))
    folder = exported(trace.path, form, tmp_path / "tables", batch_size=500)
    assert {path.name for path in folder.iterdir()} == {f"{name}.{form}" for name in TABLES}
    for table, expected, columns in [
        ("calls", trace.calls, "id pid tid api function start_ns duration_ns result failed parent"),
        ("commands", trace.commands, "call queue device kind name bytes direction blocking"),
        ("handles", trace.handles, "id name api type created_by released_by bytes leaked"),
        ("translations", trace.translations, "outer inner call"),
        ("memory", trace.memory(), "time_ns call change live_bytes"),
        ("processes", trace.processes, "process pid start_ns end_ns"),
    ]:
        found = READERS[form](folder / f"{table}.{form}")
        assert rows(found, columns.split()) == rows(expected, columns.split()), table


@pytest.mark.parametrize("form", READERS)
def test_arguments_are_the_json_of_the_log(heat, tmp_path, form):
    calls = READERS[form](exported(heat, form, tmp_path / f"calls.{form}"))
    logged = list(map(json.loads, support.urtrace("log", "--json", heat).stdout.splitlines()))
    assert list(map(json.loads, calls["args"])) == [call["args"] for call in logged]
    kernels = calls["kernel_name"].astype(object).fillna("").tolist()
    assert kernels == [call.get("kernel_name") or "" for call in logged]


def test_another_reader_can_query_the_parquet(busy, tmp_path):
    path = exported(busy, "parquet", tmp_path / "calls.parquet")
    query = "select count(*), any_value(site) from read_parquet(?) where args like '%:1000,%'"
    count, site = duckdb.execute(query, [str(path)]).fetchone()
    assert count == STEPS
    assert site.startswith("busy.c:")


@pytest.mark.parametrize("form", READERS)
def test_a_window_and_a_filter(busy, tmp_path, form):
    trace = urtrace.open(busy)
    steps = trace.ranges.query("name == 'step'")["start_ns"] - trace.processes["start_ns"][0]
    selection = int(steps.iloc[3]), int(steps.iloc[5]), re.compile("clEnqueueRead.*|clCreateBuffer")
    folder = exported(busy, form, tmp_path / "tables", *selection, batch_size=16)
    calls, commands, memory = (
        READERS[form](folder / f"{name}.{form}") for name in ("calls", "commands", "memory")
    )
    assert calls["function"].tolist() == ["clCreateBuffer", "clEnqueueReadBuffer"] * 2
    assert [json.loads(args)["size"] for args in calls["args"]] == [1000, 4] * 2
    assert commands["call"].tolist() == calls["id"].tolist()[1::2]
    assert memory["live_bytes"].tolist() == [4064, 5064]


def test_text_stays_text_in_a_spreadsheet(busy, tmp_path):
    with open(exported(busy, "csv", tmp_path / "r.csv", table="ranges"), newline="") as file:
        found = list(csv.DictReader(file))
    guarded = ["'=1+1", "'+1", "'-1", "'@A1", "'\\t=1", "'007", "'1e5", "'true", "'Sept1"]
    assert {row["name"] for row in found} == {*guarded, r'a,"b"\n\u001b[2J', "é", "step"}
    origin = urtrace.open(busy).processes["start_ns"][0]
    assert all(int(r["start_s"].replace(".", "")) == int(r["start_ns"]) - origin for r in found)
    exact = pq.read_table(exported(busy, "parquet", tmp_path / "r.parquet", table="ranges"))
    assert set(exact["name"].to_pylist()) == {*AWKWARD, "step"}


def test_losses_go_with_every_table(lossy, busy, tmp_path):
    losses = dict(urtrace.open(lossy).losses.values.tolist())
    assert losses
    for form, read in READERS.items():
        folder = exported(lossy, form, tmp_path / form, 0, 1)
        assert dict(read(folder / f"losses.{form}").values.tolist()) == losses
    notes = pq.read_metadata(exported(lossy, "parquet", tmp_path / "one.parquet", 0, 1)).metadata
    about = json.loads(notes[b"urtrace"])
    assert (about["losses"], about["window_end_ns"]) == (losses, 1)
    exported(lossy, "csv", tmp_path / "one.csv")
    assert dict(pd.read_csv(tmp_path / "one.losses.csv").values.tolist()) == losses
    exported(busy, "csv", tmp_path / "whole.csv")
    assert not (tmp_path / "whole.losses.csv").exists()


@pytest.mark.parametrize("form", READERS)
def test_an_empty_trace_has_the_same_columns(empty, busy, tmp_path, form):
    nothing, some = (exported(t, form, tmp_path / t.parent.name) for t in (empty, busy))
    for name in TABLES:
        frames = [READERS[form](folder / f"{name}.{form}") for folder in (nothing, some)]
        assert list(frames[0]) == list(frames[1])
    assert READERS[form](nothing / f"calls.{form}").empty
