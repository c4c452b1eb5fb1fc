"""Runs notebooks in a real Jupyter kernel."""

import ast

import nbformat
from nbclient import NotebookClient

from tests.support import runtimes
from tests.support.running import environment_for

PLOTLY = "application/vnd.plotly.v1+json"


def execute(notebook, folder, *more_cells, allow_errors=False):
    notebook.cells += map(nbformat.v4.new_code_cell, more_cells)
    env = environment_for(runtimes.pocl().env | {"IPYTHONDIR": folder})
    client = NotebookClient(notebook, timeout=300, startup_timeout=300, allow_errors=allow_errors)
    return client.execute(env=env, cwd=folder)


def outputs(cells):
    return [output for cell in cells for output in cell.get("outputs", [])]


def value(cell):
    return ast.literal_eval(cell.outputs[-1].data["text/plain"])
