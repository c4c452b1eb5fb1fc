"""For every signature of every spec, the values sent, received and decoded agree."""

import struct
from collections import defaultdict

import pytest

import urtrace
from tests.coverage import aarch64, signatures
from tests.coverage.samples import Sampler
from tests.spec.specs import spec_of
from tests.support import run
from urtrace.analysis.arguments import headings
from urtrace.analysis.batch import batches
from urtrace.analysis.pandas_values import to_python
from urtrace.read.process import Process
from urtrace.spec import APIS, facts

SLOT = 64
RELEASES = [(api, release) for api in APIS for release in facts.load(api)]
# Timing the device adds events and queue flags to what the runtime receives.
HOST_ONLY = {"URTRACE_NO_DEVICE_TIMING": 1}


def script(call, numbers):
    """As proof.c reads it."""
    parameter, inner = call.callback or (-1, None)
    number, count = numbers[call.function.name], len(call.arguments)
    yield struct.pack("<QIIIi", call.arena, number, count, len(call.before), parameter)
    yield from (argument.ljust(SLOT, b"\0") for argument in call.arguments)
    yield call.before
    if inner:
        yield from script(inner, numbers)
    yield call.after + (call.result or b"").ljust(SLOT, b"\0")


def reports(output):
    at = 0
    while at < len(output):
        yield output[at + 1 : (at := at + 1 + output[at])]


def check_received(call, reported, numbers):
    function = call.function
    assert int.from_bytes(next(reported), "little") == numbers[function.name]
    for index, (parameter, sent) in enumerate(
        zip(function.parameters, call.arguments, strict=True)
    ):
        received = next(reported)
        # The callee gets a hook for a callback, and a place for a status that the caller declined.
        is_callback = call.callback and call.callback[0] == index
        if is_callback or (parameter.name == function.status and not any(sent)):
            assert any(received), (function.name, parameter.name)
        else:
            assert received == sent, (function.name, parameter.name)
    if call.callback:
        check_received(call.callback[1], reported, numbers)
    if call.result:
        assert next(reported) == call.result, function.name


def plain(value, addresses, trace):
    """With handles as their addresses, and contents as their kinds and bytes."""
    match value:
        case {"content": kind, "hash": digest}:
            return kind, trace.content(digest)
        case dict():
            return {name: plain(item, addresses, trace) for name, item in value.items()}
        case list():
            return [plain(item, addresses, trace) for item in value]
        case str():
            return addresses.get(value, value)
    return value


def check_decoded(path, spec, made):
    trace = urtrace.open(path)
    assert trace.losses.empty
    assert [process.releases for process in trace.source.processes] == [{spec.api: spec.release}]
    assert list(trace.calls["function"]) == [call.function.name for call in made]
    codes = spec.enums[spec.status].values
    statuses = [call.status if call.function.status else None for call in made]
    assert [codes.get(name) for name in trace.calls["result"]] == statuses
    addresses = dict(zip(trace.handles["name"], trace.handles["address"], strict=True))
    decoded = defaultdict(dict)
    for batch in batches(trace.source):
        for signature, _, table in batch.groups():
            ids = table["id"].to_pylist()
            for name, direction, parameter in headings(signature):
                if direction != "derived":
                    for row, value in zip(ids, to_python(table[name].chunk(0)), strict=True):
                        decoded[row][parameter, direction] = plain(value, addresses, trace)
    wrong = [
        (call.function.name, key, sent, decoded[row][key])
        for row, call in enumerate(made)
        for key, sent in call.shown.items()
        if sent != decoded[row][key]
    ]
    assert not wrong, "\n".join(map(str, wrong[:8]))


def check_analysed(path, monkeypatch):
    """Every size in this trace is a random 64-bit number."""
    monkeypatch.setattr(Process, "options", {})  # as if timed, so that the commands are rows
    trace = urtrace.open(path)
    assert len(trace.by_kernel())
    assert len(trace.transfers())
    for table in trace.transfers(), trace.peak_memory(), trace.memory(), trace.findings():
        assert (table.filter(regex="bytes$").fillna(0) >= 0).all(axis=None)


@pytest.mark.parametrize("machine", ["native", "aarch64"])
@pytest.mark.parametrize(("api", "release"), RELEASES)
def test_sent_received_and_decoded_agree(tmp_path, monkeypatch, api, release, machine):
    spec, path = spec_of(api, release), tmp_path / "t"
    program, callbacks = signatures.build(spec, "cc" if machine == "native" else aarch64.COMPILER)
    sampler = Sampler(spec, callbacks)
    calls = [call for f in spec.functions if f.role == "call" for call in sampler.calls(f)]
    made = [c for call in calls for c in (call, *(call.callback or ())[1:])]
    assert {call.function.name for call in made} == {f.name for f in spec.functions}

    numbers = {function.name: number for number, function in enumerate(spec.functions)}
    options = {"input": b"".join(b for call in calls for b in script(call, numbers)), "text": False}
    if machine == "native":
        done = run([program], path, way="preload", env=HOST_ONLY, **options)
    else:
        done = aarch64.run_traced([program], path, HOST_ONLY, **options)

    reported = reports(done.stdout)
    for call in calls:
        check_received(call, reported, numbers)
    assert next(reported, None) is None
    check_decoded(path, spec, made)
    if machine == "native" and spec.release == spec_of(api).release:
        check_analysed(path, monkeypatch)
