"""Runs notebooks in a real Jupyter kernel."""

import ast
import tempfile

import nbformat
from nbclient import NotebookClient
from traitlets.config import Config

from tests.support import runtimes
from tests.support.running import environment_for

PLOTLY = "application/vnd.plotly.v1+json"


def execute(notebook, folder, *more_cells, allow_errors=False):
    notebook.cells += map(nbformat.v4.new_code_cell, more_cells)
    env = environment_for(runtimes.pocl().env | {"IPYTHONDIR": folder})
    # Over TCP, another test can take a port between Jupyter's choosing it and the kernel's start.
    with tempfile.TemporaryDirectory() as sockets:
        config = Config(KernelManager={"transport": "ipc", "ip": f"{sockets}/kernel"})
        limits = {"timeout": 300, "startup_timeout": 300}
        client = NotebookClient(notebook, config=config, allow_errors=allow_errors, **limits)
        return client.execute(env=env, cwd=folder)


def outputs(cells):
    return [output for cell in cells for output in cell.get("outputs", [])]


def value(cell):
    return ast.literal_eval(cell.outputs[-1].data["text/plain"])
