import re

import numpy as np
import pytest

import urtrace as package
from tests.support import urtrace


def test_the_demo_traces_a_correct_simulation(tmp_path):
    shown = urtrace("demo", "-o", tmp_path).stdout
    plate = np.zeros((256, 256))
    plate[0] = 100
    for _ in range(50):
        around = plate[:-2, 1:-1] + plate[2:, 1:-1] + plate[1:-1, :-2] + plate[1:-1, 2:]
        plate[1:-1, 1:-1] = around / 4
    assert float(shown.partition("50 steps: ")[2].split()[0]) == pytest.approx(plate.sum(), abs=1)

    calls = package.open(tmp_path).calls.set_index("id")
    launches = calls[calls["function"] == "clEnqueueNDRangeKernel"]
    outer = calls.loc[launches["parent"], "function"]
    assert outer.tolist() == ["urEnqueueKernelLaunchWithArgsExp"] * 50
    log, _, summary = shown.partition("$ urtrace summary")
    assert "clEnqueueNDRangeKernel(" in log
    assert re.search(r" 50 .* diffuse\n", summary.partition("Device time by kernel:")[2])
    assert shown.endswith(f"Open {(tmp_path / 'report.html').as_uri()}\n")
    assert "demo_program.py" in (tmp_path / "report.html").read_text()
