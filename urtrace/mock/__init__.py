"""A mock device for Unified Runtime, OpenCL and HIP."""

from urtrace.mock.description import Platform
from urtrace.mock.device import advance, enable, objects, reset, using

__all__ = ["Platform", "advance", "enable", "objects", "reset", "using"]
