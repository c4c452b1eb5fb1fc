"""Sizes, offsets and values agree with what the system's compiler makes of the real headers."""

import re
import subprocess

import pytest

from tests.spec.specs import calls, spec_of
from tests.support import runtimes
from urtrace.spec import layout

SIGNATURES = """
template <class R, class... A> constexpr unsigned long sizes(R (*)(A...)) {
  unsigned long digest = 0;
  ((digest = digest * 131 + sizeof(A)), ...);
  return digest;
}
"""


def compiler(runtime, text, *options):
    flags = [flag for flag in runtime.flags if flag.startswith(("-I", "-D"))]
    command = ["c++", "-std=c++17", "-w", "-xc++", "-", *flags, *options]
    return subprocess.run(command, input=text, capture_output=True, text=True, check=False)


def claims(spec, declared):
    """What the spec says of the names in the preprocessed headers, as C++ conditions."""
    words = set(re.findall(r"\w+", declared))
    for name, enum in spec.enums.items():
        if name in words:
            yield f"sizeof({name}) == {enum.size}"
        word = f"uint{8 * enum.size}_t"
        for constant, value in enum.values.items():
            if constant in words:
                yield f"({word})({constant}) == ({word}){value}ULL"
    for name, record in spec.records.items():
        if name in words and not re.search(rf"\bunion {name}\b", declared):
            yield f"sizeof({name}) == {record.size}"
            for field in record.fields:
                yield f"__builtin_offsetof({name}, {field.name}) == {field.offset}"
                size = layout.size_of(field.shape, spec)
                yield f"sizeof((({name}*)0)->{field.name}) == {size}"
    mentions = re.findall(r"(\w+)\s*\(", declared)
    for name, function in calls(spec).items():
        if mentions.count(name) == 1:  # an overloaded function has no one type
            digest = 0
            for parameter in function.parameters:
                digest = (digest * 131 + layout.size_of(parameter.shape, spec)) % 2**64
            yield f"sizes(&{name}) == {digest}UL"


def check(spec, runtime, headers, at_least, changed="$^"):
    includes = "".join(f"#include <{header}>\n" for header in headers)
    declared = compiler(runtime, includes, "-E", "-P", "-dN").stdout
    conditions = [claim for claim in claims(spec, declared) if not re.search(changed, claim)]
    assert len(conditions) >= at_least
    asserts = "".join(f'static_assert({c}, "{c}");\n' for c in conditions)
    result = compiler(runtime, includes + SIGNATURES + asserts, "-fsyntax-only")
    assert re.findall(r"error: .*", result.stderr) == []
    assert result.returncode == 0


@pytest.mark.parametrize("release", runtimes.UR_RELEASES)
def test_ur(release):
    check(spec_of("ur", release), runtimes.ur(release), ["ur_api.h"], at_least=1300)


def test_hip():
    check(spec_of("hip", "5.2"), runtimes.hip("debian"), ["hip/hip_runtime_api.h"], at_least=1300)


def test_opencl():
    # Command buffers are provisional, and the system's headers may hold an earlier draft.
    drafts = "clCommand[A-Z]|clUpdateMutableCommands|(?i:mutable_dispatch_config)"
    headers = ["CL/opencl.h", "CL/cl_egl.h"]
    check(spec_of("opencl"), runtimes.pocl(), headers, at_least=1100, changed=drafts)


def test_level_zero():
    headers = ["ze_api.h", "zes_api.h", "zet_api.h"]
    check(spec_of("level_zero"), runtimes.level_zero(), headers, at_least=2000)
