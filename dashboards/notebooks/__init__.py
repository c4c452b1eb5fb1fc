"""Notebooks that each answer one question about a trace."""

import json
from importlib import resources


def starter(question: str, traces: list[str]) -> str:
    """The notebook, with these paths in its cell of parameters."""
    notebook = json.loads(resources.files(__name__).joinpath(f"{question}.ipynb").read_bytes())
    [cell] = (c for c in notebook["cells"] if "parameters" in c["metadata"].get("tags", []))
    names = (line.partition(" = ")[0] for line in cell["source"])
    cell["source"] = "\n".join(f"{n} = {path!r}" for n, path in zip(names, traces, strict=True))
    return json.dumps(notebook, indent=1) + "\n"
