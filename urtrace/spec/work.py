"""Which calls submit device work, and where their values are. Plans and the reader share this."""

import re
from typing import NamedTuple

from urtrace.spec import model
from urtrace.spec.model import Function, Parameter, Shape, Spec

ORDERING = ("marker", "barrier")


class QueuePlace(NamedTuple):
    parameter: Parameter
    offset: int | None = None  # if set, the parameter points to the queue at this offset


def is_command(function: Function, spec: Spec) -> bool:
    """HIP's "other" work, such as hipFreeAsync, is bookkeeping that costs less than timing it."""
    left_out = (None, *ORDERING, *(["other"] if spec.api == "hip" else []))
    return function.enqueues not in left_out


def kind_of(shape: Shape, spec: Spec) -> str | None:
    return spec.handles[shape.type].kind if isinstance(shape, model.Handle) else None


def handle_parameter(function: Function, spec: Spec, kind: str) -> Parameter | None:
    return next((p for p in function.parameters if kind_of(p.shape, spec) == kind), None)


def pointer_parameter(function: Function, spec: Spec, kind: str, *ways: str) -> Parameter | None:
    for parameter in function.parameters:
        shape = parameter.shape
        points_to = kind_of(shape.target, spec) if isinstance(shape, model.Pointer) else None
        if points_to == kind and parameter.direction in ways:
            return parameter
    return None


def blocking_parameter(function: Function) -> Parameter | None:
    return next((p for p in function.parameters if re.match("blocking", p.name)), None)


def queue_place(function: Function, spec: Spec) -> QueuePlace | None:
    """None for HIP's synchronous calls, which use the default stream."""
    if parameter := handle_parameter(function, spec, "queue"):
        return QueuePlace(parameter)
    if parameter := pointer_parameter(function, spec, "queue", "in"):
        return QueuePlace(parameter, 0)
    for parameter in function.parameters:
        match parameter.shape:
            case model.Pointer(target=model.Record(name)):
                for field in spec.records[name].fields:
                    if kind_of(field.shape, spec) == "queue":
                        return QueuePlace(parameter, field.offset)
    return None
