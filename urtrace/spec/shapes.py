"""The shape of each parameter and field. The types that they use are added to the spec."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from urtrace.errors import UrtraceError
from urtrace.spec import facts, gathered, layout, model
from urtrace.spec.meanings import meaning_of
from urtrace.spec.model import Shape
from urtrace.spec.names import Names
from urtrace.spec.overlay import Meaning, Overlay, first_match, matches

_WORDS: dict[str, Shape] = {
    "address": model.Address(),
    "chain": model.Chain(),
    "char": model.Char(),
    "string": gathered.STRING,
}


class _Place(NamedTuple):
    owner: str
    name: str
    siblings: Sequence[facts.Member]


class _NoLayoutError(UrtraceError):
    """A type, such as void, has no values to read."""


class Shapes:
    def __init__(self, spec: model.Spec, names: Names, overlay: Overlay) -> None:
        self.spec, self.names, self.overlay = spec, names, overlay
        self.callbacks: dict[str, facts.Signature] = {}
        self.unexplained: list[str] = []

    def record(self, fact: facts.Record) -> model.Record:
        if fact.name not in self.spec.records:
            self.spec.records[fact.name] = model.RecordType(fact.size, ())  # it may link to itself
            fields = tuple(
                model.Field(meaning.name or member.name, member.offset, shape)
                for member, meaning, shape in self.members(fact.name, fact.members)
            )
            self.spec.records[fact.name] = model.RecordType(fact.size, fields)
        return model.Record(fact.name)

    def enum(self, name: str) -> model.Enum:
        *_, number = self.names.aliases(name)
        bits, signed = int(number[1:]), number[0] == "i"
        self.spec.enums[name] = model.EnumType(
            bits // 8,
            {c.name: c.value if signed else c.value % 2**bits for c in self.names.values(name)},
            signed,
            self.names.is_flags(name),
        )
        return model.Enum(name)

    def members(
        self, owner: str, members: Sequence[facts.Member]
    ) -> Iterator[tuple[facts.Member, Meaning, Shape]]:
        for index, member in enumerate(members):
            meaning = meaning_of(owner, members, index, self.overlay.rules)
            place = _Place(owner, member.name, members)
            if not meaning.omit:
                yield member, meaning, self._shape(meaning.read_as or member.type, meaning, place)

    def _shape(self, c_type: str, meaning: Meaning, place: _Place) -> Shape:
        for name in self.names.aliases(c_type):
            fact = self.names.facts.get(name)
            if name == "entry_point" and meaning.named_by:
                return model.EntryPoint(meaning.named_by)
            if name == "byte":
                return model.Byte(tuple(self._handle(t).type for t in meaning.may_hold or ()))
            if name in _WORDS:
                return _WORDS[name]
            if name in gathered.VALUES:
                return gathered.pointer(name, self.spec)
            if name.endswith("*"):
                return self._pointer(name[:-1], meaning, place)
            if array := re.fullmatch(r"(.*)\[(\d+)\]", name):
                return model.Array(self._shape(array[1], Meaning(), place), int(array[2]))
            if number := re.fullmatch(r"([iufb])(\d+)", name):
                return _number(number[1], int(number[2]) // 8)
            if self.names.handle_kind(name):
                return self._handle(name)
            if self.names.values(name):
                return self.enum(name)
            if isinstance(fact, facts.Record):
                return self._union(fact, meaning, place) if fact.union else self.record(fact)
        raise _NoLayoutError(f"{place.owner}.{place.name} has the incomplete type {c_type}")

    def _handle(self, name: str) -> model.Handle:
        self.spec.handles[name] = model.HandleType(self.names.handle_kind(name) or name)
        return model.Handle(name)

    def _pointer(self, target: str, meaning: Meaning, place: _Place) -> Shape:
        name = target.removesuffix(" const")
        *_, last = self.names.aliases(name)
        if isinstance(signature := self.names.facts.get(last), facts.Signature):
            return self._callback(signature, place)
        if meaning.cases and isinstance(union := self.names.facts.get(last), facts.Record):
            return _through_pointers(self._choice(union, meaning, place))
        if meaning.select:
            return self._query(meaning, place)
        if name in self.overlay.properties:
            return self._properties(name, meaning, place)
        if meaning.count is None and not meaning.stride:
            return self._lacks_meaning(place, model.Address())
        try:
            element = self._shape(target, meaning.each or _inherited(meaning), place)
        except _NoLayoutError:
            return self._lacks_meaning(place, model.Address())
        return model.Pointer(
            element,
            meaning.limits,
            bool(meaning.in_bytes),
            bool(meaning.zero_is_open),
            meaning.stride or 0,
            meaning.content,
        )

    def _callback(self, signature: facts.Signature, place: _Place) -> Shape:
        if not isinstance(self.names.facts.get(place.owner), facts.Function):
            return model.Address()
        name = signature.name.removesuffix("()")
        self.callbacks[name] = signature
        return model.Callback(name)

    def _properties(self, name: str, meaning: Meaning, place: _Place) -> Shape:
        *_, number = self.names.aliases(name)
        word = self._shape(number, Meaning(), place)
        values = {
            key.value: self._shape(c_type, Meaning(), place)
            for key in self.names.values(name)
            if (c_type := first_match(self.overlay.properties[name], key.name))
        }
        self.spec.properties[name] = model.PropertyList(self.enum(name).name, values)
        limits = meaning.limits
        return model.Pointer(word, limits, bool(meaning.in_bytes), stride=2, properties=name)

    def _query(self, meaning: Meaning, place: _Place) -> Shape:
        values, typed = defaultdict(list), set()
        for query in self._selected_by(meaning, place):
            if query.value not in typed and (c_type := self.names.result_type(query)):
                typed.add(query.value)
                values[c_type].append(query.value)
        cases = []
        for c_type, when in values.items():
            try:
                cases.append(model.Case(tuple(when), self._result(c_type, meaning.limits, place)))
            except _NoLayoutError:
                self.unexplained.append(f"{place.owner}.{place.name} as {c_type}")
        default = model.Pointer(model.Byte(), meaning.limits, in_bytes=True)
        return model.Choice(str(meaning.select), layout.WORD, tuple(cases), default)

    def _result(self, result: str, limits: tuple[int | str, ...], place: _Place) -> Shape:
        """A result is `TYPE`, `TYPE[]`, or `TYPE[] CONTENT`."""
        c_type, is_array, content = result.replace("void*", "address").partition("[]")
        if c_type in gathered.VALUES:
            return gathered.pointer(c_type, self.spec)
        if not is_array:
            element = self._shape(c_type, Meaning(), place)
            size = layout.size_of(element, self.spec)
            room = [limit for limit in limits[:1] if isinstance(limit, str)]
            return model.Pointer(element, (size, *room), in_bytes=True)
        stated = {"count": limits, "in_bytes": True, "stride": int(c_type == "char")}
        meaning = msgspec.convert(stated | {"content": content.strip() or None}, Meaning)
        return self._pointer(c_type, meaning, place)

    def _union(self, fact: facts.Record, meaning: Meaning, place: _Place) -> Shape:
        if meaning.select:
            return self._choice(fact, meaning, place)
        for member in fact.members:
            struct = self.names.facts.get(member.type)
            if member.name == meaning.member and isinstance(struct, facts.Record):
                return self.record(replace(struct, name=fact.name, size=fact.size))
        return self._lacks_meaning(place, model.Array(model.Byte(), fact.size))

    def _choice(self, fact: facts.Record, meaning: Meaning, place: _Place) -> model.Choice:
        tags, cases = self._selected_by(meaning, place), []
        # A member's limits are fields of the struct that holds the union.
        scope = (*fact.members, *place.siblings)
        for index, member in enumerate(fact.members):
            patterns = (meaning.cases or {}).get(member.name)
            if patterns is None:
                self.unexplained.append(f"{fact.name}.{member.name}")
            elif when := sorted({tag.value for tag in tags if matches(patterns, tag.name)}):
                own = meaning_of(fact.name, scope, index, self.overlay.rules)
                inside = _Place(fact.name, member.name, place.siblings)
                shape = self._shape(own.read_as or member.type, own, inside)
                cases.append(model.Case(tuple(when), shape, member.name))
        return model.Choice(str(meaning.select), fact.size, tuple(cases))

    def _selected_by(self, meaning: Meaning, place: _Place) -> list[facts.Constant]:
        index = [member.name for member in place.siblings].index(str(meaning.select))
        own = meaning_of(place.owner, place.siblings, index, self.overlay.rules)
        aliases = self.names.aliases(own.read_as or place.siblings[index].type)
        return next(filter(None, map(self.names.values, aliases)), [])

    def _lacks_meaning(self, place: _Place, stand_in: Shape) -> Shape:
        self.unexplained.append(f"{place.owner}.{place.name}")
        return stand_in


def _inherited(meaning: Meaning) -> Meaning:
    """What a pointer's meaning says of its elements."""
    return Meaning(may_hold=meaning.may_hold, named_by=meaning.named_by, member=meaning.member)


def _through_pointers(choice: model.Choice) -> model.Choice:
    cases = tuple(replace(case, shape=model.Pointer(case.shape)) for case in choice.cases)
    return model.Choice(choice.selector, layout.WORD, cases)


def _number(letter: str, size: int) -> Shape:
    if letter in "iu":
        return model.Int(size, signed=letter == "i")
    return model.Float(size) if letter == "f" else model.Bool(size)
