"""A killed process's last chunk has no checksums, so the outputs must cope with any bytes."""

import io
import json
import random
import re
import shutil

from opentelemetry.proto.trace.v1.trace_pb2 import ScopeSpans

from urtrace.analysis.batch import batches
from urtrace.export.columns import data_of
from urtrace.export.json_log import JsonLog
from urtrace.export.live import Printer
from urtrace.export.log import TextLog
from urtrace.export.otlp.model import Mapping
from urtrace.export.otlp.protobuf import encode
from urtrace.export.otlp.spans import Mapper
from urtrace.export.otlp.stencils import Stencils
from urtrace.export.summary import print_summary
from urtrace.read.source import Source

RECORDS, HEAP = 64, 98_368  # offsets in a live chunk


def test_outputs_stay_well_formed_and_agree(record, tmp_path):
    intact, chance = record("quit"), random.Random(0)
    for attempt in range(10):
        trace = shutil.copytree(intact, tmp_path / str(attempt))
        for path in sorted((trace / "live").iterdir()):
            data = bytearray(path.read_bytes())
            for start, size in [(RECORDS, 400), (HEAP, 400), (HEAP + 17_000, 600)] * 12:
                data[start + chance.randrange(size)] = chance.randrange(256)
            path.write_bytes(data)
        check(trace)


def check(trace):
    source = Source(trace)
    [batch] = batches(source)
    text, objects = (b"".join(map(data_of, log.blocks(batch))) for log in (TextLog(), JsonLog()))
    rows = [json.loads(line) for line in objects.splitlines()]
    assert text.count(b"\n") == len(rows) >= len(batch.calls) > 0

    print_summary(trace, summary := io.StringIO())
    assert f"{len(batch.calls)} calls" in summary.getvalue()
    assert not re.search("[\x00-\x09\x0b-\x1f]", text.decode() + summary.getvalue())

    Printer(None, True, True, True, True, "auto").write([batch], chrome := io.BytesIO())
    returned = len(batch.calls) - batch.calls["duration_ns"].null_count
    assert len(json.loads(chrome.getvalue())["traceEvents"]) == returned + 1

    mapped = Mapper(mapping := Mapping(5, with_sources=True, with_values=True)).advance(batch)
    blocks = [block for _, block in Stencils(mapping).encode(mapped.calls, mapped.calls.ordinary)]
    blocks += [block for spans in mapped.others for block in encode(spans)]
    assert len(ScopeSpans.FromString(b"".join(map(data_of, blocks))).spans) > len(batch.calls)
