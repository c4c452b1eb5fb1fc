"""What a callback is given: one running call, with its arguments as attributes."""

import keyword
import struct
from collections.abc import Callable
from typing import Any, ClassVar

from urtrace.errors import UrtraceError
from urtrace.mock.memory import MEMORY, controls, view
from urtrace.mock.named import Named, Names, nearest
from urtrace.mock.values import WORD, Place, Values, word
from urtrace.spec import layout, model

BEFORE, REPLACE, AFTER = 1, 2, 4
# As in struct delivery, in collectors/faults/callbacks.c.
RETURNED, IDENTITY, ROOM, ARGUMENTS = 8, 16, 24, 32
_STATUS = struct.Struct("q")


class Call:
    """It is valid only while the callback runs."""

    __slots__ = ("_at", "_has_result", "_kept", "_replacements", "_stage")
    _at: int  # of the collector's struct delivery, or 0 once the callback has returned
    _stage: int
    _kept: list[Any]  # memory that the runtime has been given
    _replacements: tuple[Callable[["Call"], None], ...]  # those that `original` goes on to
    _has_result: bool

    function: ClassVar[str]
    _function: ClassVar[model.Function]
    _values: ClassVar[Values]
    _statuses: ClassVar[Names | None]
    _names: ClassVar[tuple[str, ...]]

    @property
    def result(self) -> Named | None:
        """The status, however the function gives it. None if it has none, or not yet."""
        if self._statuses is None or self._stage == BEFORE:
            return None
        return self._statuses[_STATUS.unpack_from(MEMORY, (self._at or self._here()) - 1)[0]]

    @result.setter
    def result(self, value: str | int) -> None:
        self._check_stage("result", REPLACE | AFTER)
        if self._statuses is None:
            raise UrtraceError(f"{self.function} has no status; set `returned`")
        _STATUS.pack_into(MEMORY, self._here() - 1, self._statuses.number(value))

    @property
    def returned(self) -> Any:
        """What the function returns, if that is not its status."""
        if not (returns := self._function.returns) or self._stage == BEFORE:
            return None
        return self._values.read(returns.shape, word(self._here() + RETURNED), {})

    @returned.setter
    def returned(self, value: Any) -> None:
        self._check_stage("returned", REPLACE | AFTER)
        if not (returns := self._function.returns):
            raise UrtraceError(f"{self.function} returns no value but its status; set `result`")
        self._values.write(returns.shape, word(self._here() + RETURNED), value, {}, _for_ever)

    @property
    def arguments(self) -> dict[str, Any]:
        """The inputs and, once the runtime has written them, the outputs."""
        has_outputs = self._stage == AFTER and not self.result
        named = zip(self._names, self._function.parameters, strict=True)
        return {n: getattr(self, n) for n, p in named if p.direction != "out" or has_outputs}

    def original(self) -> Any:
        """Calls the runtime with the arguments as they are now. Returns its result."""
        if self._stage != REPLACE:
            self._check_stage("original", REPLACE)
        if replacements := self._replacements:
            self._replacements = replacements[:-1]
            try:
                replacements[-1](self)
            finally:
                self._replacements = replacements
        else:
            controls().call_original(self._at or self._here())
            self._has_result = True
        return self.returned if self._statuses is None else self.result

    def address(self, name: str) -> int:
        """The pointer that was passed, rather than what it points to."""
        if name not in self._names:
            raise UrtraceError(self._lacks(name))
        return word(word(self._here() + ARGUMENTS + 8 * self._names.index(name)))

    @staticmethod
    def memory(address: int, size: int) -> memoryview:
        """The program's own bytes, such as the contents of a buffer."""
        return view(address, size)

    def __repr__(self) -> str:
        if not self._at:
            return f"<a call of {self.function} that has returned>"
        listed = ", ".join(f"{name}={value!r}" for name, value in self.arguments.items())
        return f"{self.function}({listed})"

    def _lacks(self, name: str) -> str:
        return f"{self.function} has no {name}; {nearest(name, self._names)}"

    def _here(self) -> int:
        if not self._at:
            raise UrtraceError("the call has returned: keep `call.arguments`, not the call")
        return self._at

    def _check_stage(self, what: str, stages: int) -> None:
        if not self._stage & stages:
            names = {BEFORE: "`before`", REPLACE: "`replace`", AFTER: "`after`"}
            allowed = " or ".join(name for stage, name in names.items() if stage & stages)
            raise UrtraceError(f"{what} of {self.function} is for {allowed} callbacks")

    def _scope(self) -> dict[str, Place]:
        at = self._here() + ARGUMENTS
        parameters = enumerate(self._function.parameters)
        return {p.name: Place(word(at + 8 * i), p.shape) for i, p in parameters}


