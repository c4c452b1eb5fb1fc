import re

import pytest

from tests.support import compile_c, runtimes, urtrace


def sections(text):
    return {part.partition("\n")[0]: part for part in re.split(r"\n(?! )", text)}


def section(report, words):
    return next(text for library, text in report.items() if words in library)


def test_it_finds_the_runtimes_of_the_system_the_environment_and_wheels():
    report = sections(urtrace("doctor").stdout)
    assert "OpenCL, read as" in section(report, "-linux-gnu/libOpenCL.so.1")
    assert "OpenCL, read as" in section(report, "pyopencl")
    assert "HIP, read as" in section(report, "libamdhip64")
    assert "Portable Computing Language" in section(report, "libpocl")
    assert "Intel(R) OpenCL" in section(report, "libintelocl")
    assert re.search("release 2026.2.*\n.*XPTI", report[str(runtimes.dpnp().library)])


def test_it_tells_each_release_of_unified_runtime():
    loaders = {release: runtimes.ur(release).library for release in runtimes.UR_RELEASES}
    report = sections(urtrace("doctor", *loaders.values()).stdout)
    for release, loader in loaders.items():
        assert f"Unified Runtime, read as release {release}" in report[str(loader)]


def test_an_older_libsycl_is_traced_through_its_loader():
    release = runtimes.ur("2026.1")
    report = urtrace("doctor", release.prefix / "lib/libsycl.so.9").stdout
    assert f"through {release.library}" in report


def test_an_unknown_release_is_raw():
    names = ("urLoaderInit", "urAdapterGet", "urPlatformGet", "urFromTheFuture")
    source = "".join(f"int {name}(void) {{ return 0; }}\n" for name in names)
    library = compile_c(source, "-shared", "-fPIC", name="libur_loader.so.0")
    assert "urtrace spec add" in urtrace("doctor", library).stdout


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("int nothing;", "no HIP, Level Zero, OpenCL or Unified Runtime library"),
        ("extern int absent; int *p = &absent;", "undefined symbol: absent"),
        ("__attribute__((constructor)) void f(void) { __builtin_trap(); }", "died of signal"),
    ],
)
def test_it_says_why_a_library_cannot_be_traced(tmp_path, source, words):
    done = urtrace("doctor", compile_c(source, "-shared", "-fPIC"), cwd=tmp_path, check=False)
    assert done.returncode == 1
    assert words in done.stdout
