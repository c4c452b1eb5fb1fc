"""Numbers that have names: the values of enums, flags and statuses."""

import difflib
import operator
from collections.abc import Iterable
from typing import Any, ClassVar

from urtrace.errors import UrtraceError
from urtrace.spec.model import EnumType

_MOST_KEPT = 4096


def nearest(name: str, known: Iterable[str]) -> str:
    found = difflib.get_close_matches(name, list(known), 1, 0)
    return f"the nearest is {found[0]}" if found else "there is none"


class Named(int):
    """An int that is also equal to its name. Of flags, `"NAME" in value` asks for one."""

    __slots__ = ()
    enum: ClassVar[EnumType]

    @classmethod
    def number(cls, value: Any) -> int:
        """From a number, a name, or names joined by `|`."""
        if not isinstance(value, str):
            return operator.index(value)
        number = 0
        for name in value.replace(" ", "").split("|"):
            if name not in cls.enum.values:
                raise UrtraceError(f"{name} is no {cls.__name__}; {nearest(name, cls.enum.values)}")
            number |= cls.enum.values[name]
        return number

    @property
    def name(self) -> str:
        left, values = int(self), self.enum.values
        if name := next((name for name, value in values.items() if value == left), None):
            return name
        if not self.enum.flags:
            return str(left)
        names = []
        for name, value in values.items():
            if value.bit_count() == 1 and left & value:
                names.append(name)
                left &= ~value
        return "|".join([*names, hex(left)] if left else names) or "0"

    def __eq__(self, other: object) -> bool:
        if isinstance(other, str):
            known = self.enum.values.get(other)
            return int(self) == (self.number(other) if known is None else known)
        return int(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    # No hash can agree with both the number's and the name's, and a lookup must not quietly miss.
    __hash__ = None  # type: ignore[assignment]

    def __contains__(self, flags: str | int) -> bool:
        return not self.number(flags) & ~self

    def __repr__(self) -> str:
        return self.name


class Names(dict[int, Named]):
    """The values of one enum. Looking one up is quicker than making it."""

    def __init__(self, name: str, enum: EnumType) -> None:
        self._type: type[Named] = type(name, (Named,), {"__slots__": (), "enum": enum})
        self.number = self._type.number

    def __missing__(self, number: int) -> Named:
        value = self._type(number)
        return self.setdefault(number, value) if len(self) < _MOST_KEPT else value
