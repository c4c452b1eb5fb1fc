import re
import shutil

from tests.support import urtrace


def test_each_content_is_written_once(computed, tmp_path):
    printed = urtrace("dump", computed, cwd=tmp_path).stdout.split()
    assert sorted((tmp_path / "trace-dump").iterdir()) == [tmp_path / path for path in printed]
    kinds = [
        re.fullmatch(r"trace-dump/call\d+-(\w+)-\w{8}(\.\w+)", path).groups() for path in printed
    ]
    assert kinds == [("source", ".cl"), ("log", ".txt"), ("source", ".cl")]
    _, log, source = ((tmp_path / path).read_text() for path in printed)
    assert "no_such_thing" in log
    assert source == "kernel void scale(global int *x, int factor) { x[0] *= factor; }\n"


def test_il_is_named_by_its_format(heat, tmp_path):
    urtrace("dump", heat, "-o", tmp_path)
    assert {path.suffix for path in tmp_path.glob("*-il-*")} == {".spv"}


def test_nothing_is_overwritten(computed, tmp_path):
    urtrace("dump", computed, "-o", tmp_path / "out")
    edited, linked, kept = sorted((tmp_path / "out").iterdir())
    edited.write_text("mine")
    linked.unlink()
    linked.symlink_to(tmp_path / "elsewhere")
    done = urtrace("dump", computed, "-o", tmp_path / "out", check=False)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, f"{kept}\n", 2)
    assert edited.read_text() == "mine"
    assert not (tmp_path / "elsewhere").exists()


def test_a_missing_content_is_reported_and_the_rest_written(computed, tmp_path):
    trace = shutil.copytree(computed, tmp_path / "trace")
    next(path for path in (trace / "contents").iterdir() if b"scale" in path.read_bytes()).unlink()
    done = urtrace("dump", trace, "-o", tmp_path / "out", check=False)
    assert (done.returncode, len(done.stdout.split())) == (1, 2)
    assert "is missing" in done.stderr
