import nbformat

import urtrace
from tests.notebooks.running import execute, value


def test_the_magic_traces_a_cell(tmp_path):
    cells = execute(
        nbformat.v4.new_notebook(),
        tmp_path,
        "%load_ext urtrace",
        "%%urtrace first --stacks -o 'kept here'\nimport pyopencl as cl\n"
        "context = cl.create_some_context(False)\ncl.Buffer(context, 0, 111).size",
        "cl.Buffer(context, 0, 222);",
        "%%urtrace second\ncl.Buffer(context, 0, 333)\n1 / 0",
        "[t.args('clCreateBuffer')['size'].tolist() for t in (first, second)]",
        "%%urtrace -o 'kept here'\nran = True",
        "%%urtrace 3x\nran = True",
        "%%urtrace -o 'open\nran = True",
        "'ran' in globals()",
        allow_errors=True,
    ).cells
    own, summary = (output.data for output in cells[1].outputs if "data" in output)
    assert own["text/plain"] == "111"
    assert "clCreateContext" in summary["text/html"] or "clGetPlatformIDs" in summary["text/html"]
    assert [output.ename for output in cells[3].outputs] == ["ZeroDivisionError", "CellFailedError"]
    assert value(cells[4]) == [[111], [333]]
    assert 3 in urtrace.open(tmp_path / "kept here").sites["python_line"].tolist()
    assert "kept here" in str(cells[5].outputs)
    assert "not a variable's name" in str(cells[6].outputs)
    assert "UsageError: No closing quotation" in str(cells[7].outputs)
    assert value(cells[8]) is False
