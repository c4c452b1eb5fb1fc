"""Turn libclang's declarations into facts, each with every type that it mentions."""

from collections.abc import Callable, Iterator

from clang.cindex import Cursor, CursorKind, Type, TypeKind

from urtrace.errors import UrtraceError
from urtrace.spec import facts
from urtrace.spec.extract.parse import Source

_LETTERS = {
    "b": "BOOL",
    "f": "FLOAT DOUBLE",
    "i": "SCHAR SHORT INT LONG LONGLONG",
    "u": "UCHAR USHORT UINT ULONG ULONGLONG",
}
_LETTER_OF = {kind: letter for letter, kinds in _LETTERS.items() for kind in kinds.split()}
_TAGGED = (TypeKind.RECORD, TypeKind.ENUM)


class Declarations:
    def __init__(self, source: Source, notes: Callable[[Cursor], str] = lambda _: "") -> None:
        self.found: dict[str, facts.Fact] = {}
        self._notes = notes
        cursors = list(_top_level(source.unit.cursor))
        self.functions = {c.spelling: c for c in cursors if c.kind == CursorKind.FUNCTION_DECL}
        self.typedefs = {c.spelling: c for c in cursors if c.kind == CursorKind.TYPEDEF_DECL}
        self._structs = {c.spelling: c for c in cursors if c.kind == CursorKind.STRUCT_DECL}
        # Programmers know a struct or an enum by its first typedef, not by its tag.
        self._known_as = {
            named.get_declaration().get_usr(): name
            for name, cursor in reversed(self.typedefs.items())
            if (named := cursor.type.get_canonical()).kind in _TAGGED
        }

    def fields(self, struct: str) -> list[Cursor]:
        """Empty if the headers have no such struct."""
        return list(self._structs[struct].type.get_fields()) if struct in self._structs else []

    def add_function(self, name: str, cursor: Cursor) -> None:
        """Add a prototype, or the function that a typedef points to."""
        prototype = cursor.type
        if cursor.kind == CursorKind.TYPEDEF_DECL:
            prototype = cursor.underlying_typedef_type.get_pointee()
        result = self.add_type(prototype.get_result(), cursor, f"{name}.return")
        self.found[name] = facts.Function(name, result, self._parameters(cursor, name))

    def add_type(self, c_type: Type, declared_by: Cursor, fallback: str) -> str:
        """The type as text. One that has no name is named `fallback`."""
        const = " const" if c_type.is_const_qualified() else ""
        while c_type.kind == TypeKind.ELABORATED:
            c_type = c_type.get_named_type()
        if c_type.kind == TypeKind.POINTER:
            return f"{self.add_type(c_type.get_pointee(), declared_by, fallback)}*{const}"
        if c_type.kind in (TypeKind.CONSTANTARRAY, TypeKind.INCOMPLETEARRAY):
            element = self.add_type(c_type.element_type, declared_by, fallback)
            if declared_by.kind == CursorKind.PARM_DECL:
                return f"{element}{const}*"
            return f"{element}[{max(c_type.get_array_size(), 0)}]"
        return self._add_named(c_type, declared_by, fallback) + const

    def _add_named(self, c_type: Type, declared_by: Cursor, fallback: str) -> str:
        if c_type.kind == TypeKind.TYPEDEF:
            cursor = c_type.get_declaration()
            name: str = cursor.spelling
            if name not in self.found:
                target = self.add_type(cursor.underlying_typedef_type, cursor, f"{name}()")
                self.found.setdefault(name, facts.Typedef(name, target))
            return name
        if c_type.kind in _TAGGED:
            return self._add_tagged(c_type, fallback)
        if c_type.get_canonical().kind in (TypeKind.FUNCTIONPROTO, TypeKind.FUNCTIONNOPROTO):
            result = self.add_type(c_type.get_result(), declared_by, f"{fallback}.return")
            members = self._parameters(declared_by, fallback.removesuffix("()"))
            self.found[fallback] = facts.Signature(fallback, result, members)
            return fallback
        if c_type.kind == TypeKind.VOID:
            return "void"
        if c_type.kind in (TypeKind.CHAR_S, TypeKind.CHAR_U):
            return "char"
        if c_type.kind.name not in _LETTER_OF:
            raise UrtraceError(f"{fallback} has the unsupported type {c_type.spelling}")
        return f"{_LETTER_OF[c_type.kind.name]}{8 * c_type.get_size()}"

    def _add_tagged(self, c_type: Type, fallback: str) -> str:
        cursor = c_type.get_declaration()
        tag: str = cursor.spelling if cursor.spelling.isidentifier() else fallback
        name = tag if cursor.is_anonymous() else self._known_as.get(cursor.get_usr(), tag)
        if name in self.found:
            return name
        self.found[name] = facts.Opaque(name)  # also ends the walk of a struct that links to itself
        if c_type.kind == TypeKind.ENUM:
            self.found[name] = facts.Enum(name, self.add_type(cursor.enum_type, cursor, name))
            for c in cursor.get_children():
                if c.kind == CursorKind.ENUM_CONSTANT_DECL:
                    constant = facts.Constant(c.spelling, c.enum_value, (name,), self._notes(c))
                    self.found[c.spelling] = constant
        elif c_type.get_size() >= 0:
            members = tuple(self._member(c, name, "value") for c in c_type.get_fields())
            union = cursor.kind == CursorKind.UNION_DECL
            self.found[name] = facts.Record(name, c_type.get_size(), members, union)
        return name

    def _parameters(self, cursor: Cursor, owner: str) -> tuple[facts.Member, ...]:
        parameters = [c for c in cursor.get_children() if c.kind == CursorKind.PARM_DECL]
        return tuple(self._member(c, owner, f"arg{i}") for i, c in enumerate(parameters))

    def _member(self, cursor: Cursor, owner: str, unnamed: str) -> facts.Member:
        name = cursor.spelling if cursor.spelling.isidentifier() else unnamed
        c_type = self.add_type(cursor.type, cursor, f"{owner}.{name}").removesuffix(" const")
        offset = cursor.get_field_offsetof() // 8 if cursor.kind == CursorKind.FIELD_DECL else 0
        return facts.Member(name, c_type, self._notes(cursor), offset)


def _top_level(cursor: Cursor) -> Iterator[Cursor]:
    for child in cursor.get_children():
        if child.kind == CursorKind.LINKAGE_SPEC:
            yield from _top_level(child)
        else:
            yield child
