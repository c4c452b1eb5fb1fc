"""What faults and callbacks assume of the APIs, against the headers."""

import re

import pytest

from tests.spec.specs import calls, spec_of
from tests.support import compile_c, run, runtimes
from urtrace.mock.call import call_type
from urtrace.mock.values import Values
from urtrace.record.plan_faults import dispatch_slots
from urtrace.spec.failures import errors_of
from urtrace.testing.calls import KINDS


@pytest.mark.parametrize("release", ["2026.0", "2026.1", "2026.2"])
def test_dispatch_slots_are_where_the_compiler_puts_them(release):
    spec, header = spec_of("ur", release), runtimes.ur(release).header
    firsts = {name[5:-13]: slots[0] for name, slots in spec.tables.items() if slots[0]}
    prints = "".join(f'printf("%zu ", offsetof(ur_dditable_t, {name}) / 8);' for name in firsts)
    source = (
        f"#include <stdio.h>\n#include <{header.with_name('ur_ddi.h')}>\nint main() {{{prints}}}"
    )
    includes = (f"-I{folder}" for folder in header.parents[:2])
    offsets = run([compile_c(source, "-include", "stdbool.h", *includes)]).stdout.split()
    assert [dispatch_slots(spec)[name] for name in firsts.values()] == list(map(int, offsets))


def test_unified_runtimes_errors_are_the_headers():
    spec, text = spec_of("ur", "2026.2"), runtimes.ur("2026.2").header.read_text()
    for function in calls(spec).values():
        end = re.search(rf"UR_APICALL\s+{function.name}\(", text).start()
        comment = text[text.rindex("@returns", 0, end) : end]
        listed = set(re.findall(r"- ::(UR_RESULT_ERROR\w+)", comment))
        assert listed <= set(errors_of(function, spec)) <= set(re.findall(r"\w+", comment))


@pytest.mark.parametrize(("api", "release"), [("opencl", None), ("ur", "2025.0"), ("hip", "5.2")])
def test_every_function_has_real_errors_and_an_attribute_for_each_parameter(api, release):
    spec = spec_of(api, release)
    values = Values(spec)
    for function in calls(spec).values():
        if function.status:
            assert all(spec.enums[spec.status].values[e] for e in errors_of(function, spec))
            assert errors_of(function, spec)
        kind = call_type(function, values)
        assert kind.function == function.name
        assert len(set(kind._names)) == len(function.parameters) <= 32


def test_leaks_can_be_asked_about_every_kind_of_object():
    handles = (
        handle for api in ("opencl", "ur", "hip") for handle in spec_of(api).handles.values()
    )
    assert {handle.kind for handle in handles} == KINDS
