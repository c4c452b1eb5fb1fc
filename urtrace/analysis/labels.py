"""Numbers for groups of calls that stay the same from batch to batch."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from urtrace.read.arrays import Array


def adopt(labels: dict[Any, int], keys: Iterable[Any]) -> Array:
    """The label of each key, which is a new one if it has none yet."""
    return np.array([labels.setdefault(key, len(labels)) for key in keys], np.int64)
