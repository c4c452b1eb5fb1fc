"""The viewer's index of a job is read by parts, and equals that of one pass over the whole."""

import shutil
from importlib import import_module
from types import SimpleNamespace

import numpy as np
import pytest

from tests.scale.conftest import record
from urtrace.analysis import parts
from urtrace.analysis.findings import check
from urtrace.dashboards.app.shell import TABS
from urtrace.dashboards.app.view import View
from urtrace.dashboards.index import Index, merging
from urtrace.read.source import Source


@pytest.fixture(scope="module")
def mixed(layered_job, tmp_path_factory):
    """Its parts overlap in time, and meet their types, kernels and sites in different orders."""
    trace = shutil.copytree(layered_job, tmp_path_factory.mktemp("mixed") / "t")
    for ending in (), ("die",):
        one = record(tmp_path_factory.mktemp("one"), 9, *ending, URTRACE_MOCK=1, URTRACE_STACKS=1)
        shutil.copytree(one, trace, dirs_exist_ok=True)
    return trace


def contents(index):
    objects, spans, calls = index.objects, index.device.spans, range(len(index.calls.spans))
    commands = [spans.store.row(at) for at in range(len(spans))]
    mentions = (objects.mentions.read(n, slice(None)) for n in ("call", "handle", "effect"))
    sites = [objects.site(call) for call in calls[-300:]]
    assert any(sites)
    return {
        "handles": objects.describe(np.arange(len(objects.handles))),
        "mentions": sorted(zip(*(column.tolist() for column in mentions), strict=True)),
        "sites": sites,
        "commands": [row | {"kind": spans.kinds[row["kind"]]} for row in commands],
        "curves": {
            curve[:2]: np.array(curve[2:]).tolist()
            for curve in index.memory.window(index.origin, index.end, 1)
        },
        "peaks": set(index.memory.peaks),
        "kernels": set(index.device.kernels),
        "transfers": set(index.device.transfers),
        "utilisation": set(index.device.utilisation),
        "ranks": index.ranks,
        "losses": index.losses,
    }


def test_parts_give_the_index_of_the_whole(mixed, monkeypatch):
    assert len(parts.parts_of(Source(mixed))) == 1
    whole = Index(mixed).build()
    assert whole.report == check(Source(mixed))
    monkeypatch.setattr(parts, "PROCESSES", 2)
    monkeypatch.setattr(merging, "BLOCK", 512)
    monkeypatch.setattr(merging, "SAMPLED", 4)
    by_parts = Index(mixed).build()
    assert by_parts.report == check(Source(mixed))
    assert by_parts.report.findings
    found = contents(by_parts)
    for name, expected in contents(whole).items():
        assert found[name] == expected, name
    assert (np.diff(by_parts.objects.mentions.read("call", slice(None))) >= 0).all()


def test_every_page_is_drawn_before_the_parts_are_merged(small_job, monkeypatch):
    monkeypatch.setattr(parts, "PROCESSES", 2)
    index, drawn = Index(small_job), []

    def draw(_merger):
        assert (bool(index.device.kernels), len(index.device.spans)) == (True, 0)
        for name in TABS[:-1]:
            page = import_module(f"urtrace.dashboards.app.pages.{name}").page
            drawn.append(page(SimpleNamespace(indexes=[index]), View(page=name, call=20)))

    monkeypatch.setattr(merging.Merger, "finish", draw)
    index.build()
    assert len(drawn) == len(TABS) - 1
