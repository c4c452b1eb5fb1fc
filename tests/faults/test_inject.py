import pytest

import urtrace as library
from tests.faults.programs import SYCL, buffers, hip, logged, opencl, python
from tests.support import WAYS, run, runtimes, urtrace
from urtrace.analysis.batch import batches

OK, FAILED = "create 0 8", "create -5 0"


def lines(*arguments, **options):
    return buffers(*arguments, **options).stdout.splitlines()


@pytest.mark.parametrize("way", WAYS)
def test_the_nth_call_fails_in_every_way_of_recording(tmp_path, way):
    fault = "clCreateBuffer=CL_OUT_OF_RESOURCES@2"
    assert lines(tmp_path / "t", 8, 8, 8, way=way, inject=fault) == [OK, FAILED, OK]


@pytest.mark.parametrize(
    ("fault", "expected"),
    [
        ("clCreateBuffer=CL_OUT_OF_RESOURCES", [FAILED] * 3),
        ("clCreateBuffer=-5@2+", [OK, FAILED, FAILED]),
        ("clCreateB*=-5@1,clCreateBuffer=-6@3", [FAILED, OK, "create -6 0"]),
        ("clCreateBuffer=-5@0%", [OK] * 3),
        ("clCreateBuffer=-5@100%", [FAILED] * 3),
    ],
)
def test_which_calls_fail(tmp_path, fault, expected):
    assert lines(tmp_path / "t", 8, 8, 8, inject=fault) == expected


def test_the_option_repeats_and_takes_the_place_of_the_variable(tmp_path):
    options = ["--inject", "clCreateBuffer=-5@1", "--inject", "clFinish=-6"]
    env = runtimes.pocl().env | {"URTRACE_INJECT": "clCreateBuffer=-4"}
    done = urtrace(
        "run", "-o", tmp_path / "t", *options, opencl("buffers"), 8, 8, "finish", env=env
    )
    assert done.stdout.splitlines() == [FAILED, OK, "finish -6"]
    assert "Injected faults:" in done.stderr
    assert "1  error  clFinish        CL_OUT_OF_HOST_MEMORY" in done.stderr


def test_a_probability_is_repeatable_by_its_seed(tmp_path):
    first, again, other = (
        lines(tmp_path / str(i), *[8] * 1000, inject=f"clCreateBuffer=-5@25%,seed={seed}")
        for i, seed in enumerate((1, 1, 2))
    )
    assert first == again != other
    assert 200 < first.count(FAILED) < 300
    assert 200 < other.count(FAILED) < 300


def test_threads_share_a_count_and_a_child_starts_its_own(tmp_path):
    assert lines(tmp_path / "a", "threads", inject="clGetDeviceInfo=-5@3001+") == ["threads 1000"]
    assert lines(tmp_path / "b", 8, "fork", 8, inject="clCreateBuffer=-5@1") == [FAILED, FAILED]


def test_outputs_are_as_a_real_failure_leaves_them(tmp_path):
    faults = "clGetDeviceInfo=-5,clEnqueueNDRangeKernel=-5,clSVMAlloc=NULL,clCreateBuffer=-5@2"
    assert lines(tmp_path / "a", "name", "launch", "svm", "unasked", inject=faults) == [
        "name -5 untouched",
        "launch -5 untouched 0 0",
        "svm 0",
        "unasked 0",
    ]
    assert "kernel" not in set(library.open(tmp_path / "a").commands["kind"])
    (tmp_path / "vendors").mkdir()
    real = run([opencl("buffers")], env={"OCL_ICD_VENDORS": tmp_path / "vendors"}).stdout
    fault = "clGetPlatformIDs=CL_PLATFORM_NOT_FOUND_KHR"
    assert buffers(tmp_path / "b", inject=fault).stdout == real == "platforms -1001 0\n"


def test_faults_are_marked_on_their_calls(tmp_path):
    faults = "clCreateBuffer=-5@2,clFinish=delay:30ms,memory=1K"
    buffers(tmp_path / "t", 8, 8, 2000, "finish", inject=faults, stacks="1")
    expected = [
        ("clCreateBuffer", "CL_OUT_OF_RESOURCES", "error"),
        ("clCreateBuffer", "CL_MEM_OBJECT_ALLOCATION_FAILURE", "memory cap"),
        ("clFinish", "CL_SUCCESS", "delay"),
    ]
    calls = library.open(tmp_path / "t").calls.dropna(subset="injected")
    assert list(zip(calls["function"], calls["result"], calls["injected"], strict=True)) == expected
    assert calls["duration_ns"].iloc[-1] >= 30_000_000
    rows = [row for row in logged(tmp_path / "t") if "injected" in row]
    assert [(row["function"], row["result"], row["injected"]) for row in rows] == expected
    assert urtrace("log", tmp_path / "t").stdout.count("  (injected ") == 3


