"""Pointers whose lengths the call does not give. See collectors/gathered.h."""

from urtrace.spec import model
from urtrace.spec.model import Byte, Field, Int, Pointer, Shape

STRING = Pointer(model.Char(), limits=(), stride=1)

# By the name that overlays read them as: the type of each size, and the value.
VALUES: dict[str, tuple[Shape | None, Shape]] = {
    "kernel_arguments": (Int(2), Pointer(Pointer(Byte(("allocation",)), ("sizes",)), ("count",))),
    "argument_buffer": (None, Pointer(Byte(), ("count",))),
    "code_object": (None, Pointer(Byte(), ("count",), content="binary")),
    "program_binaries": (
        Int(8),
        Pointer(Pointer(Byte(), ("sizes",), content="binary"), ("count",)),
    ),
}


def pointer(name: str, spec: model.Spec) -> Pointer:
    """Adds the collector's record to the spec."""
    size, value = VALUES[name]
    sizes = [Field("sizes", 8, Pointer(size, ("count",)))] if size else []
    choice = model.Choice("is_read", 8, (model.Case((1,), value),), default=STRING)
    fields = Field("count", 0, Int(4)), Field("is_read", 4, Int(4)), *sizes
    spec.records[name] = model.RecordType(24, (*fields, Field("value", 16, choice)))
    return Pointer(model.Record(name), gathered=True)
