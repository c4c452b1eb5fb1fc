import urtrace
from tests.support import compile_c, run, runtimes
from urtrace.analysis.demangle import demangle

# What clang emits for `saxpy<float><<<dim3(4, 2), dim3(64)>>>(...)`.
LAUNCH = """
#include <hip/hip_runtime_api.h>
void __hipRegisterFunction(void **, const void *, char *, const char *, unsigned,
                           void *, void *, void *, void *, int *);
void **__hipRegisterFatBinary(const void *);
static void stub(void) {}
int main(void) {
  static char bundle[4096] = "__CLANG_OFFLOAD_BUNDLE__", name[] = "_Z5saxpyIfEvPT_";
  static struct { unsigned magic, version; void *binary, *unused; }
      wrapper = {0x48495046, 1, bundle};
  __hipRegisterFunction(__hipRegisterFatBinary(&wrapper), stub, name, name, -1, 0, 0, 0, 0, 0);
  hipLaunchKernel(stub, (dim3){4, 2, 1}, (dim3){64, 1, 1}, NULL, 0, NULL);
  hipTexRefSetMipmapLevelBias(NULL, -0.25f);
}
"""


def test_a_hip_launch_has_its_name_grid_and_block(tmp_path):
    runtime = runtimes.hip()
    run([compile_c(LAUNCH, "-w", *runtime.flags)], tmp_path / "t", env=runtime.env)
    trace = urtrace.open(tmp_path / "t")
    [launch] = trace.args("hipLaunchKernel").to_dict("records")
    assert launch["kernel_name"] == "void saxpy<float>(float*)"
    assert launch["numBlocks"] == {"x": 4, "y": 2, "z": 1}
    assert launch["dimBlocks"] == {"x": 64, "y": 1, "z": 1}
    assert list(trace.args("hipTexRefSetMipmapLevelBias")["bias"]) == [-0.25]
    assert list(trace.handles.query("kind == 'kernel'")["leaked"]) == [False]


def test_names_are_demangled_as_cxxfilt_does():
    names = ["_ZN1a1bIiEEvT_", "plain", "i", "_Z", "_Zbroken"]
    assert demangle(names) == ["void a::b<int>(int)", *names[1:]]
    assert run(["c++filt", *names]).stdout.splitlines() == demangle(names)
    assert demangle(["_ZTSN1a1kIfEE", "_Z1f\nv"]) == ["a::k<float>", "_Z1f\nv"]


def test_a_name_that_doubles_at_every_step_stays_mangled():
    digits = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"
    doubling = "_Z1f1AIiiE" + "".join(f"S_IS{digit}_S{digit}_E" for digit in digits)
    assert demangle([doubling[:20]]) == ["f(A<int, int>, A<A<int, int>, A<int, int> >)"]
    assert demangle(["_Z1fv", doubling]) == ["f()", doubling]


def test_a_name_costs_a_child_only_once(monkeypatch):
    monkeypatch.setattr("urtrace.analysis.demangle._known", {})
    assert demangle(["_Z4oncev", "_Znonsense"]) == ["once()", "_Znonsense"]
    monkeypatch.delattr("subprocess.run")
    assert demangle(["_Znonsense", "plain", "_Z4oncev"]) == ["_Znonsense", "plain", "once()"]
