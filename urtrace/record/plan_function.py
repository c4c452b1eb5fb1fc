"""The plan for one function: what to copy, follow and hook, before the call and after it."""

from collections.abc import Iterator
from typing import NamedTuple

from urtrace.record import plan_abi, plan_ops
from urtrace.record.plan_abi import Location
from urtrace.record.plan_ops import Code, Op, Operand, Ops, RecordOps
from urtrace.spec import layout, model
from urtrace.spec.model import Function, Parameter, Shape, Spec


class PartPlan(NamedTuple):
    size: int = 0
    copies: tuple[tuple[int, int], ...] = ()
    ops: Ops = ()
    actions: Ops = ()


class FunctionPlan(NamedTuple):
    inputs: PartPlan
    outputs: PartPlan
    locations: tuple[Location, ...] = ()
    status_offset: int = 0
    creates: frozenset[str] = frozenset()  # handle types
    uses: frozenset[str] = frozenset()
    stack_words: int | None = None  # None forwards every register and the most words


def plan_function(function: Function, spec: Spec, machine: str) -> FunctionPlan:
    before = plan_abi.locate(function, spec, machine)
    after = {name: location.after_return for name, location in before.items()}
    if function.role == "callback":
        before.setdefault("callback", Location(plan_abi.HOOK, layout.WORD, indirect=True))
    values = [*function.parameters, *([function.returns] if function.returns else [])]
    # An added spec is matched by function names alone, which a changed signature would not show.
    is_certain = bool(function.name and (spec.library.stable or spec.library.marker))
    inputs = _part(layout.inputs(function, spec), before, function, spec)
    outputs = _part(layout.outputs(function, spec), after, function, spec)
    outputs, keeping = _within_capacities(outputs, function, before)
    return FunctionPlan(
        inputs._replace(actions=(*_callbacks(function, before, spec), *keeping)),
        outputs._replace(actions=tuple(_entry_points(values, after))),
        tuple(before[parameter.name] for parameter in function.parameters),
        after[function.status].offset if function.status not in {None, "return"} else 0,
        _handle_types([value for value in values if value.effect == "creates"], spec),
        _handle_types(values, spec),
        plan_abi.stack_words(before.values()) if is_certain else None,
    )


def plan_table_filler(table: int) -> FunctionPlan:
    """`urGet*ProcAddrTable(version, table)` in an adapter."""
    action = Op(Code.ADAPTER_TABLE, source=plan_abi.INTEGERS + layout.WORD, size=table)
    return FunctionPlan(PartPlan(), PartPlan(actions=(action,)))


def _part(part: layout.Part, at: dict[str, Location], function: Function, spec: Spec) -> PartPlan:
    scope = {p.name: (at[p.name].offset, p.shape) for p in function.parameters}
    copies: list[tuple[int, int]] = []
    ops: list[Op] = []
    for parameter, to in part.slots:
        shape, (source, size, indirect) = parameter.shape, at[parameter.name]
        if indirect:
            children = RecordOps(shape.name) if isinstance(shape, model.Record) else None
            flags = plan_ops.OWN_SCOPE | plan_ops.INDIRECT
            ops.append(Op(Code.IN_PLACE, flags, source, to, size=size, children=children))
        elif layout.is_followed(shape):
            if isinstance(shape, model.Choice):
                op = plan_ops.choice_op(shape, scope, spec)
                op = op._replace(flags=plan_ops.PLAIN_CHOICE * (not op.operands[0].indirect))
            else:
                (op,) = plan_ops.ops_for(shape, 0, 0, scope, spec)
            flags = plan_ops.PARAMETER | plan_ops.ONLY_ON_SUCCESS * (not parameter.always)
            ops.append(op._replace(flags=op.flags | flags, source=source, to=to))
        else:
            copies += [(source + word, to + word) for word in range(0, size, layout.WORD)]
            ops += plan_ops.ops_for(shape, source, to, scope, spec)
    return PartPlan(part.size, tuple(copies), tuple(ops))


def _within_capacities(
    outputs: PartPlan, function: Function, before: dict[str, Location]
) -> tuple[PartPlan, Ops]:
    """An in/out count comes back as how many there are, which can be more than the array holds.
    So such an array is also limited by what the count was, which the returned actions keep."""
    inouts = (before[p.name] for p in function.parameters if p.direction == "inout")
    counts = {location.after_return.offset: location.offset for location in inouts}
    arrays = [op for op in outputs.ops if op.code == Code.POINTER and len(op.operands) == 1]
    limits = dict.fromkeys(op.operands[0] for op in arrays if op.operands[0].offset in counts)
    kept = dict(zip(limits, plan_abi.CAPACITIES, strict=False))
    ops = (
        op._replace(operands=(*op.operands, Operand(kept[op.operands[0]], layout.WORD, False)))
        if op in arrays and op.operands[0] in kept
        else op
        for op in outputs.ops
    )
    keeping = (
        Op(Code.KEEP_CAPACITY, source=counts[count.offset], to=to, size=count.size)
        for count, to in kept.items()
    )
    return outputs._replace(ops=tuple(ops)), tuple(keeping)


def _callbacks(function: Function, at: dict[str, Location], spec: Spec) -> Iterator[Op]:
    for parameter in function.parameters:
        if isinstance(parameter.shape, model.Callback):
            index = [known.name for known in spec.functions].index(parameter.shape.signature)
            yield Op(Code.CALLBACK, source=at[parameter.name].offset, size=index)


def _entry_points(values: list[Parameter], at: dict[str, Location]) -> Iterator[Op]:
    for value in values:
        shape = value.shape.target if isinstance(value.shape, model.Pointer) else value.shape
        if isinstance(shape, model.EntryPoint):
            name = Operand(at[shape.named_by].offset, layout.WORD, indirect=False)
            flags = plan_ops.INDIRECT * (shape is not value.shape)
            yield Op(Code.ENTRY_POINT, flags, at[value.name].offset, operands=(name,))


def _handle_types(values: list[Parameter], spec: Spec) -> frozenset[str]:
    found: set[str] = set()
    seen: set[Shape] = set()
    pending = [value.shape for value in values]
    while pending:
        shape = pending.pop()
        if shape in seen:
            continue
        seen.add(shape)
        match shape:
            case model.Handle():
                found.add(shape.type)
            case model.Byte():
                found.update(shape.may_hold)
            case model.Pointer():
                pending.append(shape.target)
            case model.Array():
                pending.append(shape.element)
            case model.Record():
                pending += [field.shape for field in spec.records[shape.name].fields]
            case model.Choice():
                pending += plan_ops.alternatives(shape)
    return frozenset(found)
