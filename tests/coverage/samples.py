"""Makes up a call: its arguments, the memory behind them, and what a trace should show of it."""

import itertools
import random
import struct
from dataclasses import dataclass, field

from urtrace.spec import model
from urtrace.spec.layout import WORD, is_followed, size_of

BASE = 0x2000000000  # as in proof.c
ARENAS = (BASE, BASE + (4 << 20))
FILLER = b"\xee"  # of outputs before the call, and of inputs after it
DEEPEST = 4


class NotRead:
    """Equal to the text that says why the collector could not gather a value."""

    __hash__ = None

    def __eq__(self, other):
        return isinstance(other, str) and other.startswith("not read: ")


@dataclass
class Call:
    function: model.Function
    arena: int
    arguments: list = field(default_factory=list)
    before: bytearray = field(default_factory=bytearray)
    after: bytearray = field(default_factory=bytearray)
    result: bytes = b""
    status: int = 0
    shown: dict = field(default_factory=dict)  # by parameter and direction
    callback: "tuple[int, Call] | None" = None


class Scope(dict):
    """The values that counts and selectors must have, by name and index."""

    def __init__(self, members):
        self.shapes = {member.name: member.shape for member in members}
        named = {name for member in members for name in _named(member.shape)}
        self.named = named
        self.order = sorted(members, key=lambda m: (m.name in named, not is_followed(m.shape)))

    def key(self, name, index):
        return name, index if isinstance(self.shapes[name], model.Pointer) else 0


def _named(shape):
    match shape:
        case model.Pointer():
            return [n for n in shape.limits if isinstance(n, str)] + _named(shape.target)
        case model.Array():
            return _named(shape.element)
        case model.Choice():
            shapes = [case.shape for case in shape.cases] + [shape.default]
            return [shape.selector, *(name for case in shapes for name in _named(case))]
    return []


def _word(value, size=WORD):
    return (value % (1 << 8 * size)).to_bytes(size, "little")


