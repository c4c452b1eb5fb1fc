"""urtrace.instrument() in a service with threads and tasks."""

import json
import sys
from collections import defaultdict
from pathlib import Path

from tests.export.receivers import attributes, exported, named
from tests.support import run, runtimes

SERVICE = [sys.executable, Path(__file__).with_name("service.py")]


def test_calls_go_under_the_span_that_made_them(tmp_path):
    owners = json.loads(run(SERVICE, tmp_path / "t", env=runtimes.pocl().env).stdout)
    spans, by_size = exported(tmp_path / "t", "--spans-per-trace", "50").spans, defaultdict(list)
    for span in named(spans, "clCreateBuffer"):
        by_size[str(attributes(span)["urtrace.arg.size"])].append(span)

    def place(span):
        return [span.trace_id.hex(), span.parent_span_id.hex()]

    counts = {500: 1, 510: 2, 1700: 1, 1800: 3, 1801: 3}
    counts |= {n + i: 6 - 5 * i for n in (100, 200, 300, 400) for i in (0, 1)}
    in_a_loop = {0: 3, 1: 3, 10: 2, 11: 1, 20: 2, 21: 1}
    counts |= {n + i: count for n in (600, 1600) for i, count in in_a_loop.items()}
    for size, count in counts.items():
        assert list(map(place, by_size[str(size)])) == [owners[str(size)]] * count
    roots = {span.span_id for span in spans if span.name.startswith("service")}
    assert [span.parent_span_id in roots for span in by_size["1"] + by_size["2"]] == [True] * 5
    [phase] = named(spans, "phase")
    assert place(phase) == owners["800"]
    assert place(by_size["800"][0]) == [owners["800"][0], phase.span_id.hex()]
    assert "900" not in by_size

    assert sum(span.trace_id.hex() == owners["700"][0] for span in spans) == 50
    beyond = [span for span in by_size["700"] if place(span) != owners["700"]]
    links = [[link.trace_id.hex(), link.span_id.hex()] for span in beyond for link in span.links]
    assert links == [owners["700"]] * len(beyond)
    assert 0 < len(beyond) < len(by_size["700"]) == 100


def test_it_does_nothing_in_a_process_that_is_not_recorded():
    assert "900" in json.loads(run(SERVICE, env=runtimes.pocl().env).stdout)
