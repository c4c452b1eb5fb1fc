"""Finds the files on this machine that look like compute runtimes. It loads none of them."""

import os
import re
import shutil
import site
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from urtrace.spec import overlay

_FILES = "|".join(name for said in overlay.every().values() for name in said.about.files.split())
# Wheels rename their copies: libOpenCL-1a2b3c4d.so.1.0.0.
_RUNTIME = re.compile(rf"({_FILES})(?:-[0-9a-f]{{8}})?\.so(?:\.\d+)*")


class Found(NamedTuple):
    library: str
    """What to give dlopen: a path, or for a driver perhaps a bare name."""
    source: str
    is_driver: bool = False


def find_runtimes() -> list[Found]:
    found: dict[object, Found] = {}
    for source, paths in _places():
        runtimes = [p for p in paths if _RUNTIME.fullmatch(p.name) and os.path.isfile(p)]
        # One library has up to three names, links or copies. Programs load libX.so.1.
        for path in sorted(runtimes, key=lambda p: (p.name.count(".") != 2, p)):
            real = path.resolve()
            same = (real.parent, real.name.partition(".")[0], real.stat().st_size)
            found.setdefault(same, Found(str(path), source))
    for driver in _drivers():
        found.setdefault(driver.library, driver)
    return list(found.values())


def _places() -> Iterator[tuple[str, list[Path]]]:
    yield "LD_LIBRARY_PATH", _within(_paths_in("LD_LIBRARY_PATH"), "lib*")
    yield "linker cache", _linker_cache()
    prefixes = [Path(sys.prefix), *_paths_in("CONDA_PREFIX")]
    yield "Python environment", _within(prefixes, "lib/lib*")
    packages = [*map(Path, site.getsitepackages()), Path(site.getusersitepackages())]
    yield "wheel", _within(packages, "*/lib*.so*", "*/*/lib*.so*")
    oneapi = [*_paths_in("ONEAPI_ROOT"), Path("/opt/intel/oneapi"), Path.home() / "intel/oneapi"]
    yield "oneAPI", _within(oneapi, "compiler/*/lib/lib*")
    rocm = [*_paths_in("ROCM_PATH"), *_paths_in("HIP_PATH"), *Path("/opt").glob("rocm*")]
    yield "ROCm", _within(rocm, "lib/lib*")


def _drivers() -> Iterator[Found]:
    for name in filter(None, os.environ.get("OCL_ICD_FILENAMES", "").split(":")):
        yield Found(name, "OCL_ICD_FILENAMES", is_driver=True)
    vendors = Path(os.environ.get("OCL_ICD_VENDORS") or "/etc/OpenCL/vendors")
    for icd in [vendors] if vendors.suffix == ".icd" else sorted(vendors.glob("*.icd")):
        if os.access(icd, os.R_OK) and (name := os.fsdecode(icd.read_bytes()).strip()):
            yield Found(name.splitlines()[0], str(icd), is_driver=True)
    # Its wheel registers it with no loader.
    if (intel := Path(sys.prefix, "lib/libintelocl.so")).exists():
        yield Found(str(intel), "Python environment, not in OCL_ICD_FILENAMES", is_driver=True)


def _linker_cache() -> list[Path]:
    ldconfig = shutil.which("ldconfig") or "/sbin/ldconfig"
    listing = subprocess.run([ldconfig, "-p"], capture_output=True, check=False).stdout
    return [Path(path) for path in re.findall(r" => (.+)", os.fsdecode(listing))]


def _paths_in(variable: str) -> list[Path]:
    return [Path(entry).absolute() for entry in os.environ.get(variable, "").split(":") if entry]


def _within(roots: list[Path], *patterns: str) -> list[Path]:
    return [path for root in roots for pattern in patterns for path in root.glob(pattern)]
