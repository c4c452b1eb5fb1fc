"""Where the real runtimes are. `scripts/test` installs them; a missing one fails the test."""

import os
import sys
import zlib
from dataclasses import dataclass, field, replace
from pathlib import Path

from tests.support.compiling import CACHE

ROOT = Path(__file__).resolve().parents[2] / ".runtimes"
VENV = Path(sys.prefix)

UR_RELEASES = {
    "2025.0": "2025.0.5",
    "2025.1": "2025.1.1",
    "2025.2": "2025.2.2",
    "2025.3": "2025.3.3",
    "2026.0": "2026.0.0",
    "2026.1": "2026.1.2",
    "2026.2": "2026.2.1",
}
HIP_RELEASES = ("debian", "6.3")
LEVEL_ZERO_RELEASES = ("1.9.9", "1.33.1")
PYTHONS = ("3.10", "3.11", "3.12", "3.13", "3.14")


@dataclass(frozen=True)
class Runtime:
    library: Path
    env: dict[str, str] = field(default_factory=dict)
    """For `run(..., env=)`."""
    flags: tuple[str, ...] = ()
    """For `compile_c(source, *flags)`: finds the headers and links the library."""
    header: Path | None = None
    prefix: Path | None = None


def pocl():
    """Debian's PoCL as the only platform, behind either ICD loader."""
    return _opencl(pocl=_pocl_driver())


def intel_opencl():
    """Intel's CPU runtime as the only platform, behind either ICD loader."""
    return _opencl(intel=_intel_driver())


def both_opencl():
    """PoCL and Intel's CPU runtime as two platforms, behind either ICD loader."""
    return _opencl(pocl=_pocl_driver(), intel=_intel_driver())


def dpnp():
    """dpnp of this environment, whose UR is hidden inside libsycl. Run it with sys.executable."""
    env = intel_opencl().env | {"LD_LIBRARY_PATH": str(VENV / "lib")}
    return Runtime(_need(VENV / "lib/libsycl.so.9"), env, prefix=VENV)


def dpnp_on_shared_loader():
    """The same dpnp on the libsycl of 2026.1, which links libur_loader."""
    release = ur("2026.1")
    packages = next(_need(ROOT / "dpnp-2026.1").glob("lib/python*/site-packages"))
    env = {"PYTHONPATH": str(packages), "LD_LIBRARY_PATH": f"{release.prefix}/lib:{VENV}/lib"}
    return replace(release, env=release.env | env)


def ur(release):
    """A release's loader, its adapters and libsycl, over Intel's CPU OpenCL runtime."""
    prefix = _need(ROOT / f"ur-{release}")
    header = next(p for p in prefix.rglob("*.h") if p.name == "ur_api.h")
    library = _need(prefix / "lib/libur_loader.so.0")
    flags = (f"-I{header.parent}", f"-I{prefix}/include", str(library), f"-Wl,-rpath,{prefix}/lib")
    env = intel_opencl().env | {"LD_LIBRARY_PATH": f"{prefix}/lib"}
    return Runtime(library, env, flags, header, prefix)


def hip(release="debian"):
    """libamdhip64, with no device. conda-forge's 6.3 has no headers; hip-python runs on it."""
    if release == "debian":
        library = _need(next(Path("/usr/lib").glob("*/libamdhip64.so"), Path("libamdhip64.so")))
        header = _need(Path("/usr/include/hip/hip_runtime_api.h"))
        return Runtime(library, {}, ("-D__HIP_PLATFORM_AMD__", "-lamdhip64"), header)
    prefix = ROOT / f"hip-{release}"
    library = _need(prefix / "lib/libamdhip64.so")
    flags = (str(library), f"-Wl,-rpath,{prefix}/lib")
    return Runtime(library, {"LD_LIBRARY_PATH": f"{prefix}/lib"}, flags, prefix=prefix)


def level_zero(release=LEVEL_ZERO_RELEASES[-1]):
    """conda-forge's loader, which has no driver and no headers, and Debian's headers."""
    prefix = ROOT / f"level-zero-{release}"
    library = _need(prefix / "lib/libze_loader.so.1")
    header = _need(ROOT / "level-zero-headers/usr/include/level_zero/ze_api.h")
    flags = (f"-I{header.parent}", str(library), f"-Wl,-rpath,{prefix}/lib")
    return Runtime(library, {"LD_LIBRARY_PATH": f"{prefix}/lib"}, flags, header, prefix)


def python(release):
    """A bare interpreter."""
    return _need(ROOT / f"python-{release}/bin/python")


def _opencl(**drivers):
    vendors = CACHE / f"vendors-{zlib.crc32(repr(drivers).encode()):08x}"
    vendors.mkdir(parents=True, exist_ok=True)
    for name, driver in drivers.items():
        (draft := vendors / f"{os.getpid()}.draft").write_text(f"{driver}\n")
        draft.replace(vendors / f"{name}.icd")
    env = {"OCL_ICD_VENDORS": f"{vendors}/"}
    library = _need(next(Path("/usr/lib").glob("*/libOpenCL.so.1"), Path("libOpenCL.so.1")))
    flags = ("-DCL_TARGET_OPENCL_VERSION=300", "-lOpenCL")
    return Runtime(library, env, flags, _need(Path("/usr/include/CL/cl.h")))


def _pocl_driver():
    return _need(Path("/etc/OpenCL/vendors/pocl.icd")).read_text().strip()


def _intel_driver():
    return _need(VENV / "lib/libintelocl.so")


def _need(path):
    assert path.exists(), f"{path} is missing: run scripts/test, which installs it"
    return path
