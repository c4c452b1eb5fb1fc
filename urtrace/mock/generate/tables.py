"""The constant data of the generated C. What several releases have in common is written once."""

from collections.abc import Iterator

from urtrace.mock.naming import property_of, short_names
from urtrace.spec import model
from urtrace.spec.layout import size_of

_ALL_BITS = (1 << 64) - 1


class Tables:
    def __init__(self) -> None:
        self.definitions: dict[tuple[str, str, str], str] = {}
        self.properties: set[str] = set()
        self.questions: dict[tuple[str, str], None] = {}  # a kind, and a query of it

    def define(self, c_type: str, value: str, suffix: str = "") -> str:
        return self.definitions.setdefault((c_type, suffix, value), f"t{len(self.definitions)}")

    def array(self, c_type: str, items: list[str]) -> str:
        return self.define(c_type, "{" + ",\n".join(items) + "}", "[]")

    def symbols(self, enum: model.EnumType) -> str:
        short = short_names(enum)
        items = [f'{{"{n}", "{short[n]}", {v & _ALL_BITS}u}}' for n, v in enum.values.items()]
        return self.array("struct symbol", [*items, "{0}"])

    def layout(self, shape: model.Shape, spec: model.Spec, is_list: bool = False) -> str:
        if isinstance(shape, model.Array):
            shape, is_list = shape.element, True
        fields = list(self._fields(shape, spec, 0))
        size = 0 if isinstance(shape, model.Char) else size_of(shape, spec)
        array = self.array("struct field", fields or ["{0}"])
        return self.define("struct layout", f"{{{size}, {len(fields)}, {int(is_list)}, {array}}}")

    def property(self, name: str) -> str:
        self.properties.add(name)
        return f"P_{name.upper()}"

    def query(self, kind: str, name: str, layout: str, answer: str | None = None) -> str:
        """For an output or a field."""
        text = self._query(
            0, answer or name, layout, *((answer, 0) if answer else property_of(name))
        )
        address = f"&{self.define('struct query', text)}"
        self.questions[kind, address] = None
        return address

    def queries(self, kind: str, enum: model.EnumType, layouts: dict[int, str]) -> str:
        """For the values of a selector."""
        first = {value: name for name, value in reversed(enum.values.items())}  # of synonyms
        named = [
            self._query(value & _ALL_BITS, name, layouts[value], *property_of(first[value]))
            for name, value in sorted(enum.values.items(), key=lambda item: item[1] & _ALL_BITS)
            if value in layouts
        ]
        array = self.array("struct query", named or ["{0}"])
        self.questions |= dict.fromkeys((kind, f"&{array}[{i}]") for i in range(len(named)))
        return f"&{self.define('struct queries', f'{{{array}, {len(named)}}}')}"

    def _query(self, selector: int, name: str, layout: str, own: str, element: int | None) -> str:
        return f'{{{selector}u, "{name}", &{layout}, {self.property(own)}, {element or 0}}}'

    def _fields(self, shape: model.Shape, spec: model.Spec, offset: int) -> Iterator[str]:
        def field(kind: str, symbols: str = "0") -> str:
            return f"{{{kind}, {offset}, {size_of(shape, spec)}, {symbols}}}"

        match shape:
            case model.Record():
                for member in spec.records[shape.name].fields:
                    yield from self._fields(member.shape, spec, offset + member.offset)
            case model.Char() | model.Array(element=model.Char()):
                yield field("TEXT")
            case model.Array():
                step = size_of(shape.element, spec)
                for index in range(shape.count):
                    yield from self._fields(shape.element, spec, offset + index * step)
            case model.Pointer(target=model.Char()):
                yield field("TEXT_POINTER")
            case model.Enum():
                yield field("INTEGER", self.symbols(spec.enums[shape.name]))
            case model.Float():
                yield field("REAL")
            case model.Handle():
                yield field("HANDLE")
            case model.Int() | model.Bool() | model.Byte() | model.Address():
                yield field("INTEGER")
