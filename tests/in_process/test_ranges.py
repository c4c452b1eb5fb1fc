import pytest

import urtrace
from tests import support
from tests.support import compile_c, run

MARKED = """
    import asyncio, time

    @urtrace.range("function")
    def function(number):
        "Its documentation."
        with urtrace.range("inner é"):
            return number + 1

    @urtrace.range("coroutine")
    async def coroutine():
        await asyncio.sleep(0)
        return function(1)

    @urtrace.range("generator")
    def generator():
        yield function(2)

    def use():
        return [asyncio.run(coroutine()), *generator(), function.__doc__]
"""
NAMES = ["coroutine", "function", "inner é", "generator", "function", "inner é"]
RESULTS = [2, 3, "Its documentation."]
PROGRAM = """
#include <urtrace.h>
int main(void) {
  errno = EDOM;
  urtrace_begin("solve");
  urtrace_begin("step");
  urtrace_end("step");
  urtrace_end("solve");
  return errno != EDOM || dlerror();
}
"""


def test_ranges_do_nothing_untraced_and_are_recorded_traced(python, tmp_path):
    script = MARKED + '    answer(use(), "urtrace-collector" in open("/proc/self/maps").read())'
    assert python(script) == [RESULTS, False]
    assert python(script, tmp_path / "whole") == [RESULTS, True]
    ranges = urtrace.open(tmp_path / "whole").ranges
    assert ranges["name"].tolist() == NAMES
    ends = (ranges["start_ns"] + ranges["duration_ns"]).tolist()
    assert ends[2] <= ends[1] <= ends[0] <= ends[5] <= ends[4] <= ends[3]


def test_a_block_has_only_its_own_ranges(python):
    script = """
    use()
    names = []
    for _ in range(2):
        with urtrace.record() as recording:
            use()
        use()
        names.append(recording.trace.ranges.dropna().name.tolist())
    answer(*names)
    """
    assert python(MARKED + script) == [NAMES, NAMES]


def test_a_range_needs_a_name():
    with pytest.raises(TypeError, match="needs a name"):
        urtrace.range(print)


@pytest.mark.parametrize(
    ("compiler", "standard", "suffix"),
    [("cc", "c89", ".c"), ("cc", "c17", ".c"), ("c++", "c++11", ".cpp"), ("c++", "c++20", ".cpp")],
)
def test_the_header_is_clean_and_works_traced_or_not(tmp_path, compiler, standard, suffix):
    include = support.urtrace("lib", "--include").stdout.strip()
    flags = f"-std={standard}", "-Wall", "-Wextra", "-pedantic", "-Werror", f"-I{include}"
    program = compile_c(PROGRAM, *flags, compiler=compiler, suffix=suffix)
    run([program])
    run([program], env={"URTRACE_OUTPUT": tmp_path / "unused"})
    run([program], tmp_path / "trace")
    assert urtrace.open(tmp_path / "trace").ranges.dropna()["name"].tolist() == ["solve", "step"]
    assert not (tmp_path / "unused").exists()
