"""Turns shapes into the ops that the collector runs. See collectors/plan.h."""

import enum
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from urtrace.spec import model
from urtrace.spec.layout import WORD, size_of
from urtrace.spec.model import Shape, Spec

NO_LIMIT = 2**32 - 1


class Code(enum.IntEnum):
    POINTER = 1
    CHOICE = 2
    CHAIN = 3
    IN_PLACE = 4
    CALLBACK = 5
    ENTRY_POINT = 6
    ADAPTER_TABLE = 7
    KEEP_CAPACITY = 8


ONLY_ON_SUCCESS, ZERO_IS_OPEN, CONTENT, OWN_SCOPE = 1, 2, 4, 8
PARAMETER, INDIRECT, PLAIN, PLAIN_CHOICE = 16, 32, 64, 128


class Operand(NamedTuple):
    offset: int
    size: int
    indirect: bool


class Cases(NamedTuple):
    by_value: tuple[tuple[int, "Ops"], ...]
    default: "Ops"


class ChainCases:
    """Stands for the spec's one table of chained records, which refers to itself."""


class RecordOps(NamedTuple):
    """Stands for a record's ops, which may lead back to it."""

    record: str


class Op(NamedTuple):
    code: Code
    flags: int = 0
    source: int = 0
    to: int = 0
    stride: int = 0
    size: int = 0
    unit: int = 1
    most: int = NO_LIMIT
    children: "Ops | Cases | RecordOps | type[ChainCases] | None" = None
    operands: tuple[Operand, ...] = ()


Ops: TypeAlias = tuple[Op, ...]
Scope: TypeAlias = Mapping[str, tuple[int, Shape]]  # each sibling's offset and shape


def ops_for(shape: Shape, source: int, to: int, scope: Scope, spec: Spec) -> Iterator[Op]:
    """Follow every pointer in a value that lies at `source` and has been copied to `to`."""
    match shape:
        case model.Pointer():
            yield _pointer(shape, scope, spec)._replace(source=source, to=to)
        case model.Chain():
            yield Op(
                Code.CHAIN, 0, source, to, size=table_mask(len(spec.chain)), children=ChainCases
            )
        case model.Choice():
            if _has_pointers(shape, spec):
                yield choice_op(shape, scope, spec)._replace(source=source, to=to)
        case model.Record():
            fields = spec.records[shape.name].fields
            inner = {field.name: (source + field.offset, field.shape) for field in fields}
            for field in fields:
                at = field.offset
                yield from ops_for(field.shape, source + at, to + at, inner, spec)
        case model.Array() if any(ops_for(shape.element, 0, 0, scope, spec)):
            step = size_of(shape.element, spec)
            for at in range(0, shape.count * step, step):
                yield from ops_for(shape.element, source + at, to + at, scope, spec)


def choice_op(choice: model.Choice, scope: Scope, spec: Spec) -> Op:
    selector = _operand(choice.selector, scope, spec)
    default = _case(choice.default, scope, spec) if choice.default else ()
    by_value: dict[int, Ops] = {}
    for case in reversed(choice.cases):
        ops = _case(case.shape, scope, spec)
        by_value |= {value % (1 << 8 * selector.size): ops for value in case.when}
    cases = tuple(sorted((value, ops) for value, ops in by_value.items() if ops != default))
    return Op(
        Code.CHOICE,
        size=table_mask(len(cases)),
        children=Cases(cases, default),
        operands=(selector,),
    )


def table_mask(cases: int) -> int:
    """One less than the size of a table that is at most half full."""
    return (1 << (2 * cases).bit_length()) - 1


def chain_cases(spec: Spec) -> Cases:
    (link,) = ops_for(model.Chain(), WORD, WORD, {}, spec)
    unknown = Op(Code.POINTER, OWN_SCOPE, size=2 * WORD, most=2 * WORD, children=(link,))
    known = (
        (value, (_pointer(model.Pointer(model.Record(name)), {}, spec),))
        for value, name in sorted(spec.chain.items())
    )
    return Cases(tuple(known), (unknown,))


def _case(shape: Shape, scope: Scope, spec: Spec) -> Ops:
    """A case runs at the choice's own place, but a record in it still finds its fields there."""
    if isinstance(shape, model.Record) and _has_pointers(shape, spec):
        size = size_of(shape, spec)
        return (Op(Code.IN_PLACE, OWN_SCOPE, size=size, children=RecordOps(shape.name)),)
    return tuple(ops_for(shape, 0, 0, scope, spec))


def _pointer(pointer: model.Pointer, scope: Scope, spec: Spec) -> Op:
    size = max(1, size_of(pointer.target, spec))
    unit = 1 if pointer.in_bytes else size
    most = min([NO_LIMIT] + [limit * unit for limit in pointer.limits if isinstance(limit, int)])
    operands = tuple(
        _operand(name, scope, spec) for name in pointer.limits if isinstance(name, str)
    )
    flags = ZERO_IS_OPEN * pointer.zero_is_open | CONTENT * bool(pointer.content)
    children: Ops | RecordOps | None = None
    if isinstance(pointer.target, model.Record):
        if _has_pointers(pointer.target, spec):
            flags, children = flags | OWN_SCOPE, RecordOps(pointer.target.name)
    else:
        children = tuple(ops_for(pointer.target, 0, 0, scope, spec)) or None
    simple_limit = len(operands) <= 1 and not any(operand.indirect for operand in operands)
    if simple_limit and size in {1, 2, 4, 8} and not (flags or children or pointer.stride):
        flags = PLAIN
    stride = pointer.stride * size
    return Op(Code.POINTER, flags, 0, 0, stride, size, unit, most, children, operands)


def _has_pointers(shape: Shape, spec: Spec) -> bool:
    match shape:
        case model.Record():
            return any(_has_pointers(f.shape, spec) for f in spec.records[shape.name].fields)
        case model.Array():
            return _has_pointers(shape.element, spec)
        case model.Choice():
            return any(_has_pointers(case, spec) for case in alternatives(shape))
        case _:
            return isinstance(shape, model.Pointer | model.Chain)


def alternatives(choice: model.Choice) -> list[Shape]:
    return [case.shape for case in choice.cases] + ([choice.default] if choice.default else [])


def _operand(name: str, scope: Scope, spec: Spec) -> Operand:
    offset, shape = scope[name]
    if isinstance(shape, model.Pointer):
        return Operand(offset, size_of(shape.target, spec), indirect=True)
    return Operand(offset, size_of(shape, spec), indirect=False)
