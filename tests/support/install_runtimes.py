"""Fills .runtimes/ with the releases that cannot share the tests' virtual environment."""

import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from tests.support.runtimes import ROOT, UR_RELEASES

# Most of a release is a JIT compiler, device libraries and GPU adapters.
_KEPT_OF_UR = (
    "libur_loader.so*",
    "libur_adapter_opencl.so*",
    "libsycl.so*",
    "libxptifw.so*",
    "libumf.so*",
    "libhwloc.so*",
    "libtcm.so*",
    "libimf.so*",
    "libintlc.so*",
    "libirng.so*",
    "libsvml.so*",
    "libirc.so*",
    "*.spv",
)


def install_ur(prefix, version):
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-cache"]
    wanted = ["--python", sys.executable, "--prefix", prefix, f"intel-sycl-rt=={version}"]
    subprocess.run(uv + wanted, check=True)
    for path in [*prefix.iterdir(), *(prefix / "lib").iterdir()]:
        if path.name not in ("lib", "include") and not any(map(path.match, _KEPT_OF_UR)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    # Wheels hold copies where an installation has links.
    for library in (prefix / "lib").glob("*.so.*.*.*[0-9]"):
        for name in (library.name.rsplit(".", 2)[0], library.name.rsplit(".", 3)[0]):
            library.with_name(name).unlink(missing_ok=True)
            library.with_name(name).symlink_to(library.name)


def install_hip(prefix, version):
    create = [
        "micromamba",
        "create",
        "--yes",
        "--quiet",
        "--override-channels",
        "-c",
        "conda-forge",
    ]
    subprocess.run([*create, "-p", prefix, f"hip-runtime-amd={version}"], check=True)


def ensure(name, install, version):
    prefix = ROOT / name
    stamp = prefix / f"installed-{version}"
    if not stamp.exists():
        print(f"installing {name}", flush=True)
        shutil.rmtree(prefix, ignore_errors=True)
        install(prefix, version)
        stamp.touch()


def main():
    wanted = [(f"ur-{release}", install_ur, version) for release, version in UR_RELEASES.items()]
    wanted.append(("hip-6.3", install_hip, "6.3.3"))
    ROOT.mkdir(exist_ok=True)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda job: ensure(*job), reversed(wanted)))


if __name__ == "__main__":
    main()
