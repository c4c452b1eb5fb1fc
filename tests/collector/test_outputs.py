import urtrace
from tests.support import compile_c, run, runtimes

ROOMY = """
    #include <CL/cl.h>
    #include <string.h>
    int main(void) {
      void *roomy[16];
      cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
      memset(roomy, 'x', sizeof roomy);
      return clGetPlatformIDs(16, (void *)roomy, NULL) ||
             clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof roomy, roomy, NULL) ||
             clGetPlatformIDs(16, NULL, NULL) != CL_INVALID_VALUE;
    }"""


def test_only_the_written_part_of_an_uncounted_array_is_recorded(tmp_path):
    pocl = runtimes.pocl()
    run([compile_c(ROOMY, *pocl.flags)], tmp_path / "t", env=pocl.env)
    trace = urtrace.open(tmp_path / "t")
    platforms = trace.args("clGetPlatformIDs").iloc[0]
    assert (platforms["num_entries"], platforms["platforms"]) == (16, ["platform#1"])
    assert trace.args("clGetPlatformIDs")["num_platforms"].isna().all()
    assert trace.args("clGetContextInfo")["param_value"][0] == ["device#1"]
    assert b"xxxxxxxx" not in next((tmp_path / "t/calls").iterdir()).read_bytes()
