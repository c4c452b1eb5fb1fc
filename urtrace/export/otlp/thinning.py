"""Which calls and commands become spans."""

import numpy as np

from urtrace.export.columns import Integers, Mask
from urtrace.export.otlp.ids import scramble
from urtrace.export.otlp.model import Mapping


def passes(mapping: Mapping, outermost: Integers, duration: Integers) -> Mask:
    """A call's parent passes whenever the call does: it is longer, and has the same lot."""
    kept: Mask = (duration >= mapping.min_duration_ns) & (not mapping.errors_only)
    if mapping.ratio < 1:
        kept &= scramble(outermost).view(np.uint64) < int(mapping.ratio * 2**64)
    return kept
