"""urtrace installs and works away from this checkout, and the other tests see a current build."""

import sys
import tarfile
from pathlib import Path

import pytest

from tests.support import run, runtimes

ROOT = Path(__file__).resolve().parents[1]
UV = (sys.executable, "-m", "uv")

IMPORT_EVERYTHING = """
import importlib, pkgutil, urtrace
for module in pkgutil.walk_packages(urtrace.__path__, "urtrace."):
    if not module.name.endswith(("__main__", "demo_program")):
        importlib.import_module(module.name)
print(urtrace.__file__)
"""


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """A repository of the work tree as it is now, committed or not."""
    path = tmp_path_factory.mktemp("repository")
    git = ("git", f"--git-dir={path}/.git", f"--work-tree={ROOT}")
    run(["git", "init", path])
    run([*git, "add", "--all"])
    author = ("-c", "user.name=test", "-c", "user.email=", "-c", "commit.gpgsign=false")
    run([*git, *author, "commit", "--no-verify", "--message=Snapshot"])
    return path


def wheel_from_sdist(repository, folder):
    run(["git", "clone", repository, folder / "source"])
    run([sys.executable, "-m", "build", "--installer=uv", "--outdir", folder, folder / "source"])
    with tarfile.open(next(folder.glob("*.tar.gz"))) as sdist:
        assert any(name.endswith("/LICENSE") for name in sdist.getnames())
    run(["rm", "-rf", folder / "source"])
    return next(folder.glob("*.whl"))


def git_url(repository, _folder):
    return f"git+file://{repository}"


@pytest.mark.parametrize("source", [wheel_from_sdist, git_url])
def test_pip_installs_it(tmp_path, repository, source):
    python, urtrace = tmp_path / "venv/bin/python", tmp_path / "venv/bin/urtrace"
    run([*UV, "venv", "--python", sys.executable, tmp_path / "venv"])
    # uv brings the declared dependencies, much sooner than pip would. The plugin needs pytest.
    run([*UV, "pip", "install", "--python", python, "-r", ROOT / "pyproject.toml", "pytest"])
    run([sys.executable, "-m", "pip", "--python", python, "install", source(repository, tmp_path)])

    away = {"cwd": tmp_path, "env": runtimes.pocl().env | {"PYTHONPATH": ""}}
    assert run([python, "-c", IMPORT_EVERYTHING], **away).stdout.startswith(str(tmp_path))
    assert "clGetPlatformIDs" in run([urtrace, "run", "-o", "run", "clinfo", "-l"], **away).stderr
    script = 'LD_PRELOAD="$("$0" lib)" URTRACE_OUTPUT=preload clinfo -l >&2 && "$0" log preload'
    assert "CL_PLATFORM_NAME" in run(["sh", "-c", script, urtrace], **away).stdout
    assert "urtrace_mock" in run([python, "-m", "pytest", "--fixtures"], **away).stdout
    assert "pip install '.[demo]'" in run([urtrace, "demo"], check=False, **away).stderr


def test_the_command_under_test_is_this_checkout_freshly_built(tmp_path):
    found = run([sys.executable, "-c", "import urtrace; print(urtrace.__file__)"], cwd=tmp_path)
    assert Path(found.stdout.strip()).parent == ROOT / "urtrace"
    built = max(path.stat().st_mtime for path in (ROOT / "urtrace/_native").rglob("*"))
    sources = [*(ROOT / "collectors").rglob("*.*"), *(ROOT / "urtrace/spec/data").rglob("*.*")]
    stale = [path.name for path in sources if int(path.stat().st_mtime) > built]
    assert not stale, "changed since the build: run scripts/test"
