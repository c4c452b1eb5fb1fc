"""Releases of Unified Runtime, known and unknown, and the handles that its loader wraps."""

import re
import shutil
import sys
from pathlib import Path

import pytest

import urtrace
from tests import support
from tests.spec.specs import spec_of
from tests.support import compile_c, run, runtimes

HERE = Path(__file__).parent
WRAPPING = ["2025.0", "2025.1", "2025.2"]
DPCTL = [sys.executable, "-c", "import dpctl; print(dpctl.get_platforms()[0].name)"]

PLATFORM_NAME = r"""
#include <stdbool.h>
#include <stdio.h>
#include <ur_api.h>
int main(void) {
  ur_adapter_handle_t adapter; ur_platform_handle_t platform; char name[256];
  urLoaderInit(0, NULL);
  urAdapterGet(1, &adapter, NULL);
  urPlatformGet(ADAPTER, 1, &platform, NULL);
  urPlatformGetInfo(platform, UR_PLATFORM_INFO_NAME, sizeof name, name, NULL);
  puts(name);
}
"""


def platform_name(release, directory=None):
    """A program that prints it, and its environment. `directory` holds another loader."""
    runtime = runtimes.ur(release)
    adapter = "&adapter,1" if release < "2025.3" else "adapter"
    program = compile_c(PLATFORM_NAME, f"-DADAPTER={adapter}", *runtime.flags)
    env = {"UR_ADAPTERS_FORCE_LOAD": runtime.prefix / "lib/libur_adapter_opencl.so.0"}
    if directory:
        env["LD_LIBRARY_PATH"] = f"{directory}:{runtime.prefix}/lib"
    return [program], runtime.env | env


def disguise(library, directory):
    """A copy that names a release from the future."""
    directory.mkdir()
    data = library.read_bytes().replace(b"C++ Compiler 202", b"C++ Compiler 209")
    (directory / library.name).write_bytes(data)
    return directory


def names_in(trace):
    return set(trace.args("urPlatformGetInfo", api="ur")["pPropValue"].dropna().map(str))


@pytest.mark.parametrize("release", runtimes.UR_RELEASES)
def test_each_release_is_picked(tmp_path, release):
    # 2026.2 has its OpenCL adapter only inside libsycl.
    command, env = (DPCTL, runtimes.dpnp().env) if release == "2026.2" else platform_name(release)
    printed = run(command, tmp_path / "t", env=env).stdout
    trace = urtrace.open(tmp_path / "t")
    assert trace.source.processes[0].releases["ur"] == release
    assert printed == "Intel(R) OpenCL\n"
    assert printed.strip() in names_in(trace)


def unknown(tmp_path, release):
    if release != "hidden":
        runtime = runtimes.ur(release)
        return *platform_name(release, disguise(runtime.library, tmp_path / "lib")), runtime.header
    runtime = runtimes.dpnp()
    directory = disguise(runtime.library, tmp_path / "lib")
    env = runtime.env | {"LD_PRELOAD": directory / runtime.library.name}
    return DPCTL, env, runtimes.ur("2026.2").header


@pytest.mark.parametrize("release", ["2025.1", "2026.1", "hidden"])
def test_an_unknown_release_is_raw_until_its_header_is_added(tmp_path, release):
    command, env, header = unknown(tmp_path, release)
    env |= {"XDG_DATA_HOME": tmp_path / "data", "UR_ENABLE_LOADER_INTERCEPT": "1"}
    done = run(command, tmp_path / "raw", env=env, summary=True)
    assert done.stdout == "Intel(R) OpenCL\n"
    assert "unknown release" in done.stderr
    assert str(tmp_path / "lib") in done.stderr
    raw = urtrace.open(tmp_path / "raw")
    query = spec_of("ur").enums["ur_platform_info_t"].values["UR_PLATFORM_INFO_NAME"]
    assert query in {word % 2**32 for word in raw.args("urPlatformGetInfo")["word1"]}

    support.urtrace("spec", "add", header, env={"XDG_DATA_HOME": tmp_path / "data"})
    done = run(command, tmp_path / "decoded", env=env, summary=True)
    assert "unknown release" not in done.stderr
    decoded = urtrace.open(tmp_path / "decoded")
    assert "Intel(R) OpenCL" in names_in(decoded)
    assert ("ur_adapter" in set(decoded.calls["api"])) == (release in WRAPPING)


def test_the_header_of_a_later_release_does_not_decode_an_earlier_one(tmp_path):
    command, env, header = unknown(tmp_path, "2026.1")
    home = {"XDG_DATA_HOME": tmp_path / "data"}
    (tmp_path / "ur_api.h").write_text(header.read_text() + "ur_result_t urNovelty(int count);")
    support.urtrace("spec", "add", tmp_path / "ur_api.h", env=home)
    assert "unknown release" in run(command, tmp_path / "t", env=env | home, summary=True).stderr


def fake_adapter(release):
    source = (HERE / "two_adapters.c").read_text()
    faked = re.findall(r"fake_(\w+)", source)
    for getter, names in spec_of("ur", release).tables.items():
        fill = "".join(f"slots[{i}] = fake_{n};" for i, n in enumerate(names) if n in faked)
        source += f"int {getter}(int version, void **slots) {{ {fill} return 0; }}\n"
    includes = [flag for flag in runtimes.ur(release).flags if flag.startswith("-I")]
    return compile_c(source, "-DADAPTER", "-shared", "-fPIC", *includes)


@pytest.mark.parametrize("release", WRAPPING)
def test_handles_of_two_adapters_are_paired_wherever_they_are(tmp_path, release):
    runtime = runtimes.ur(release)
    adapters = [shutil.copy(fake_adapter(release), tmp_path / f"lib{name}.so") for name in "ab"]
    many = ["-DUPDATES_MANY"] * (release == "2025.2")
    program = compile_c(HERE / "two_adapters.c", *many, *runtime.flags)
    env = runtime.env | {"UR_ADAPTERS_FORCE_LOAD": ",".join(map(str, adapters))}
    printed = run([program], tmp_path / "t", env=env).stdout
    truth = {tuple(map(int, line.split())) for line in printed.splitlines()}
    assert len(truth) == 18

    trace = urtrace.open(tmp_path / "t")
    outer, inner = (trace.handles.loc[trace.translations[side]] for side in ("outer", "inner"))
    assert set(zip(outer["address"], inner["address"], strict=True)) == truth
    assert (set(outer["api"]), set(inner["api"])) == ({"ur"}, {"ur_adapter"})

    def buffers(api):
        updates = trace.args("urCommandBufferUpdateKernelLaunchExp", api=api)
        updates = [u[0] if many else u for u in updates["pUpdateKernelLaunch"]]
        return [update["pNewMemObjArgList"][0]["hNewMemObjArg"] for update in updates]

    inner_of = dict(zip(outer["name"], inner["name"], strict=True))
    assert len(buffers("ur")) == 2
    assert [inner_of[name] for name in buffers("ur")] == buffers("ur_adapter")
