"""A spec as it is stored in a trace: JSON, compressed with zlib."""

import zlib

import msgspec

from urtrace.errors import UrtraceError
from urtrace.spec.model import Spec
from urtrace.spec.validate import validate

MAX_BYTES = 8 << 20  # of JSON; the largest built-in spec is 330 KiB


def encode(spec: Spec) -> bytes:
    return zlib.compress(msgspec.json.encode(spec), 9)


def decode(data: bytes) -> Spec:
    """Read a spec that may be damaged. One that is returned is safe to walk."""
    inflater = zlib.decompressobj()
    try:
        text = inflater.decompress(data, MAX_BYTES)
        if not inflater.eof:
            raise ValueError(f"it is cut short, or larger than {MAX_BYTES >> 20} MiB")
        spec = msgspec.json.decode(text, type=Spec)
        validate(spec)
    except (zlib.error, msgspec.DecodeError, ValueError, RecursionError) as error:
        raise UrtraceError(f"damaged API spec: {str(error)[:200]!r}") from error
    return spec
