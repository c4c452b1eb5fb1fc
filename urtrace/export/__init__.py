"""A trace as text, files and OpenTelemetry."""

import sys

import pyarrow as pa


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


# Arrow imports pandas when it makes its first array, which takes as long as the rest of a short
# command. If that fails, it tries again only when it is asked for a pandas object.
sys.meta_path.insert(0, _finder := _NoPandas())
try:
    pa.array([0])
finally:
    sys.meta_path.remove(_finder)
