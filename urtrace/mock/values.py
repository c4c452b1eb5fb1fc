"""Reads and writes the values of a running call, by their shapes."""

import struct
from collections import namedtuple
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from urtrace.errors import UrtraceError
from urtrace.mock.memory import MEMORY, ffi, view
from urtrace.mock.named import Names, nearest
from urtrace.spec import model
from urtrace.spec.layout import size_of
from urtrace.spec.model import Pointer, Shape, Spec

WORD = struct.Struct("Q")
_PAGE = 4096


class Place(NamedTuple):
    address: int
    shape: Shape


Scope: TypeAlias = Mapping[str, Place]  # a value's siblings


class Values:
    def __init__(self, spec: Spec) -> None:
        self.spec = spec
        self._named: dict[str, Names] = {}
        self._tuples: dict[str, Any] = {}

    def named(self, name: str) -> Names:
        if name not in self._named:
            self._named[name] = Names(name, self.spec.enums[name])
        return self._named[name]

    def scalar(self, shape: Shape) -> struct.Struct | None:
        """How a value is stored, if it is a plain number."""
        match shape:
            case model.Float():
                return struct.Struct({2: "e", 4: "f", 8: "d"}[shape.size])
            case model.Bool(size=1):
                return struct.Struct("?")
            case model.Int() | model.Enum() | model.Bool() | model.Char() | model.Byte():
                source = self.spec.enums[shape.name] if isinstance(shape, model.Enum) else shape
                letter = {1: "B", 2: "H", 4: "I", 8: "Q"}[size_of(shape, self.spec)]
                return struct.Struct(letter.lower() if getattr(source, "signed", 0) else letter)
            case model.Address() | model.Handle() | model.Callback() | model.EntryPoint():
                return WORD
            case Pointer(gathered=True):
                return WORD
        return None

    def read(self, shape: Shape, address: int, scope: Scope, index: int = 0) -> Any:
        if form := self.scalar(shape):
            [number] = form.unpack_from(MEMORY, address - 1)
            return self.named(shape.name)[number] if isinstance(shape, model.Enum) else number
        match shape:
            case model.Record():
                fields = self._fields(shape, address)
                if shape.name not in self._tuples:
                    self._tuples[shape.name] = namedtuple("struct", list(fields), rename=True)
                return self._tuples[shape.name](
                    *(self.read(s, a, fields) for a, s in fields.values())
                )
            case model.Array():
                return self._elements(shape.element, address, shape.count, scope)
            case model.Choice():
                return self.read(self._case(shape, scope), address, scope)
        if not (start := word(address)):
            return None
        if isinstance(shape, Pointer):
            return self._follow(shape, start, scope, index)
        record = self.spec.chain.get(view(start, 4).cast("I")[0])
        return self._follow(Pointer(model.Record(record)), start, scope, 0) if record else start

    def write(self, shape: Shape, address: int, value: Any, scope: Scope, kept: list[Any]) -> None:
        """A pointer is given new memory, which `kept` holds."""
        if form := self.scalar(shape):
            value = self.named(shape.name).number(value) if isinstance(shape, model.Enum) else value
            MEMORY[address - 1 : address - 1 + form.size] = form.pack(0 if value is None else value)
        elif isinstance(shape, model.Record):
            self._write_record(shape, address, value, kept)
        elif isinstance(shape, model.Array):
            size = size_of(shape, self.spec)
            data = self._encode(shape.element, value, scope, kept)
            _store(address, size, data.ljust(size, b"\0"))
        elif isinstance(shape, model.Choice):
            self.write(self._case(shape, scope), address, value, scope, kept)
        elif isinstance(shape, Pointer) and value is not None:
            self._point_at_copy(shape, address, value, scope, kept)
        else:
            WORD.pack_into(MEMORY, address - 1, value or 0)

    def answer(self, shape: Shape, address: int, value: Any, scope: Scope, kept: list[Any]) -> int:
        """Writes an output where the caller asked for it, and its size where it asked for that.
        Returns the size that was written."""
        cases = [case.shape for case in shape.cases] if isinstance(shape, model.Choice) else []
        pointer = self._case(shape, scope) if isinstance(shape, model.Choice) else shape
        if not isinstance(pointer, Pointer) or pointer.gathered:
            raise UrtraceError("it has no known type: write it through `call.memory`")
        start, size = word(address), size_of(pointer.target, self.spec)
        if pointer.single:
            if start:
                view(start, size)
                self.write(pointer.target, start, value, scope, kept)
            return 1
        data = self._encode(
            pointer.target, [value] if self._is_one(pointer) else value, scope, kept
        )
        unit = 1 if pointer.in_bytes else size
        limits = {n for s in (pointer, *cases) if isinstance(s, Pointer) for n in s.limits}
        direct = [n for n in pointer.limits if isinstance(n, int) or self.scalar(scope[n].shape)]
        is_shared = bool(start and not direct)  # one count gives the room, and takes the length
        rooms = (self._limit(n, scope, 0) or 0 for n in (pointer.limits if is_shared else direct))
        room = min(rooms, default=len(data)) * unit
        length = min(len(data), room) if is_shared else len(data)
        for name in (name for name in scope if name in limits):
            if isinstance(scope[name].shape, Pointer):
                self.answer(scope[name].shape, scope[name].address, length // unit, scope, kept)
        if start:  # a list of handles is cut to fit, as runtimes do
            _store(start, room, data if unit == 1 else data[:room])
        return min(len(data), room) // unit

    def _fields(self, record: model.Record, address: int) -> dict[str, Place]:
        fields = self.spec.records[record.name].fields
        return {field.name: Place(address + field.offset, field.shape) for field in fields}

    def _case(self, choice: model.Choice, scope: Scope) -> Shape:
        selector = self._limit(choice.selector, scope, 0)
        case = next((case.shape for case in choice.cases if selector in case.when), choice.default)
        return case or model.Array(model.Byte(), choice.size)

    def _limit(self, limit: int | str, scope: Scope, index: int) -> int | None:
        if isinstance(limit, int):
            return limit
        address, shape = scope[limit]
        if isinstance(shape, Pointer):
            if not (start := word(address)):
                return None
            size = size_of(shape := shape.target, self.spec)
            view(address := start + index * size, size)
        return int(self.read(shape, address, scope))

    def _is_one(self, pointer: Pointer) -> bool:
        is_text = isinstance(pointer.target, model.Char | model.Byte)
        one = size_of(pointer.target, self.spec) if pointer.in_bytes else None
        return pointer.single or (one in pointer.limits and not is_text)

    def _follow(self, pointer: Pointer, start: int, scope: Scope, index: int) -> Any:
        size = max(1, size_of(pointer.target, self.spec))
        limits = (self._limit(limit, scope, index) for limit in pointer.limits)
        known = [n for n in limits if n or (n == 0 and not pointer.zero_is_open)]
        count = min(known) // (size if pointer.in_bytes else 1) if known else None
        if pointer.stride:
            count = _until_zero(start, size, pointer.stride, count)
        view(start, (count or 0) * size)
        if self._is_one(pointer):
            return self.read(pointer.target, start, scope) if count else None
        return self._elements(pointer.target, start, count or 0, scope)

    def _elements(self, element: Shape, start: int, count: int, scope: Scope) -> Any:
        if isinstance(element, model.Char | model.Byte):
            data = bytes(MEMORY[start - 1 : start - 1 + count])
            is_text = isinstance(element, model.Char)
            return data.partition(b"\0")[0].decode(errors="surrogateescape") if is_text else data
        size = size_of(element, self.spec)
        return tuple(self.read(element, start + i * size, scope, i) for i in range(count))

    def _encode(self, element: Shape, values: Any, scope: Scope, kept: list[Any]) -> bytes:
        if isinstance(element, model.Char) and isinstance(values, str):
            return values.encode(errors="surrogateescape") + b"\0"
        if isinstance(element, model.Char | model.Byte):
            return bytes(memoryview(values))
        size = size_of(element, self.spec)
        buffer = ffi.new("char[]", size * len(values))
        for i, value in enumerate(values):
            self.write(element, _address(buffer) + i * size, value, scope, kept)
        return bytes(ffi.buffer(buffer))

    def _write_record(
        self, record: model.Record, address: int, value: Any, kept: list[Any]
    ) -> None:
        """A dict changes only the fields that it names."""
        fields = self._fields(record, address)
        given = value if isinstance(value, Mapping) else dict(zip(fields, value, strict=True))
        for name, field in given.items():
            if name not in fields:
                raise UrtraceError(f"{record.name} has no {name}; {nearest(name, fields)}")
            self.write(fields[name].shape, fields[name].address, field, fields, kept)

    def _point_at_copy(
        self, pointer: Pointer, address: int, value: Any, scope: Scope, kept: list[Any]
    ) -> None:
        size = size_of(pointer.target, self.spec)
        if self._is_one(pointer):
            data = bytes(view(word(address), size)) if word(address) else bytes(size)
        else:
            data = self._encode(pointer.target, value, scope, kept)
        kept.append(buffer := ffi.new("char[]", data + bytes(size)))  # and a terminator
        if self._is_one(pointer):
            self.write(pointer.target, _address(buffer), value, scope, kept)
        WORD.pack_into(MEMORY, address - 1, _address(buffer))
        count = len(data) // (1 if pointer.in_bytes else size) - isinstance(value, str)
        for limit in pointer.limits:
            if isinstance(limit, int):
                if count < limit:
                    raise UrtraceError(f"it takes {limit} values, not {count}")
            else:  # a list of lengths is dropped: the new strings end in zeros
                at, shape = scope[limit]
                self.write(shape, at, count if self.scalar(shape) else None, scope, kept)


def word(address: int) -> int:
    number: int = WORD.unpack_from(MEMORY, address - 1)[0]
    return number


def _address(buffer: Any) -> int:
    return int(ffi.cast("uintptr_t", buffer))


def _store(start: int, room: int, data: bytes) -> None:
    if len(data) > room:
        raise UrtraceError(f"it takes {len(data)} bytes, and there is room for {room}")
    view(start, len(data))[:] = data


def _until_zero(start: int, size: int, stride: int, most: int | None) -> int:
    count = 0
    while most is None or count < most:
        if size * stride == 1:
            page = bytes(view(start + count, _PAGE - (start + count) % _PAGE))
            count += len(page.partition(b"\0")[0])
            if b"\0" in page:
                break
        elif any(view(start + count * size, size)):
            count += stride
        else:
            break
    return count if most is None else min(count, most)