def test_marks_find_their_calls_across_batches_and_threads(tmp_path):
    [line] = lines(tmp_path / "t", "threads", inject="clGetDeviceInfo=-5@50%")
    rows = [r for b in batches(tmp_path / "t", size=37) for r in b.calls.to_pylist()]
    assert all(row["failed"] == (row["injected"] == "error") for row in rows)
    assert line == f"threads {sum(row['failed'] for row in rows)}"


def test_a_function_that_the_filter_leaves_out_still_fails(tmp_path):
    assert lines(tmp_path / "t", "finish", inject="clFinish=-5", filter="clFlush") == ["finish -5"]


def test_a_cap_counts_memory_until_its_last_release(tmp_path):
    steps = 600, 600, "retain", "release", 600, "release", 600, 424, 1, "svm"
    full = "create -4 0"
    assert lines(tmp_path / "t", *steps, inject="memory=1K") == [
        *("create 0 600", full, full, "create 0 600", "create 0 424", full),
        "svm 0",
    ]


@pytest.mark.parametrize("fault", ["hipMalloc=hipErrorOutOfMemory@3", "memory=2M"])
def test_hip_remembers_an_injected_error_as_its_last(tmp_path, fault):
    assert hip(tmp_path / "t", inject=fault) == ["0 set 0 0 0", "0 set 0 0 0", "2 null 2 2 0"]


@pytest.mark.parametrize("runtime", [runtimes.dpnp, runtimes.dpnp_on_shared_loader])
@pytest.mark.parametrize(
    "fault", ["urUSMDeviceAlloc=UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY@3", "memory=2M"]
)
def test_a_failed_unified_runtime_call_never_reaches_the_driver(tmp_path, runtime, fault):
    done = python(SYCL, tmp_path / "t", env=runtime().env | {"URTRACE_INJECT": fault})
    assert done.stdout.split() == ["ok", "ok", "failed"]
    calls = library.open(tmp_path / "t").calls
    assert (calls["function"] == "clDeviceMemAllocINTEL").sum() == 2
    [failed] = calls.dropna(subset="injected").itertuples()
    assert failed.result == "UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY"


def test_what_libsycl_cannot_skip_is_refused_rather_than_half_done(tmp_path):
    names = "urAdapterGet", "urLoaderInit", "urDeviceGetSelected"
    faults = ",".join(f"{name}=UR_RESULT_ERROR_DEVICE_LOST" for name in names)
    source = "from urtrace import mock\nmock.before('urLoaderInit', print)\n" + SYCL
    source += "\ntry: mock.after('urLoaderTearDown', print)\nexcept Exception as e: print(e)"
    done = python(source, tmp_path / "t", env=runtimes.dpnp().env | {"URTRACE_INJECT": faults})
    assert done.stdout.split()[:5] == ["ok", "ok", "ok", "urLoaderTearDown", "cannot"]
    assert [done.stderr.count(f"no fault is injected into {name}: ") for name in names] == [1] * 3
    assert done.stderr.count("no callback runs for urLoaderInit: ") == 1
    assert library.open(tmp_path / "t").calls["injected"].isna().all()


@pytest.mark.parametrize(
    ("fault", "problem"),
    [
        ("clCreateBufer=-5", "no function 'clCreateBufer'; the nearest is clCreateBuffer"),
        ("hipmalloc=2", "the nearest is hipMalloc"),
        ("clFinish=CL_OUT_OF_RESOURCE", "the nearest is CL_OUT_OF_RESOURCES"),
        ("urQueueFinish=DEVICE_LOST", "the nearest is UR_RESULT_ERROR_DEVICE_LOST"),
        ("clFinish=hipErrorUnknown", "clFinish has no error 'hipErrorUnknown'"),
        ("clFinish=CL_SUCCESS", "CL_SUCCESS is not an error"),
        ("clFinish=99999999999", "has no error"),
        ("clSVMAlloc=-5", "it fails with NULL"),
        ("clSVMFree=-5", "has no way to fail"),
        ("clFinish", "is not FUNCTION=ERROR"),
        ("clFinish=-5@0", "'@0' is not"),
        ("clFinish=-5@101%", "'@101%' is not"),
        ("clFinish=-5@site:xyz", "'@site:xyz' is not"),
        ("clFinish=delay:5", "'5' is not a time"),
        ("memory=lots", "'lots' is not a size"),
        ("seed=-1", "the seed '-1'"),
        (",".join(["clFinish=-5"] * 33), "more than 32"),
        ("x" * 5000 + "=1", "too long"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_fault_is_refused_before_the_program_starts(tmp_path, fault, problem):
    for way in ("run", "preload"):
        env = {"URTRACE_INJECT": fault}
        done = run(["echo", "ran"], tmp_path / way, way=way, env=env, check=False)
        assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
        assert problem in done.stderr
    assert not (tmp_path / "run").exists()


def test_a_layer_that_is_left_out_is_refused(tmp_path):
    done = buffers(tmp_path / "t", "finish", inject="clFinish=-5", api="hip", check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert "--api leaves clFinish out" in done.stderr
