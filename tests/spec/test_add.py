"""`urtrace spec`, and the extraction behind it."""

import subprocess
import sys

import pytest
from msgspec.structs import replace

from tests.spec.specs import calls, parameters, spec_of
from tests.support import runtimes, urtrace
from urtrace.spec import facts, model
from urtrace.spec.extract import hip, opencl
from urtrace.spec.extract.added import from_header

NOVELTY = """
typedef struct ur_novelty_handle_t_ *ur_novelty_handle_t;
ur_result_t urNoveltyCreate(
    /// [in] how many
    uint32_t count,
    /// [in][range(0,
    /// count)] a list
    const float *pWeights,
    /// [in] of no stated length
    const float *pMystery,
    /// [out][alloc] the result
    ur_novelty_handle_t *phNovelty);
"""


@pytest.fixture
def text():
    return runtimes.ur("2026.2").header.read_text()


@pytest.fixture
def home(tmp_path):
    return {"XDG_DATA_HOME": str(tmp_path / "data")}


def saved(path, text, **options):
    path.write_text(text, **options)
    return path


@pytest.mark.parametrize("release", runtimes.UR_RELEASES)
def test_a_header_gives_the_built_in_spec(release):
    spec, unexplained = from_header(runtimes.ur(release).header)
    built_in = spec_of("ur", release)
    assert unexplained == []
    assert replace(spec, release=release) == replace(
        built_in, library=replace(built_in.library, marker="")
    )


def test_an_old_level_zero_header_adds_to_the_built_in_spec_and_takes_nothing_away(tmp_path):
    text = runtimes.level_zero().header.read_text() + "\nze_result_t zeNovelty(uint32_t count);"
    spec, _ = from_header(saved(tmp_path / "ze_api.h", text))
    built_in, added = calls(spec_of("level_zero")), calls(spec)
    assert added.pop("zeNovelty").parameters == (model.Parameter("count", model.Int(4)),)
    assert added == built_in


def test_the_hip_facts_are_those_of_the_header():
    found = hip.extract(runtimes.hip("debian").header.parents[1])
    assert set(found) == set(facts.load("hip")["5.2"])


def test_facts_are_saved_as_they_were_loaded(tmp_path):
    facts.save("ur", facts.load("ur"), tmp_path)
    assert (tmp_path / "ur.jsonl").read_bytes() == (facts.DATA / "ur.jsonl").read_bytes()


def test_opencl_result_types_are_read_from_tables(tmp_path):
    (tmp_path / "api").mkdir()
    rows = "| {CL_DEVICE_NAME_anchor}\n| {char_TYPE}[]\n| Text.\n| CL_MEM_SIZE\n| `size_t`\n| Text."
    saved(tmp_path / "api/page.asciidoc", rows)
    assert opencl.result_types(tmp_path) == {"CL_DEVICE_NAME": "char[]", "CL_MEM_SIZE": "size_t"}


def test_line_ends_and_a_byte_order_mark_change_nothing(tmp_path, text):
    plain = saved(tmp_path / "plain.h", text)
    windows = saved(tmp_path / "windows.h", text, encoding="utf-8-sig", newline="\r\n")
    assert from_header(windows) == from_header(plain)


def test_a_new_function_takes_its_meaning_from_its_annotations(tmp_path, text):
    spec, unexplained = from_header(saved(tmp_path / "ur_api.h", text + NOVELTY))
    found = parameters(calls(spec)["urNoveltyCreate"])
    assert found["pWeights"].shape == model.Pointer(model.Float(4), ("count",))
    handle = model.Pointer(model.Handle("ur_novelty_handle_t"))
    assert found["phNovelty"] == model.Parameter("phNovelty", handle, "out", effect="creates")
    assert spec.handles["ur_novelty_handle_t"].kind == "novelty"
    assert unexplained == ["urNoveltyCreate.pMystery"]


def test_an_added_release_is_listed_once(tmp_path, text, home):
    header = saved(tmp_path / "ur_api.h", text + NOVELTY)
    for _ in range(2):
        added = urtrace("spec", "add", header, env=home)
    assert "urNoveltyCreate.pMystery" in added.stderr
    rows = [line.split() for line in urtrace("spec", "list", env=home).stdout.splitlines()]
    assert ["ur", "2026.2", "251", "built", "in"] in rows
    assert [row[2] for row in rows if row[-1] == "added"] == ["252"]


@pytest.mark.parametrize(
    ("change", "complaint"),
    [
        (lambda text: None, "No such file"),
        (lambda text: "", "or Unified Runtime's ur_api.h"),
        (lambda text: "\x7fELF\0\0" * 100, "or Unified Runtime's ur_api.h"),
        (lambda text: runtimes.pocl().header.read_text(), "or Unified Runtime's ur_api.h"),
        (lambda text: text[: len(text) // 2], "does not compile"),
        (lambda text: text + " " * (8 << 20), "larger than 8 MiB"),
        (lambda text: text + "int urOdd(long double x);", "unsupported type long double"),
        (lambda text: text + "struct s; int urOdd(struct s x);", "incomplete type"),
        (lambda text: text + "struct s { int a:1, b:1; }; int urOdd(struct s x);", "overlap"),
    ],
)
def test_a_bad_header_gets_one_line_and_installs_nothing(tmp_path, text, home, change, complaint):
    header = tmp_path / "ur_api.h"
    if (changed := change(text)) is not None:
        saved(header, changed)
    result = urtrace("spec", "add", header, env=home, check=False)
    assert result.returncode != 0
    assert complaint in result.stderr
    assert result.stderr.count("\n") == 1
    assert not (tmp_path / "data").exists()


def test_the_built_in_specs_need_no_libclang():
    code = "import sys, urtrace.spec.catalog as c; c.releases('opencl'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"clang", "numpy"}.isdisjoint(modules)
