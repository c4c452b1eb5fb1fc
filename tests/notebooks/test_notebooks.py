import shutil
from pathlib import Path

import nbformat
import pytest

from tests.files.traces import STEPS
from tests.notebooks.running import PLOTLY, execute, outputs, value
from tests.support import urtrace
from urtrace.cli.notebook import QUESTIONS
from urtrace.dashboards import notebooks

STORED = sorted(Path(notebooks.__file__).parent.glob("*.ipynb"))


@pytest.fixture
def answer(tmp_path):
    """Runs a question's starter on each set of traces in turn, with an expression after each."""

    def answer(question, expression, *runs):
        whole, asked = nbformat.v4.new_notebook(), []
        for number, traces in enumerate(runs):
            path = tmp_path / f"{number}.ipynb"
            urtrace("notebook", *traces, "--question", question, "-o", path)
            asked.append(nbformat.v4.new_code_cell(expression))
            whole.cells += [*nbformat.read(path, 4).cells, asked[-1]]
        for number, cell in enumerate(whole.cells):
            cell.id = str(number)
        shown = outputs(execute(whole, tmp_path).cells)
        assert not [output.text for output in shown if output.get("name") == "stderr"]
        assert any(PLOTLY in output.get("data", {}) for output in shown)
        return list(map(value, asked))

    return answer


def test_they_are_stored_valid_and_without_outputs():
    assert [path.stem for path in STORED] == sorted(QUESTIONS)
    for path in STORED:
        nbformat.validate(notebook := nbformat.read(path, 4))
        assert not outputs(notebook.cells)
        assert not any(cell.get("execution_count") for cell in notebook.cells)


def test_first_look(answer, heat, crashed, empty, tmp_path):
    awkward = shutil.copytree(empty, tmp_path / 'it\'s "a"\ntrace')
    found = answer("first-look", "set(trace.calls['api'])or 0", [heat], [crashed], [awkward])
    assert found == [{"ur", "opencl"}, {"opencl"}, 0]


def test_the_idle_device_is_blamed_on_the_right_code(answer, heat, busy, empty):
    built, slept, nothing = answer(
        "idle-device", "causes['idle_ns'].to_dict()", [heat], [busy], [empty]
    )
    assert built["urProgramBuild"] > 0
    assert slept["the application's own code"] >= 300_000_000
    assert nothing == {}


def test_the_leak_is_found_with_its_line(answer, busy, heat, crashed, empty):
    expression = "leaks.drop(columns='first').reset_index().head(1).to_dict('records')"
    [leak], [held], [unsure], nothing = answer(
        "find-leak", expression, [busy], [heat], [crashed], [empty]
    )
    lines = (Path(__file__).parents[1] / "files/busy.c").read_text().splitlines()
    assert "the leak" in lines[int(leak.pop("place").removeprefix("busy.c:")) - 1]
    assert list(leak.values()) == ["buffer", "clCreateBuffer", STEPS, 1000 * STEPS]
    assert held["function"].startswith("ur")
    assert (unsure["bytes"], unsure["place"], nothing) == (2064, "needs --stacks", [])


def test_two_runs_are_compared(answer, record, busy, heat, empty):
    expression = "changed.query(\"metric == 'launches' and name == 'bump'\")['change'].tolist()"
    runs = [busy, record(STEPS + 5)], [heat, heat], [empty, busy]
    assert answer("compare-runs", expression, *runs) == [[20], [], [4 * STEPS]]


def test_the_starter_goes_beside_the_trace_and_checks_its_input(empty, tmp_path):
    urtrace("notebook", trace := shutil.copytree(empty, tmp_path / "run"))
    assert repr(str(trace)) in (tmp_path / "run-first-look.ipynb").read_text()
    assert "two traces" in urtrace("notebook", trace, "--question=compare-runs", check=False).stderr
    assert "not a trace" in urtrace("notebook", tmp_path, check=False).stderr
