"""Unified Runtime's facts, from ur_api.h and ur_ddi.h."""

import re
from pathlib import Path

from clang.cindex import Cursor, CursorKind
from msgspec.structs import replace

from urtrace.errors import UrtraceError
from urtrace.spec import facts
from urtrace.spec.extract.declarations import Declarations
from urtrace.spec.extract.parse import Source

MAX_BYTES = 8 << 20
_SIGNS = (r"\burLoaderInit\s*\(", r"\benum\s+ur_result_t\s*\{")
_NOT_VALUES = r"ur_(pfn\w+|\w+_params_t|\w*dditable_t|function_t)"
_NOTES = r"(?:\[[\w,*:]+(?:\([^)]*\)|\[\w*\])?\])+"


def extract(header: Path) -> list[facts.Fact]:
    """The dispatch tables come from a ur_ddi.h beside the header, if there is one."""
    text = _read(header)
    if not all(re.search(sign, text) for sign in _SIGNS):
        raise UrtraceError(f"{header} is not Unified Runtime's ur_api.h")
    if (tables := header.with_name("ur_ddi.h")).exists():
        text += "\n" + re.sub(r"#include .*ur_api\.h.*", "", _read(tables))
    try:
        source = Source(text)
    except UrtraceError as error:
        raise UrtraceError(f"{header} does not compile: {error}") from error
    lines = ["", *text.split("\n"), ""]  # numbered from 1, and a comment ends at either end
    declarations = Declarations(source, lambda cursor: _notes(lines, cursor))
    found: list[facts.Fact] = []
    for name, cursor in declarations.functions.items():
        if re.fullmatch(r"urGet\w+ProcAddrTable", name):
            found.append(facts.Table(name, _slots(cursor)))
        else:
            declarations.add_function(name, cursor)
    for name, cursor in declarations.typedefs.items():
        if name.startswith("ur_") and not re.fullmatch(_NOT_VALUES, name):
            declarations.add_type(cursor.type, cursor, name)
    return [*map(_with_flags, declarations.found.values()), *found]


def _with_flags(fact: facts.Fact) -> facts.Fact:
    """The bits of the integer `ur_x_flags_t` are the enum `ur_x_flag_t`."""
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
    return tuple(f"ur{n[1]}" if (n := re.fullmatch(r"ur_pfn(\w+)_t", t)) else "" for t in types)


def _notes(lines: list[str], cursor: Cursor) -> str:
    """The annotations that open a member's comment, or the type that an enumerator's names."""
    comment = "".join(_comment(lines, cursor.extent.start.line, cursor.extent.end.line))
    if cursor.kind != CursorKind.ENUM_CONSTANT_DECL:
        notes = re.match(_NOTES, comment)
        return notes[0] if notes else ""
    if cursor.spelling.startswith("UR_RESULT_"):
        return ""
    if cursor.spelling.startswith("UR_STRUCTURE_TYPE_"):
        struct = re.match(r"::(\w+)", comment)
        return struct[1] if struct else ""
    c_type = re.match(r"\[(?:::)?([\w*]+(\[\w*\])?)\]", comment)
    return re.sub(r"\[\w+\]", "[]", c_type[1]) if c_type else ""


def _comment(lines: list[str], first: int, last: int) -> list[str]:
    """Without white space. Up to 2025.1 a comment follows its member; since then it leads."""
    if "///<" in lines[last]:
        rows = [last]
        while lines[rows[-1] + 1].lstrip().startswith("///<"):
            rows.append(rows[-1] + 1)
    else:
        rows = []
        while re.match(r"\s*///(?!<)", lines[first := first - 1]):
            rows.insert(0, first)
    return [re.sub(r"^.*?///<?|\s", "", lines[row]) for row in rows]
