"""Our UR calls, one by one, against what the runtime itself prints under SYCL_UR_TRACE=2."""

import re
from collections import defaultdict

import pytest

import urtrace
from tests.export.conftest import record_heat
from tests.export.reading import json_calls
from tests.support import runtimes

ADDRESS = "0x[0-9a-f]+"
# The runtime's printer is a layer of the loader, so it does not see the loader's own functions.
NOT_PRINTED = re.compile("urLoader.*")


class Patterns:
    """Turns a call as we decoded it into a pattern for the line that the runtime prints."""

    def __init__(self, trace):
        handles = urtrace.open(trace).handles
        self.addresses = dict(zip(handles.name, handles.address, strict=True))

    def call(self, call):
        fields = []
        for name, value in call["args"].items():
            if call["failed"] and value is None:
                pattern = (
                    f"(?:nullptr|{ADDRESS}(?: .*?)?)"  # it prints outputs that were not written
                )
            elif name.startswith("pfn"):
                pattern = ADDRESS  # the runtime is given a stub that records the callback
            else:
                pattern = self.value(call["args"].get(f"{name}_out", value))
            if not name.endswith("_out"):
                fields.append(rf"\.{name} = {pattern}")
        return re.compile(rf"{call['function']}\({', '.join(fields)}\) -> {call['result']};")

    def value(self, value):
        """A value may stand alone, in a union, or behind the pointer to it."""
        bare = self.bare(value)
        behind = rf"(?:{ADDRESS} \()*{bare}\)*"
        return rf"(?:\(union \w+\)\{{\.\w+ = {behind}\}}|{behind})"

    def bare(self, value):
        match value:
            case None:
                return "nullptr"
            case bool():
                return f"(?:{value:d}|{str(value).lower()})"
            case int():
                return str(value)
            case list():
                items = [self.value(item) for item in value]
                # Of some arrays it prints the first element alone.
                return rf"(?:(?:{ADDRESS} )?\{{{', '.join(items)}\}}|{''.join(items[:1])})"
            case {"content": _}:
                return ADDRESS  # it prints only the pointer
            case dict():
                fields = ", ".join(rf"\.{name} = {self.value(v)}" for name, v in value.items())
                return rf"\(struct \w+\)\{{{fields}\}}"
            case _ if value in self.addresses:
                return hex(self.addresses[value])
            case _ if re.fullmatch(ADDRESS, value):
                return f"(?:{value}|{int(value, 16)})"  # it prints a native handle in decimal
            case _ if re.fullmatch("([0-9a-f]{2})+", value):
                return f"(?:{value}|{ADDRESS})"  # bytes, of which it prints only the pointer
            case _:
                return re.escape(value.replace("|", " | "))


def first_difference(printed, threads):
    """The first line that fits no interleaving of the threads' calls. It prints no thread ids."""
    states = {(0,) * len(threads)}
    for line in printed:
        states = {
            (*state[:thread], at + 1, *state[thread + 1 :])
            for state in states
            for thread, at in enumerate(state)
            if at < len(threads[thread]) and threads[thread][at].fullmatch(line)
        }
        if not states:
            return line
    return None


@pytest.mark.parametrize("runtime", [runtimes.dpnp, runtimes.dpnp_on_shared_loader])
def test_every_call_and_value_agrees(runtime, tmp_path):
    trace, output = record_heat(runtime(), tmp_path / "trace")
    printed = re.findall("<--- (.*?;)$", output, re.MULTILINE)
    calls = [c for c in json_calls(trace) if c["api"] == "ur"]
    calls = [c for c in calls if not NOT_PRINTED.fullmatch(c["function"])]
    patterns, by_thread = Patterns(trace), defaultdict(list)
    for call in calls:
        by_thread[call["tid"]].append(patterns.call(call))
    threads = list(by_thread.values())

    assert len(calls) == len(printed) > 500
    assert first_difference(printed, threads) is None

    # The comparison notices a number, a name and a handle that differ.
    for old, new in [
        (".size = 262144", ".size = 262145"),
        ("_CPU", "_GPU"),
        ("Queue = 0x", "Queue = 0x1"),
    ]:
        changed = [line.replace(old, new) for line in printed]
        assert new in first_difference(changed, threads)
