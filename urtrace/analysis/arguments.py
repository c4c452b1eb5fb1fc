"""The table of one signature's arguments."""

import functools
from typing import NamedTuple

import pyarrow as pa

from urtrace.analysis.objects import FrameObjects, SlotNames
from urtrace.read.arrays import Array
from urtrace.read.arrow import arrow
from urtrace.read.cursor import slots
from urtrace.read.merge import Part, merge
from urtrace.read.search import Search
from urtrace.read.signatures import Signature
from urtrace.read.values import Decoder
from urtrace.spec import model
from urtrace.spec.model import Parameter, Shape, Spec

KERNEL_NAME = "kernel_name"


class Heading(NamedTuple):
    name: str
    direction: str  # "in", "out" or "derived"
    parameter: str = ""


def _is_kernel(shape: Shape, spec: Spec) -> bool:
    return isinstance(shape, model.Handle) and spec.handles[shape.type].kind == "kernel"


@functools.lru_cache(1024)
def headings(signature: Signature) -> list[Heading]:
    function = signature.function
    parameters: list[Parameter] = list(function.parameters)
    if function.role == "callback":
        parameters.insert(0, signature.inputs.slots[0].parameter)
    if function.returns:
        parameters.append(function.returns)
    found = {"id": Heading("id", "derived")}
    for parameter in parameters:
        sides = ["in", "out"] if parameter.direction == "inout" else [parameter.direction]
        for side, suffix in zip(sides, ["", "_out"], strict=False):
            name = parameter.name + suffix
            while name in found:
                name += "_"
            found[name] = Heading(name, side, parameter.name)
    search = Search(_is_kernel, chains=False)  # by its type, any chain can hold any record
    uses = (p for p in function.parameters if p.direction != "out" and p.effect != "creates")
    if KERNEL_NAME not in found and any(search.reaches(p.shape, signature.spec) for p in uses):
        found[KERNEL_NAME] = Heading(KERNEL_NAME, "derived")
    return list(found.values())


def argument_table(objects: FrameObjects, signature: Signature, rows: Array) -> pa.Table:
    frame = objects.frame
    decoded = {}
    for parameter, output, which, cursor in slots(frame, signature, rows):
        decoder = Decoder(SlotNames(objects, signature, output))
        values = merge([Part(which, decoder.parameter(parameter.shape, cursor))], len(rows))
        decoded[parameter.name, "out" if output else "in"] = values
    columns = {}
    for name, direction, parameter_name in headings(signature):
        if direction != "derived":
            column = decoded.get((parameter_name, direction), pa.nulls(len(rows)))
        else:
            column = objects.kernel_name(rows) if name == KERNEL_NAME else arrow(frame.id[rows])
        columns[name] = column
    return pa.Table.from_arrays(list(columns.values()), list(columns))
