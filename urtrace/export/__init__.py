"""A trace as text, files and OpenTelemetry."""

import urtrace.read.arrow  # noqa: F401  # it must make Arrow's first array
