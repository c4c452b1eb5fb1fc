"""A mock device for Unified Runtime, OpenCL, Level Zero and HIP."""

from urtrace.mock.callbacks import after, before, check, replace
from urtrace.mock.description import Platform
from urtrace.mock.device import advance, enable, objects, reset, using
from urtrace.mock.faults import inject

__all__ = [
    "Platform",
    "advance",
    "after",
    "before",
    "check",
    "enable",
    "inject",
    "objects",
    "replace",
    "reset",
    "using",
]
