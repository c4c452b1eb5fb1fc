"""The facts of an API whose headers are annotated in oneAPI's way: `/// [in][range(0, count)]`."""

import re
from pathlib import Path

from clang.cindex import Cursor, CursorKind
from msgspec.structs import replace

from urtrace.errors import UrtraceError
from urtrace.spec import APIS, facts, overlay
from urtrace.spec.extract.declarations import Declarations
from urtrace.spec.extract.parse import Source

MAX_BYTES = 8 << 20
_NOT_VALUES = r"(pfn\w+|\w+_params_t|\w*dditable\w*_t|function_t)"
_NOTES = r"(?:\[[\w,*:]+(?:\([^)]*\)|\[\w*\])?\])+"


def api_of(header: Path) -> str:
    text, described = _read(header), []
    for api in APIS:
        said = overlay.load(api)
        signs = rf"\b{said.library['anchor']}\s*\(", rf"\benum\s+_?{said.status}\s*\{{"
        if said.headers and all(re.search(sign, text) for sign in signs):
            return api
        described += [f"{said.about.title}'s {name}" for name in said.headers[:1]]
    raise UrtraceError(f"{header} is not {' or '.join(described)}")


def extract(header: Path) -> list[facts.Fact]:
    """With those of the API's other headers that lie beside it."""
    said = overlay.load(api_of(header))
    beside = [path for name in said.headers[1:] if (path := header.with_name(name)).exists()]
    own = "|".join(map(re.escape, said.headers))
    text = "\n".join(re.sub(rf"#include .*({own}).*", "", _read(p)) for p in (header, *beside))
    prefix = f"(?:{'|'.join(said.library['prefixes'])})"
    try:
        source = Source(text)
    except UrtraceError as error:
        raise UrtraceError(f"{header} does not compile: {error}") from error
    lines = ["", *text.split("\n"), ""]  # numbered from 1, and a comment ends at either end
    declarations = Declarations(source, lambda cursor: _notes(lines, cursor))
    # A table of the application's hooks would bring in a struct for every function.
    hooks = (name for name in declarations.typedefs if name.endswith("_callbacks_t"))
    declarations.found.update({name: facts.Opaque(name) for name in hooks})
    found: list[facts.Fact] = []
    for name, cursor in declarations.functions.items():
        if re.fullmatch(rf"{prefix}Get\w+ProcAddrTable", name):
            found.append(facts.Table(name, _slots(cursor)))
        else:
            declarations.add_function(name, cursor)
    for name, cursor in declarations.typedefs.items():
        if re.match(rf"{prefix}_(?!{_NOT_VALUES}$)", name):
            declarations.add_type(cursor.type, cursor, name)
    return [*map(_with_flags, declarations.found.values()), *found]


def _with_flags(fact: facts.Fact) -> facts.Fact:
    """The bits of the integer `x_flags_t` are the enum `x_flag_t`."""
    if isinstance(fact, facts.Constant) and fact.groups[0].endswith("_flag_t"):
        return replace(fact, groups=(fact.groups[0].removesuffix("_t") + "s_t", *fact.groups))
    return fact


def _read(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UrtraceError(f"cannot read {path}: {error.strerror}") from error
    if len(text) > MAX_BYTES:
        raise UrtraceError(f"{path} is larger than {MAX_BYTES >> 20} MiB")
    return text.replace("\0", " ")


def _slots(getter: Cursor) -> tuple[str, ...]:
    table = getter.type.argument_types()[1].get_pointee().get_canonical()
    types = (field.type.spelling for field in table.get_fields())
    return tuple(n[1] + n[2] if (n := re.fullmatch(r"(\w+)_pfn(\w+)_t", t)) else "" for t in types)


def _notes(lines: list[str], cursor: Cursor) -> str:
    """The annotations that open a member's comment, or the type that an enumerator's names."""
    comment = "".join(_comment(lines, cursor.extent.start.line, cursor.extent.end.line))
    if cursor.kind != CursorKind.ENUM_CONSTANT_DECL:
        notes = re.match(_NOTES, comment)
        return notes[0] if notes else ""
    if re.match(r"[A-Z]+_RESULT_", cursor.spelling):
        return ""
    if re.match(r"[A-Z]+_STRUCTURE_TYPE_", cursor.spelling):
        struct = re.match(r"::(\w+)", comment)
        return struct[1] if struct else ""
    c_type = re.match(r"\[(?:::)?([\w*]+(\[\w*\])?)\]", comment)
    return re.sub(r"\[\w+\]", "[]", c_type[1]) if c_type else ""


def _comment(lines: list[str], first: int, last: int) -> list[str]:
    """Without white space. A comment follows its member with `///<`, or leads it with `///`."""
    if "///<" in lines[last]:
        rows = [last]
        while lines[rows[-1] + 1].lstrip().startswith("///<"):
            rows.append(rows[-1] + 1)
    else:
        rows = []
        while re.match(r"\s*///(?!<)", lines[first := first - 1]):
            rows.insert(0, first)
    return [re.sub(r"^.*?///<?|\s", "", lines[row]) for row in rows]
