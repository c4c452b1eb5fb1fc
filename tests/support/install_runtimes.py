"""Fills .runtimes/ with the releases that cannot share the tests' virtual environment."""

import shutil
import subprocess
import sys
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

from tests.support.runtimes import LEVEL_ZERO_RELEASES, PYTHONS, ROOT, UR_RELEASES

# Most of a release is a JIT compiler, sanitizers and copies of libraries.
_KEPT_OF_UR = (
    "libur_loader.so*",
    "libur_adapter_*",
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

CONDA = threading.Lock()  # they share a package cache


def pip_install(*arguments):
    uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--no-cache"]
    subprocess.run([*uv, "--python", sys.executable, *arguments], check=True)


def install_ur(prefix, version):
    pip_install("--prefix", prefix, f"intel-sycl-rt=={version}")
    for path in [*prefix.iterdir(), *(prefix / "lib").iterdir()]:
        if path.name not in ("lib", "include") and not any(map(path.match, _KEPT_OF_UR)):
            shutil.rmtree(path) if path.is_dir() else path.unlink()
    # Wheels hold copies where an installation has links.
    for library in (prefix / "lib").glob("*.so.*.*.*[0-9]"):
        for name in (library.name.rsplit(".", 2)[0], library.name.rsplit(".", 3)[0]):
            library.with_name(name).unlink(missing_ok=True)
            library.with_name(name).symlink_to(library.name)


def install_dpnp(prefix, version):
    """A second dpnp: the first one's RPATH and oneMKL tie it to this environment's libsycl."""
    same = [f"{name}=={metadata.version(name)}" for name in ("dpctl", "dpnp")]
    older = [f"onemkl-sycl-{part}=={version}" for part in ("blas", "dft", "lapack", "rng", "vm")]
    pip_install("--no-deps", "--prefix", prefix, *same, *older)


def install_from_conda(prefix, package):
    with CONDA:
        subprocess.run([sys.executable, "-m", "tests.support.conda", prefix, package], check=True)


def install_hip(prefix, version):
    install_from_conda(prefix, f"hip-runtime-amd={version}")


def install_level_zero(prefix, version):
    install_from_conda(prefix, f"level-zero={version}")


def install_level_zero_headers(prefix, package):
    """Only unpacked: a loader on the system's path would give every SYCL test a second adapter."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "partial").mkdir()
        apt = ["apt-get", "-qq", "-o", f"Dir::State::Lists={folder}", "-o", f"Dir::Cache={folder}"]
        apt += ["-o", "APT::Sandbox::User=root"]  # its own user could not write there
        for action in (["update"], ["download", package]):
            subprocess.run([*apt, *action], cwd=folder, check=True)
        subprocess.run(["dpkg-deb", "-x", *Path(folder).glob("*.deb"), prefix], check=True)


def install_python(prefix, version):
    install_from_conda(prefix, f"python={version}")


def ensure(name, install, version):
    prefix = ROOT / name
    stamp = prefix / f"installed-{version}"
    if not stamp.exists():
        print(f"installing {name}\n", end="", flush=True)
        shutil.rmtree(prefix, ignore_errors=True)
        install(prefix, version)
        stamp.touch()


def main():
    wanted = [(f"ur-{release}", install_ur, version) for release, version in UR_RELEASES.items()]
    wanted.append(("dpnp-2026.1", install_dpnp, "2026.1.0"))
    wanted.append(("hip-6.3", install_hip, "6.3.3"))
    wanted += [(f"level-zero-{v}", install_level_zero, v) for v in LEVEL_ZERO_RELEASES]
    wanted.append(("level-zero-headers", install_level_zero_headers, "libze-dev"))
    wanted += [(f"python-{release}", install_python, release) for release in PYTHONS]
    ROOT.mkdir(exist_ok=True)
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda job: ensure(*job), reversed(wanted)))


if __name__ == "__main__":
    main()