# The program may keep a pointer that it was given as an output.
_for_ever: list[Any] = []


def call_type(function: model.Function, values: Values) -> type[Call]:
    def attribute(name: str) -> str:
        return (
            f"{name}_"
            if name == "function" or name in dir(Call) or keyword.iskeyword(name)
            else name
        )

    names = tuple(attribute(parameter.name) for parameter in function.parameters)
    members: dict[str, Any] = {
        name: property(_getter(i, parameter, values), _setter(parameter, values))
        for i, (name, parameter) in enumerate(zip(names, function.parameters, strict=True))
    }
    if function.status in members:
        members[function.status] = Call.__dict__["result"]
    members |= {"function": function.name, "_function": function, "_values": values}
    members["_statuses"] = values.named(values.spec.status or "") if function.status else None
    return type(function.name, (Call,), {"__slots__": (), "_names": names, **members})


def _getter(index: int, parameter: model.Parameter, values: Values) -> Callable[[Call], Any]:
    shape, offset = parameter.shape, ARGUMENTS + 8 * index - 1

    def followed(call: Call) -> Any:
        scope = call._scope()
        return values.read(shape, scope[parameter.name].address, scope)

    if not (form := values.scalar(shape)):
        return followed
    unpack, unpack_word = form.unpack_from, WORD.unpack_from
    named = values.named(shape.name) if isinstance(shape, model.Enum) else None

    def number(call: Call) -> Any:
        [at] = unpack_word(MEMORY, (call._at or call._here()) + offset)
        return unpack(MEMORY, at - 1)[0] if named is None else named[unpack(MEMORY, at - 1)[0]]

    return number


def _is_opencl_query(call: Call, parameter: model.Parameter) -> bool:
    """Those that end in a size, an array and a count, which this caller did not ask for."""
    parameters, shape = call._function.parameters, parameter.shape
    array = shape.default if isinstance(shape, model.Choice) else shape
    return (
        call._values.spec.api == "opencl"
        and isinstance(array, model.Pointer)
        and array.limits == tuple(p.name for p in parameters[-3::2])
        and not call.address(call._names[-1])
    )


def _setter(parameter: model.Parameter, values: Values) -> Callable[[Call, Any], None]:
    is_output = parameter.direction != "in" and layout.is_followed(parameter.shape)

    def assign(call: Call, value: Any) -> None:
        stages = REPLACE | AFTER * is_output | BEFORE * (parameter.direction != "out")
        call._check_stage(f"setting {parameter.name}", stages)
        scope = call._scope()
        address, shape = scope[parameter.name]
        try:
            if not is_output:
                values.write(shape, address, value, scope, call._kept)
            elif _is_opencl_query(call, parameter):
                # The collector has lowered the size to what the runtime wrote, and records by it.
                size, _, _ = list(scope.values())[-3:]
                WORD.pack_into(MEMORY, size.address - 1, word(call._at + ROOM))
                written = values.answer(shape, address, value, scope, _for_ever)
                WORD.pack_into(MEMORY, size.address - 1, written)
            else:
                values.answer(shape, address, value, scope, _for_ever)
        except (UrtraceError, TypeError, struct.error) as error:
            raise UrtraceError(f"{parameter.name} cannot be {value!r:.80}: {error}") from None

    return assign
