"""A span that is printed from a stencil equals the one that the mapping gives for its call."""

from pathlib import Path

import numpy as np
import pytest
from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans

from tests.export.conftest import ROOT
from tests.support import compile_c, run, runtimes
from urtrace.analysis.batch import batches
from urtrace.export.columns import data_of
from urtrace.export.otlp import stencils
from urtrace.export.otlp.model import Mapping
from urtrace.export.otlp.protobuf import encode
from urtrace.export.otlp.spans import Mapper


@pytest.fixture(scope="module")
def shuffled(tmp_path_factory):
    source, pocl = Path(__file__).with_name("shuffled.c"), runtimes.pocl()
    program = compile_c(source, f"-I{ROOT}/collectors/include", *pocl.flags)
    trace = tmp_path_factory.mktemp("shuffled") / "trace"
    run([program], trace, env=pocl.env | {"URTRACE_STACKS": 1})
    return trace


def decoded(blocks):
    spans = ScopeSpans.FromString(b"".join(map(data_of, blocks))).spans
    for span in spans:
        span.attributes.sort(key=lambda attribute: attribute.key)
    return sorted(spans, key=lambda span: span.span_id)


@pytest.mark.parametrize(
    ("trace", "size", "mapping"),
    [
        ("shuffled", 1 << 20, Mapping()),
        ("shuffled", 1000, Mapping(with_values=True)),
        ("heat", 1000, Mapping(300)),
        ("heat", 1 << 20, Mapping(with_values=True, with_sources=True, ratio=0.8)),
        ("spun", 15_000, Mapping(ratio=0.2)),
    ],
)
def test_stencils_print_what_the_mapping_says(trace, size, mapping, request, monkeypatch):
    mapper, printer = Mapper(mapping), stencils.Stencils(mapping)
    printed, total, print_block = [], 0, stencils._Sheet.print

    def counted(sheet, kinds, *rest):
        printed.append(len(kinds))
        return print_block(sheet, kinds, *rest)

    monkeypatch.setattr(stencils._Sheet, "print", counted)
    for batch in batches(request.getfixturevalue(trace), size=size):
        calls = mapper.advance(batch).calls
        every = calls.spans(np.flatnonzero(calls.ordinary))
        expected = decoded(block for _, spans in every for block in encode(spans))
        assert decoded(block for _, block in printer.encode(calls, calls.ordinary)) == expected
        total += len(expected)
    assert sum(printed) > total / 4
