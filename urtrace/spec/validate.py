"""Check that a spec holds together, so that code that walks it needs no checks of its own."""

from collections.abc import Iterable, Mapping, Sequence

from urtrace.spec import layout, model
from urtrace.spec.model import Shape, Spec

MAX_FUNCTIONS = 1 << 14  # a call record has 14 bits for the function
MAX_PARAMETERS = 64
MAX_BY_VALUE = 1 << 12  # bytes of one function's parameters
MAX_SIZE = 1 << 16
MAX_NESTING = 16  # of shapes, counting records held by value

_Siblings = Mapping[str, Shape]


def validate(spec: Spec) -> None:
    """Raises ValueError, which names the first fault."""
    _require(spec.status is None or spec.status in spec.enums, "no enum", spec.status)
    _require(len(spec.functions) < MAX_FUNCTIONS, "too many functions in", spec.api)
    for name, enum in spec.enums.items():
        _require(enum.size in (1, 2, 4, 8), "bad size of", name)
        lowest = -(1 << 8 * enum.size - 1) if enum.signed else 0
        highest = lowest + (1 << 8 * enum.size)
        _require(all(lowest <= v < highest for v in enum.values.values()), "bad value in", name)
    _require(all(0 <= stype < 1 << 32 for stype in spec.chain), "bad value in", "the chain")
    for name in spec.chain.values():
        _require(name in spec.records, "no record", name)
    for name, record in spec.records.items():
        _require(0 < record.size <= MAX_SIZE, "bad size of", name)
    checker = _Checker(spec)
    for name in spec.records:
        checker.record(name, 0)
    for name, properties in spec.properties.items():
        _require(properties.keys in spec.enums, "no enum", properties.keys)
        _require(_are_words(properties.values), "bad value in", name)
        for value in properties.values.values():
            checker.shape(value, {}, 0)
            fits = layout.size_of(value, spec) <= layout.WORD
            _require(fits and not layout.is_followed(value), "bad value in", name)
    _require(len({f.name for f in spec.functions}) == len(spec.functions), "repeats in", spec.api)
    for function in spec.functions:
        checker.function(function)


