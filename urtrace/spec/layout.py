"""Where a call's values lie in a trace. The capture plans and the reader both follow this."""

from typing import NamedTuple

from urtrace.spec import model
from urtrace.spec.model import Function, Parameter, Shape, Spec

WORD = 8
REFERENCE = 2  # bytes of the slot that stands for a followed parameter
RAW_WORDS = 24


class Slot(NamedTuple):
    parameter: Parameter
    offset: int


class Part(NamedTuple):
    slots: tuple[Slot, ...]
    size: int


def size_of(shape: Shape, spec: Spec) -> int:
    """The bytes that a value takes in the application's memory."""
    match shape:
        case model.Int() | model.Bool() | model.Float() | model.Choice():
            return shape.size
        case model.Char() | model.Byte():
            return 1
        case model.Enum():
            return spec.enums[shape.name].size
        case model.Record():
            return spec.records[shape.name].size
        case model.Array():
            return shape.count * size_of(shape.element, spec)
        case _:
            return WORD


def is_followed(shape: Shape) -> bool:
    """Whether a parameter of this shape is stored as a reference to what it points to."""
    return isinstance(shape, model.Pointer | model.Chain | model.Choice)


def inputs(function: Function, spec: Spec) -> Part:
    """What is stored when the call begins. A callback's own address comes first."""
    own = [Parameter("callback", model.Address())] if function.role == "callback" else []
    return _pack(own + [p for p in function.parameters if p.direction != "out"], spec)


def outputs(function: Function, spec: Spec) -> Part:
    """What is stored when the call returns, after the status of a failed call."""
    returned = [function.returns] if function.returns else []
    return _pack(returned + [p for p in function.parameters if p.direction != "in"], spec)


def raw_function(name: str, returns_status: bool) -> Function:
    """A function that no spec describes: its argument words, of which the last are not its own."""
    words = tuple(Parameter(f"word{i}", model.Address()) for i in range(RAW_WORDS))
    if returns_status:
        return Function(name, words, status="return")
    return Function(name, words, returns=Parameter("return", model.Address(), "out"))


def _pack(parameters: list[Parameter], spec: Spec) -> Part:
    slots, offset = [], 0
    for parameter in parameters:
        slots.append(Slot(parameter, offset))
        offset += REFERENCE if is_followed(parameter.shape) else size_of(parameter.shape, spec)
    return Part(tuple(slots), offset)
