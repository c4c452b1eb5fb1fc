"""A pass that follows fewer handles gives what one that follows them all does."""

import shutil
import sys

import pytest

import urtrace
from tests.analysis.test_translations import HEAT
from tests.findings import scenes
from tests.read.scenes import record
from tests.support import run, runtimes
from urtrace.analysis import comparison, overview
from urtrace.analysis.batch import batches
from urtrace.analysis.tracking import EVERYTHING, LIFETIMES
from urtrace.read.source import Source

TABLES = ("handles", "translations", "commands")
ANALYSES = ("memory", "references", "pointers", "launch_arguments")


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracking")
    run([sys.executable, HEAT, 40], folder / "dpnp", env=runtimes.dpnp().env)
    record(folder / "threads", "threads", 8000)
    record(folder / "link", "link")
    scenes.record(folder / "hip", "hip", "pitched")
    for name in "dpnp", "threads":
        # Without its first chunk, objects are first seen in use.
        copy = shutil.copytree(folder / name, folder / f"{name} from midway")
        first = min(Source(copy).chunks.values(), key=lambda chunk: chunk.base)
        with open(first.path, "r+b") as file:
            file.write(bytes(8))
    return folder


@pytest.fixture(params=["dpnp", "dpnp from midway", "threads from midway", "link", "hip"])
def path(request, traces):
    return traces / request.param


def answers(path):
    """Each from a pass of its own, if the trace keeps no batches."""
    trace = urtrace.open(path)
    functions = trace.calls["function"].value_counts().index[:8]
    tables = {name: getattr(trace, name) for name in TABLES}
    tables |= {name: getattr(trace, name)() for name in ANALYSES}
    tables |= {name: trace.args(name) for name in functions}
    return {name: table.to_csv() for name, table in tables.items()}


def test_tables_are_the_same(path, monkeypatch):
    expected = answers(path)
    monkeypatch.setattr("urtrace.trace.KEPT_CALLS", 0)  # as for a large trace
    assert answers(path) == expected


def test_summary_and_diff_are_the_same(path, monkeypatch):
    def figures():
        source = Source(path)
        work, compared = overview.overview(source).work, comparison.compare(source, source)
        return work.kernels.rows(), work.transfers.rows(), work.utilisation.rows(), compared.changes

    expected = figures()
    for module in overview, comparison:
        monkeypatch.setattr(module, "_TRACKING", EVERYTHING)
    assert figures() == expected


def test_objects_first_seen_in_use_are_found_among_far_fewer_mentions(traces):
    path = traces / "dpnp from midway"
    assert urtrace.open(path).handles.query("kind == 'queue'")["created_by"].isna().any()
    few, every = (
        sum(len(batch.objects.found) for batch in batches(path, tracking=tracking))
        for tracking in (LIFETIMES, EVERYTHING)
    )
    assert few < 0.7 * every