class Sampler:
    def __init__(self, spec, callbacks):
        self.spec, self.callbacks = spec, callbacks
        self.random = random.Random(0)
        self.functions = {function.name: function for function in spec.functions}
        self.decks = {}
        self.enum_names = {
            name: {value: word for word, value in reversed(enum.values.items())}
            for name, enum in spec.enums.items()
        }
        self.arenas = itertools.cycle(ARENAS)

    def calls(self, function):
        """Enough to reach every case of every union, query, property list and chain."""
        self.undealt = set()
        yield self.call(function)
        yield self.call(function)
        for _ in range(500):
            if not self.undealt:
                break
            yield self.call(function)
        assert not self.undealt
        yield self.call(function, null=True)
        if function.status:
            yield self.call(function, fails=True)

    def deal(self, key, cards):
        """Each card in turn. The first time round, the function is called until all are dealt."""
        turn = self.decks[key] = self.decks.get(key, -1) + 1
        (self.undealt.add if turn + 1 < len(cards) else self.undealt.discard)(key)
        return cards[turn % len(cards)]

    def call(self, function, null=False, fails=False, arena=None):
        call = Call(function, arena or next(self.arenas))
        self.arena, self.used = call.arena, 0
        scope, passed = Scope([*function.parameters, *filter(None, [function.returns])]), {}
        if fails:
            call.status = self.random.choice([*filter(None, self.enum_names[self.spec.status])])
        if function.status not in (None, "return"):
            scope[function.status, 0] = call.status
        for parameter in scope.order:
            name, start, end = parameter.name, self.used, self.used
            for side in ("in", "out") if parameter.direction == "inout" else [parameter.direction]:
                self.images, self.used = [call.before if side == "in" else call.after], start
                if name in scope.named and parameter.direction == "in":
                    self.images.append(call.after)
                if null and (is_followed(parameter.shape) or name not in scope.named):
                    passed[name], shown = self.nothing(parameter.shape, scope, name)
                else:
                    passed[name], shown = self.value(parameter.shape, scope, name)
                unwritten = fails and side == "out" and not parameter.always
                call.shown[name, side] = (
                    None if unwritten and is_followed(parameter.shape) else shown
                )
                end = max(end, self.used)
            self.used = end
        call.arguments = [passed[parameter.name] for parameter in function.parameters]
        call.result = _word(call.status, 4) if function.status == "return" else passed.get("return")
        call.before, call.after = (i.ljust(self.used, FILLER) for i in (call.before, call.after))
        for index, parameter in enumerate(function.parameters):
            if isinstance(parameter.shape, model.Callback) and not null:
                name = parameter.shape.signature
                inner = self.call(self.functions[name], arena=call.arena + (1 << 19))
                inner.shown["callback", "in"] = self.callbacks[name]
                call.callback = index, inner
        return call

    def nothing(self, shape, scope, name):
        if is_followed(shape) or isinstance(shape, model.Handle):
            return bytes(WORD), None
        if isinstance(shape, model.Callback | model.Address):
            return bytes(WORD), 0
        return self.value(shape, scope, name)

    def value(self, shape, scope, name=None, index=0, depth=0):
        """Its bytes, and what the reader should give."""
        size, forced = size_of(shape, self.spec), scope.get((name, index))
        match shape:
            case model.Pointer():
                return self.pointer(shape, scope, name, index, depth)
            case model.Chain():
                return self.chain(depth)
            case model.Record():
                return self.record(shape.name, {}, depth)
            case model.Choice():
                return self.choice(shape, scope, index, depth)
            case model.Array(element=model.Char()):
                data, shown = self.run(shape.element, shape.count // 2, scope, None, depth)
                return (data + b"\0").ljust(size, b"x"), shown
            case model.Array():
                return self.run(shape.element, shape.count, scope, None, depth)
            case model.Char() | model.Byte():
                return self.run(shape, 1, scope, None, depth)
            case model.Float():
                number = self.random.randrange(-(1 << 20), 1 << 20) / 64
                return struct.pack("<f" if size == 4 else "<d", number), number
        number, shown = self.integer(shape, size, forced)
        return _word(number, size), shown

    def integer(self, shape, size, forced):
        match shape:
            case model.Int():
                number = self.random.randrange(1, 1 << 8 * size) - (shape.signed << 8 * size - 1)
                return (number if forced is None else forced,) * 2
            case model.Bool():
                return (self.random.random() < 0.5,) * 2
            case model.Enum():
                return self.enum(shape.name, forced)
            case model.Callback():
                return (self.callbacks[shape.signature],) * 2
            case model.EntryPoint():  # any other would be replaced by a hook
                return 0, 0
        return (self.random.randrange(1 << 60, 1 << 62),) * 2

    def enum(self, name, forced):
        names = self.enum_names[name]
        bits = sorted(value for value in names if value > 0 and value.bit_count() == 1)
        if forced is None and self.spec.enums[name].flags and len(bits) > 1:
            low, high = sorted(self.random.sample(bits, 2))
            return low | high, names.get(low | high, f"{names[low]}|{names[high]}")
        number = self.random.choice([*names] or [0]) if forced is None else forced
        return number, names.get(number, str(number))

    def record(self, name, forced, depth):
        record = self.spec.records[name]
        data, shown, scope = bytearray(FILLER * record.size), {}, Scope(record.fields)
        scope.update(forced)
        for member in scope.order:
            value, shown[member.name] = self.value(member.shape, scope, member.name, 0, depth)
            data[member.offset : member.offset + len(value)] = value
        return bytes(data), shown or None

    def choice(self, shape, scope, index, depth):
        key = shape.selector, 0
        if key not in scope:
            cases = self.deal(id(shape), shape.cases) if shape.cases else None
            scope[key] = self.random.choice(cases.when) if cases else 0x7FFF
        case = next((c.shape for c in shape.cases if scope[key] in c.when), shape.default)
        data, shown = self.value(
            case or model.Array(model.Byte(), shape.size), scope, None, index, depth
        )
        return data.ljust(shape.size, FILLER), shown

    def chain(self, depth):
        if depth > 2 or not self.spec.chain:
            return bytes(WORD), None
        stype, name = self.deal("chain", list(self.spec.chain.items()))
        first = self.spec.records[name].fields[0].name
        at = self.reserve(self.spec.records[name].size)
        data, shown = self.record(name, {(first, 0): stype}, depth + 2)
        return self.store(at, data), shown

    def pointer(self, shape, scope, name, index, depth):
        if shape.gathered:
            return _word(self.random.randrange(1 << 60, 1 << 62)), NotRead()
        if depth > DEEPEST:
            return bytes(WORD), None
        step = size_of(shape.target, self.spec)
        unit = step if shape.in_bytes else 1
        fixed = [limit for limit in shape.limits if isinstance(limit, int)]
        count = fixed[0] // unit if fixed else self.random.randint(2, 4)
        count = count * shape.stride + 1 if shape.stride and not fixed else count
        named = [limit for limit in shape.limits if isinstance(limit, str)]
        for spare, limit in enumerate(self.random.sample(named, len(named))):
            scope.setdefault(scope.key(limit, index), (count + spare) * unit)
        limits = fixed + [scope[scope.key(limit, index)] for limit in named]
        count = min(limits) // unit if limits else count
        at = self.reserve((count + 1) * step)
        if shape.stride:
            count = (count - 1) // shape.stride * shape.stride
        if shape.properties:
            data, shown = self.properties(shape, count // 2, step)
        elif unit in fixed and not shape.stride:
            data, shown = self.value(shape.target, scope, name, 0, depth + 1)
        else:
            data, shown = self.run(shape.target, count, scope, name, depth + 1, shape.stride)
        address = self.store(at, data + bytes(step if shape.stride else 0))
        return address, (shape.content, data) if shape.content else shown

    def run(self, element, count, scope, name, depth, nonzero=False):
        if isinstance(element, model.Char):
            text = "".join(self.random.choices("abcdefgh ", k=count))
            return text.encode(), text
        if isinstance(element, model.Byte):
            return (self.random.randbytes(count),) * 2
        pairs = []
        while len(pairs) < count:
            pair = self.value(element, scope, name, len(pairs), depth)
            pairs += [pair] * (any(pair[0]) or not nonzero)
        return b"".join(data for data, _ in pairs), [shown for _, shown in pairs]

    def properties(self, shape, count, step):
        listed = self.spec.properties[shape.properties]
        names = self.enum_names[listed.keys]
        data, shown = b"", {}
        for _ in range(count):
            key = self.deal(shape.properties, [*filter(None, names), 0x7FFF])
            value, plain = self.value(listed.values.get(key, shape.target), Scope([]))
            data += _word(key, step) + value.ljust(step, b"\0")
            shown[names.get(key, str(key))] = plain
        return data, shown

    def reserve(self, size):
        at = self.used
        self.used += size + WORD + -size % WORD
        return at

    def store(self, at, data):
        for image in self.images:
            image.extend(FILLER * (at + len(data) - len(image)))
            image[at : at + len(data)] = data
        return _word(self.arena + at)
