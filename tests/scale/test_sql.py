"""SQL gives what pandas gives."""

import json
import shutil

import pandas as pd
import pytest

import urtrace
from tests.support import urtrace as command
from urtrace.export.sql import tables


def plain(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


@pytest.mark.parametrize(
    ("name", "order"),
    [("calls", "id"), ("handles", "id"), ("translations", "outer"), ("contents", "call")],
)
def test_a_table_is_the_pandas_one(dpnp, name, order):
    trace = urtrace.open(dpnp)
    expected = getattr(trace, name).sort_values(order)
    assert len(expected)
    found = trace.sql(f'FROM {name} ORDER BY "{order}"')
    assert plain(found[expected.columns]) == plain(expected)


def test_joins_scan_a_table_twice(dpnp):
    trace = urtrace.open(dpnp)
    found = trace.sql(
        "SELECT o.function, sum(i.duration_ns) FROM calls i JOIN calls o ON i.parent = o.id"
        " WHERE i.api = ? GROUP BY ALL",
        "opencl",
    )
    inner = trace.calls.query("api == 'opencl'").merge(trace.calls, left_on="parent", right_on="id")
    expected = inner.groupby("function_y", observed=True)["duration_ns_x"].sum()
    assert dict(plain(found)) == expected.to_dict()
    assert found.dtypes.iloc[1] == "int64"


def test_arguments_commands_sites_and_findings(long):
    trace = urtrace.open(long)
    found = trace.sql(
        "SELECT c.name, args->>'work_dim', s.function, count(*) FROM commands c"
        " JOIN arguments a ON a.id = c.call JOIN calls k ON k.id = c.call"
        " JOIN sites s ON s.id = k.site WHERE kind = 'kernel' GROUP BY ALL"
    )
    assert plain(found) == [["bump", "1", "main", 6000]]
    assert list(trace.sql("SELECT rule FROM findings")["rule"]) == list(trace.findings()["rule"])


def test_every_table_is_listed_and_reads_across_batches(job):
    trace = urtrace.open(job)
    assert set(trace.sql("SHOW TABLES")["name"]) == set(tables.READERS)
    counts = trace.sql("SELECT rank, host, count(*) FROM calls GROUP BY ALL ORDER BY rank")
    assert plain(counts) == [[r, f"node{r // 8}", len(trace.calls) // 40] for r in range(40)]
    for name in ("ranges", "memory", "processes", "losses"):
        found = trace.select(rank=1).sql(f"SELECT count(*) FROM {name}").iloc[0, 0]
        assert (found > 0) == (name in ("memory", "processes")), name


def test_a_limit_stops_the_reading(long, monkeypatch):
    real, repeats = tables.batches, iter(range(100_000))  # far more than is ever read ahead

    def endless(source, handles):
        batch = next(real(source, size=2000, handles=handles))
        return (batch for _ in repeats) if source.chunks else [batch]

    monkeypatch.setattr(tables, "batches", endless)
    assert list(urtrace.open(long).sql("SELECT id FROM calls LIMIT 2")["id"]) == [0, 1]
    assert next(repeats) > 0


def test_text_stays_text(long):
    sql = (
        "SELECT 'a' || chr(27) || '[2J' || chr(10) || chr(155) AS \"x\x1by\", 7 n, 'nan'::DOUBLE f"
    )
    head, row = command("query", long, sql).stdout.splitlines()
    assert (head + row).isprintable()
    assert row.split()[1:] == ["7", "nan"]
    line = command("query", long, "--json", "-", input=sql).stdout.removesuffix("\n")
    assert line.isprintable()
    assert json.loads(line) == {"x\x1by": "a\x1b[2J\n\x9b", "n": 7, "f": None}


def test_no_rows_give_the_heading(long):
    assert command("query", long, "SELECT id FROM calls WHERE id < 0").stdout == "id\n"


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELEC 1", "syntax error"),
        ("FROM cals", "The tables are calls, "),
        ("SELECT function::INT FROM calls", "Could not convert"),
    ],
)
def test_a_bad_query_gets_one_line(long, sql, cause):
    done = command("query", long, sql, check=False)
    assert done.returncode == 2
    [line] = done.stderr.splitlines()
    assert cause in line


def test_an_error_in_reading_comes_through(long, monkeypatch):
    def refuse(passes):
        yield tables.exported.loss_table({})
        if passes.source.processes:
            raise urtrace.UrtraceError("forged")

    monkeypatch.setitem(tables.READERS, "losses", refuse)
    with pytest.raises(urtrace.UrtraceError, match=r"^forged$"):
        urtrace.open(long).sql("FROM losses")


def test_losses_are_told(long, tmp_path):
    trace = shutil.copytree(long, tmp_path / "t")
    [calls] = trace.glob("calls/*.0.0")
    calls.write_bytes(calls.read_bytes()[:-50_000])
    assert "not in the trace: calls" in command("query", trace, "SELECT count(*) FROM calls").stderr
    with pytest.warns(urtrace.UrtraceWarning, match="not in the trace: calls"):
        assert isinstance(urtrace.open(trace).sql("SELECT count(*) FROM calls"), pd.DataFrame)
