"""The specs have every function that is required of them, or that a real library exports."""

import csv
import re
import subprocess
from pathlib import Path

import pytest

from tests.spec.specs import calls, releases, spec_of
from tests.support import runtimes

REQUIRED = Path(__file__).parent / "required"


def exports(library, spec):
    """The functions of the API, by the rule that the collector uses."""
    listing = subprocess.check_output(["nm", "-DC", "--defined-only", library], text=True)
    names = re.findall(r"^\w+ T (\w+)[@(\n]", listing, re.MULTILINE)
    prefixes = "|".join(spec.library.prefixes)
    return {
        name
        for name in names
        if re.match(rf"({prefixes})[A-Z]", name) and not name.startswith(spec.library.not_functions)
    }


def test_required_opencl_functions():
    required = set((REQUIRED / "opencl.txt").read_text().split())
    assert required <= set(calls(spec_of("opencl")))


def test_required_ur_functions():
    known = {name for resolved in releases("ur") for name in calls(resolved.spec)}
    assert set((REQUIRED / "ur.txt").read_text().split()) - known == set()


@pytest.mark.parametrize("release", ["6", "7"])
def test_hip_slots(release):
    spec = spec_of("hip", release)
    tables = {"HipDispatchTable": "hip", "HipCompilerDispatchTable": "hip_compiler"}
    # The list names this slot as source code does, before a macro renames it.
    renamed = {"hipChooseDevice": "hipChooseDeviceR0600"}
    rows = list(csv.DictReader((REQUIRED / "hip_slots.csv").read_text().splitlines()))
    assert [spec.tables[tables[row["table"]]][int(row["slot"])] for row in rows] == [
        renamed.get(row["function"], row["function"]) for row in rows
    ]


@pytest.mark.parametrize("api", ["ur", "hip", "level_zero"])
def test_every_slot_is_a_function(api):
    for spec, _ in releases(api):
        assert {name for slots in spec.tables.values() for name in slots} <= {"", *calls(spec)}


@pytest.mark.parametrize("release", runtimes.UR_RELEASES)
def test_ur_loader_exports_exactly_its_spec(release):
    spec = spec_of("ur", release)
    assert exports(runtimes.ur(release).library, spec) == set(calls(spec))


@pytest.mark.parametrize("release", runtimes.UR_RELEASES)
def test_only_its_own_marker_is_in_a_ur_release(release):
    runtime = runtimes.ur(release)
    for library in (runtime.library, runtime.prefix / "lib/libsycl.so"):
        data = library.read_bytes()
        found = [s.release for s, _ in releases("ur") if s.library.marker.encode() in data]
        assert found == [release]


@pytest.mark.parametrize(("installed", "release"), [("debian", "5.2"), ("6.3", "6")])
def test_hip_exports(installed, release):
    library = runtimes.hip(installed).library.resolve()
    spec = next(s for s, _ in releases("hip") if library.name.startswith(s.library.runtime_names))
    assert spec.release == release
    # No header of the release declares these hooks for roctracer.
    private = {"hipEnableActivityCallback", "hipInitActivityCallback"}
    found = exports(library, spec)
    assert len(found) > 300
    assert found - set(calls(spec)) <= private


@pytest.mark.parametrize("library", [runtimes.pocl().library, runtimes.VENV / "lib/libOpenCL.so.1"])
def test_opencl_loader_exports(library):
    spec = spec_of("opencl")
    found = exports(library, spec)
    assert len(found) > 100
    assert found - set(calls(spec)) == set()


@pytest.mark.parametrize(("release", "newer"), [("1.9.9", 0), ("1.33.1", 11)])
def test_level_zero_loader_exports(release, newer):
    spec = spec_of("level_zero")
    found = exports(runtimes.level_zero(release).library, spec)
    assert len(found) > 250
    assert len(found - set(calls(spec))) == newer
    assert not newer or set(calls(spec)) <= found


def test_only_data_and_the_mock_know_of_level_zero():
    root = Path(__file__).parents[2]
    sources = [*(root / "urtrace").rglob("*.py"), *(root / "dashboards").rglob("*.py")]
    sources += (root / "collectors").rglob("*.[ch]")
    others = (path for path in sources if "mock" not in str(path.relative_to(root)))
    names = re.compile(r"""["']level_zero|\bze[A-Z]|\bZE_RESULT""")
    assert [path for path in others if names.search(path.read_text())] == []
