"""plotly.js, and figures as it takes them. Importing plotly would take longer than drawing."""

import base64
from importlib.util import find_spec
from pathlib import Path

import msgspec
import numpy as np

from urtrace.dashboards.theme import Figure, Json


def library() -> Path:
    spec = find_spec("plotly")
    assert spec, "plotly is a dependency"
    return Path(str(spec.origin)).parent / "package_data/plotly.min.js"


def encoded(figure: Figure) -> Json:
    plain: Json = msgspec.to_builtins(figure, enc_hook=_plain)
    return plain


def _plain(value: np.ndarray | np.generic) -> object:
    """plotly.js has no typed array of 64-bit integers."""
    if isinstance(value, np.ndarray) and value.size and value.dtype.kind == "f":
        return {"dtype": f"f{value.itemsize}", "bdata": base64.b64encode(value.tobytes()).decode()}
    return value.tolist()
