"""Where each CPU's calling convention puts a function's values in the trampoline's frame."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from urtrace.spec import model
from urtrace.spec.layout import WORD, is_followed, size_of
from urtrace.spec.model import Function, Shape, Spec

# As in collectors/arch/offsets.h.
INTEGERS, VECTORS, RESULT, RESULT_VECTORS, HOOK, INCOMING = 256, 336, 464, 480, 544, 1024
CAPACITIES = 992, 1000
VECTOR_SIZE, VECTOR_REGISTERS = 16, 8
INTEGER_REGISTERS = {"x86_64": 6, "aarch64": 8}
LARGEST_IN_REGISTERS = 16


class Location(NamedTuple):
    offset: int
    size: int
    indirect: bool = False  # the frame holds the value's address

    @property
    def after_return(self) -> "Location":
        """The callee may overwrite its stack words, so the caller's are read instead."""
        return self._replace(offset=self.offset + INCOMING) if self.offset < INTEGERS else self


def locate(function: Function, spec: Spec, machine: str) -> dict[str, Location]:
    """The location of each parameter, and of "return" if the function returns a value."""
    registers, integers, vectors, stack = INTEGER_REGISTERS[machine], 0, 0, 0
    found = {}
    if function.returns:
        shape = function.returns.shape
        size = _passed_size(shape, spec)
        if size <= LARGEST_IN_REGISTERS:
            found["return"] = Location(RESULT_VECTORS if _is_float(shape, spec) else RESULT, size)
        else:
            integers += machine == "x86_64"
            found["return"] = Location(INTEGERS + (0 if integers else 8 * WORD), size, True)
    for parameter in function.parameters:
        size = _passed_size(parameter.shape, spec)
        large = size > LARGEST_IN_REGISTERS
        indirect = large and machine == "aarch64"
        words = 1 if indirect else -(-size // WORD)
        is_float = not large and _is_float(parameter.shape, spec)
        if is_float and vectors < VECTOR_REGISTERS:
            offset = VECTORS + VECTOR_SIZE * vectors
            vectors += 1
        elif not is_float and (indirect or not large) and integers + words <= registers:
            offset = INTEGERS + WORD * integers
            integers += words
        else:
            # On aarch64, once a value has missed the registers, those after it miss them too.
            integers = registers if machine == "aarch64" and not is_float else integers
            offset = stack
            stack += WORD * words
        found[parameter.name] = Location(offset, size, indirect)
    if stack > INTEGERS:
        raise ValueError(f"{function.name} passes more on the stack than the trampoline forwards")
    return found


def stack_words(locations: Iterable[Location]) -> int | None:
    """How many words these values take on the stack, or None if any is in a vector register."""
    words = 0
    for offset, size, indirect in locations:
        if VECTORS <= offset < RESULT or offset == RESULT_VECTORS:
            return None
        if offset < INTEGERS:
            words = max(words, (offset + (1 if indirect else size) + WORD - 1) // WORD)
    return words


def _passed_size(shape: Shape, spec: Spec) -> int:
    return WORD if is_followed(shape) else size_of(shape, spec)


def _is_float(shape: Shape, spec: Spec) -> bool:
    if isinstance(shape, model.Float):
        return True
    if any(isinstance(member, model.Float) for member in _members(shape, spec)):
        raise ValueError(f"a small record with floats is passed by value: {shape}")
    return False


def _members(shape: Shape, spec: Spec) -> Iterator[Shape]:
    match shape:
        case model.Record():
            for field in spec.records[shape.name].fields:
                yield from _members(field.shape, spec)
        case model.Array():
            yield from _members(shape.element, spec)
        case _:
            yield shape
