"""Turns an operand of the overlay into C.

An operand is a list of alternatives, and the first whose names the function has is used:
    name.field[2]   a parameter, or a part of what it is or points to; 0 behind a null pointer
    name{KEY}       a value in a property list
    @name           the address instead of the value
    #name           the weight of an enum's value
    CONSTANT, 'text', $C_NAME, numbers and C's operators
"""

import re
from typing import NamedTuple

from urtrace.mock.generate.behaviour import Behaviour
from urtrace.spec import model
from urtrace.spec.layout import size_of
from urtrace.spec.overlay import first_match

_TERM = re.compile(r"'[^']*'|\$\w+|([@#]?)([A-Za-z_]\w*)((?:\.\w+|\[\d\])*)(?:\{(\w+)\})?")


class Term(NamedTuple):
    shape: model.Shape
    value: str
    base: str = ""  # where it lies, if it is in memory
    offset: int = 0

    @property
    def address(self) -> str:
        return f"({self.base} ? {self.base} + {self.offset} : 0)"


class Scope:
    """The names that one function has. Its arguments are a0, a1 and so on."""

    def __init__(
        self,
        function: model.Function,
        spec: model.Spec,
        constants: dict[str, int],
        behaviour: Behaviour,
    ) -> None:
        self._spec, self._constants, self._weights = spec, constants, behaviour.weights
        self.terms = {
            p.name: Term(p.shape, f"(u64)a{i}", f"(u64)&a{i}")
            for i, p in enumerate(function.parameters)
        }
        if function.returns:
            self.terms["return"] = Term(model.Pointer(function.returns.shape), "(u64)&result")
        self.used: set[str] = set()  # those whose own value an operand has taken

    def evaluate(self, alternatives: str) -> str | None:
        for text in alternatives.split():
            try:
                code = _TERM.sub(self._translate, text)
            except LookupError:
                continue
            self.used.add(text)
            return code
        return None

    def term(self, alternatives: str) -> Term | None:
        for text in alternatives.split():
            if (match := _TERM.fullmatch(text)) and match[2] in self.terms:
                try:
                    return self._follow(match[2], match[3])
                except LookupError:
                    continue
        return None

    def user_data(self, alternatives: str) -> str:
        """What goes with a callback: the address that comes next."""
        for text in alternatives.split():
            owner, _, name = text.rpartition(".")
            if self.term(text):
                names = list(self.terms)
                after = f"{owner}.userData" if owner else names[names.index(name) + 1]
                return self.evaluate(after) or "0"
        return "0"

    def _translate(self, match: re.Match[str]) -> str:
        mark, name, path, key = match.groups()
        if not name:
            return match[0][1:] if match[0][0] == "$" else f'(u64)"{match[0][1:-1]}"'
        if name not in self.terms:
            return f"{self._constants[name]}l"
        term = self._follow(name, path)
        if mark == "@":
            return term.address
        if isinstance(term.shape, model.Record):
            raise LookupError(name)
        if key:
            return f"listed({term.value}, {self._constants[key]})"
        return self._weight(term) if mark else term.value

    def _follow(self, name: str, path: str) -> Term:
        term = self.terms[name]
        for field, index in re.findall(r"\.(\w+)|\[(\d)\]", path):
            shape, base, offset = term.shape, term.base, term.offset
            is_pointer = isinstance(shape, model.Pointer)
            if isinstance(shape, model.Pointer):
                shape, base, offset = shape.target, term.value, 0
            if isinstance(shape, model.Record):
                fields = self._spec.records[shape.name].fields
                member = {f.name: f for f in fields}[field] if field else fields[int(index)]
                shape, offset = member.shape, offset + member.offset
            elif is_pointer and index:
                offset += int(index) * size_of(shape, self._spec)
            else:
                raise LookupError(field)
            value = f"peek({base}, {offset}, {size_of(shape, self._spec)})"
            term = Term(shape, value, base, offset)
        return term

    def _weight(self, term: Term) -> str:
        assert isinstance(term.shape, model.Enum)
        values = self._spec.enums[term.shape.name].values
        cases = (
            f"{term.value} == {value} ? {first_match(self._weights, name)} : "
            for name, value in values.items()
        )
        return f"({''.join(cases)}0)"