class _Checker:
    def __init__(self, spec: Spec) -> None:
        self._spec = spec
        self._callbacks = {f.name for f in spec.functions if f.role == "callback"}
        self._heights: dict[str, int] = {}
        self._looks = 0  # at a sibling
        self._sizes: dict[Shape, int] = {}  # of parameters that are sound beside any siblings

    def function(self, function: model.Function) -> None:
        _require(len(function.parameters) <= MAX_PARAMETERS, "too long:", function.name)
        parameters = (*function.parameters, *filter(None, [function.returns]))
        siblings = _by_name(parameters, function.name)
        if function.status not in (None, "return"):
            is_pointer = isinstance(siblings.get(function.status or ""), model.Pointer)
            _require(is_pointer, "no status", function.status)
        if function.returns:
            _require(function.returns.direction == "out", "bad return of", function.name)
        size = 0
        for parameter in parameters:
            if parameter.size is not None:
                _require_number(parameter.size, siblings.get(parameter.size))
            shape = parameter.shape
            size += self._sizes.get(shape) or self._parameter(shape, siblings, function.name)
        _require(size <= MAX_BY_VALUE, "too long:", function.name)

    def _parameter(self, shape: Shape, siblings: _Siblings, function: str) -> int:
        """Its size. Most shapes come again and again, and every trace that is opened waits."""
        looked = self._looks
        self.shape(shape, siblings, 0)
        if isinstance(shape, model.Choice):
            pointers = all(isinstance(case, model.Pointer) for case in _cases(shape))
            _require(pointers, "a case is no pointer in", function)
        size = layout.size_of(shape, self._spec)
        if self._looks == looked:
            self._sizes[shape] = size
        return size

    def record(self, name: str, depth: int) -> int:
        """How deep it nests. One that holds itself runs into the limit."""
        if name not in self._heights:
            record = self._spec.records[name]
            siblings, height, end = _by_name(record.fields, name), 0, 0
            for field in sorted(record.fields, key=lambda field: field.offset):
                height = max(height, self.shape(field.shape, siblings, depth + 1))
                _require(field.offset >= end, "fields overlap in", name)
                end = field.offset + layout.size_of(field.shape, self._spec)
            _require(end <= record.size, "a field lies outside", name)
            self._heights[name] = height + 1
        _require(depth + self._heights[name] <= MAX_NESTING, "nested too deep:", name)
        return self._heights[name]

    def shape(self, shape: Shape, siblings: _Siblings, depth: int) -> int:
        """How deep it nests."""
        spec = self._spec
        _require(depth <= MAX_NESTING, "nested too deep:", "a type")
        match shape:
            case model.Int() | model.Bool():
                _require(shape.size in (1, 2, 4, 8), "bad size of", shape)
            case model.Handle():
                _require(shape.type in spec.handles, "no handle", shape.type)
            case model.Enum():
                _require(shape.name in spec.enums, "no enum", shape.name)
            case model.Pointer():
                return self._pointer(shape, siblings, depth)
            case model.Float():
                _require(shape.size in (4, 8), "bad size of", shape)
            case model.Byte():
                _require(all(t in spec.handles for t in shape.may_hold), "no handle in", shape)
            case model.Callback():
                _require(shape.signature in self._callbacks, "no callback", shape.signature)
            case model.EntryPoint():
                name = self._sibling(shape.named_by, siblings)
                is_text = isinstance(name, model.Pointer) and name.target == model.Char()
                _require(is_text, "no string named", shape.named_by)
            case model.Record():
                _require(shape.name in spec.records, "no record", shape.name)
                return self.record(shape.name, depth)
            case model.Array():
                height = self.shape(shape.element, siblings, depth + 1)
                _require(0 < layout.size_of(shape, spec) <= MAX_SIZE, "bad size of", "an array")
                return height + 1
            case model.Choice():
                return self._choice(shape, siblings, depth)
        return 0

    def _sibling(self, name: str, siblings: _Siblings) -> Shape | None:
        self._looks += 1
        return siblings.get(name)

    def _pointer(self, shape: model.Pointer, siblings: _Siblings, depth: int) -> int:
        _require(0 <= shape.stride <= MAX_SIZE, "bad stride", shape.stride)
        _require(bool(shape.limits or shape.stride), "no end to", "a pointer")
        known = shape.properties is None or shape.properties in self._spec.properties
        _require(known, "no property list", shape.properties)
        if shape.gathered:
            record = self._spec.records.get(getattr(shape.target, "name", ""))
            has_value = isinstance(shape.target, model.Record) and record and record.fields
            _require(bool(has_value), "no value in", shape.target)
        for limit in shape.limits:
            if isinstance(limit, str):
                _require_number(limit, self._sibling(limit, siblings))
            else:
                _require(0 <= limit <= MAX_SIZE, "bad limit", limit)
        if isinstance(shape.target, model.Record):  # may link to the record being checked
            _require(shape.target.name in self._spec.records, "no record", shape.target.name)
            return 1
        return self.shape(shape.target, siblings, depth + 1) + 1

    def _choice(self, shape: model.Choice, siblings: _Siblings, depth: int) -> int:
        selector = self._sibling(shape.selector, siblings)
        _require(isinstance(selector, model.Int | model.Enum), "no selector", shape.selector)
        _require(0 < shape.size <= MAX_SIZE, "bad size of the choice by", shape.selector)
        tags = (tag for case in shape.cases for tag in case.when)
        _require(_are_words(tags), "bad value in the choice by", shape.selector)
        height = 0
        for case in _cases(shape):
            height = max(height, self.shape(case, siblings, depth + 1))
            fits = layout.size_of(case, self._spec) <= shape.size
            _require(fits, "a case is too large for the choice by", shape.selector)
        return height + 1


def _cases(choice: model.Choice) -> list[Shape]:
    return [case.shape for case in choice.cases] + ([choice.default] if choice.default else [])


def _are_words(values: Iterable[int]) -> bool:
    return all(-(1 << 63) <= value < 1 << 63 for value in values)


def _by_name(members: Sequence[model.Field | model.Parameter], owner: str) -> _Siblings:
    siblings = {member.name: member.shape for member in members}
    _require(len(siblings) == len(members), "a name repeats in", owner)
    return siblings


def _require_number(name: str, sibling: Shape | None) -> None:
    number = sibling.target if isinstance(sibling, model.Pointer) else sibling
    _require(isinstance(number, model.Int), "no integer named", name)


def _require(holds: bool, fault: str, subject: object) -> None:
    if not holds:
        raise ValueError(f"{fault} {subject}")
