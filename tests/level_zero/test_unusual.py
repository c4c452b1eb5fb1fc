"""Correct uses that the mock does not model, on a stand-in for the loader that only succeeds."""

import pytest

import urtrace
from tests.support import compile_c, run

LOADER = """
int zeInit(void) { return 0; }
int zeEventQueryKernelTimestampsExt(void) { return 0; }
int zesFabricPortGetMultiPortThroughput(void) { return 0; }
int zeCommandListAppendMemoryFill(void) { return 0; }
int zeCommandListAppendLaunchKernel(void) { return 0; }
int zeCommandListAppendLaunchKernelWithArguments(void) { return 0; }
int zeKernelSetArgumentValue(void) { return 0; }
int zeVirtualMemFree(void) { return 0; }
int zeVirtualMemReserve(long context, long start, long size, long *given) {
  return *given = start, 0;
}"""
PROGRAM = """
int zeEventQueryKernelTimestampsExt(long, long, unsigned *, void *);
int zesFabricPortGetMultiPortThroughput(long, unsigned, long *, long **);
int zeCommandListAppendMemoryFill(long, long, char *, long, long, long, unsigned, void *);
int zeCommandListAppendLaunchKernel(long, long, void *, long, unsigned, void *);
struct triple { unsigned x, y, z; } one = {1, 1, 1};
int zeCommandListAppendLaunchKernelWithArguments(long, long, struct triple, struct triple, void *,
                                                 void *, long, unsigned, void *);
int zeKernelSetArgumentValue(long, unsigned, long, void *);
int zeVirtualMemFree(long, long, long), zeVirtualMemReserve(long, long, long, long *);
enum { CONTEXT = 1, DEVICE, EVENT, LIST, KERNEL, PAGE = 1 << 16, START = 1 << 30 };
long first, second;
int main(void) { BODY }"""


def traced(path, body):
    soname = "libze_loader.so.1"
    loader = compile_c(LOADER, "-shared", "-fPIC", f"-Wl,-soname,{soname}", name=soname)
    program = compile_c(PROGRAM.replace("BODY", body), loader, f"-Wl,-rpath,{loader.parent}")
    run([program], path, way="preload")
    return urtrace.open(path)


def test_a_count_is_of_what_one_value_points_to(tmp_path):
    body = """
        long counters[] = {1, 2, 3, 4, 5, 6}, *pointer = counters, results[12] = {0};
        zeEventQueryKernelTimestampsExt(EVENT, DEVICE, &(unsigned){3}, results);
        zesFabricPortGetMultiPortThroughput(DEVICE, 2, (long[]){8, 9}, &pointer);"""
    trace = traced(tmp_path / "t", body)
    (results,) = trace.args("zeEventQueryKernelTimestampsExt").pResults
    assert isinstance(results, dict)
    (ports,) = trace.args("zesFabricPortGetMultiPortThroughput").pThroughput
    assert [port["rxCounter"] for port in ports] == [2, 5]


@pytest.mark.parametrize(("pages", "rules"), [(2, []), (3, ["out-of-bounds"])])
def test_a_fill_may_span_adjoining_reservations(tmp_path, pages, rules):
    body = f"""
        zeVirtualMemReserve(CONTEXT, START, PAGE, &first);
        zeVirtualMemReserve(CONTEXT, first + PAGE, PAGE, &second);
        zeCommandListAppendMemoryFill(LIST, first, "", 1, {pages} * PAGE, 0, 0, 0);
        zeVirtualMemFree(CONTEXT, first, PAGE), zeVirtualMemFree(CONTEXT, second, PAGE);"""
    assert list(traced(tmp_path / "t", body).findings().rule) == rules


@pytest.mark.parametrize(
    ("launch", "rules"),
    [
        ("Kernel(LIST, KERNEL, &one, 0, 0, 0)", ["use-after-release"]),
        ("KernelWithArguments(LIST, KERNEL, one, one, &second, 0, 0, 0, 0)", []),
    ],
)
def test_a_launch_with_its_own_arguments_has_none_that_are_stale(tmp_path, launch, rules):
    body = f"""
        zeVirtualMemReserve(CONTEXT, START, PAGE, &first);
        zeKernelSetArgumentValue(KERNEL, 0, sizeof first, &first);
        zeVirtualMemFree(CONTEXT, first, PAGE);
        zeCommandListAppendLaunch{launch};"""
    assert list(traced(tmp_path / "t", body).findings().rule) == rules
