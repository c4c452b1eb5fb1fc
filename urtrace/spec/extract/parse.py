"""Run libclang with no compiler and no system headers on the machine."""

import re
from collections.abc import Mapping, Sequence

from clang import cindex

from urtrace.errors import UrtraceError

_BUILTIN = "/urtrace-builtin"
_MAIN = f"{_BUILTIN}/main.h"
_STANDARD = "\n".join(
    [f"typedef __INT{bits}_TYPE__ int{bits}_t;" for bits in (8, 16, 32, 64)]
    + [f"typedef __UINT{bits}_TYPE__ uint{bits}_t;" for bits in (8, 16, 32, 64)]
    + [f"typedef __{name.upper()}_TYPE__ {name}_t;" for name in ("size", "intptr", "uintptr")]
    + ["#define NULL 0", "#define INT_MAX __INT_MAX__", "#define UINT_MAX 0xffffffffU"]
    + ["#ifndef __cplusplus", "#define bool _Bool", "#endif"]
)
_STANDARD_HEADERS = ("stddef.h", "stdint.h", "stdbool.h", "stdlib.h", "string.h", "limits.h")
# The layouts are x86-64's too. This target keeps headers from including x86 intrinsics.
_ARGUMENTS = ["--target=aarch64-linux-gnu", "-nostdinc", f"-I{_BUILTIN}", "-ferror-limit=0"]


class Source:
    """A header's text, with stand-ins for the headers that it includes from elsewhere."""

    def __init__(
        self, text: str, arguments: Sequence[str] = (), stand_ins: Mapping[str, str] = {}
    ) -> None:
        self.text = text
        self._arguments = [*_ARGUMENTS, "-xc", *arguments]
        files = dict.fromkeys(_STANDARD_HEADERS, _STANDARD) | dict(stand_ins)
        self._files = [(f"{_BUILTIN}/{name}", f"{body}\n") for name, body in files.items()]
        self.unit = self._parse(text)
        for problem in self.unit.diagnostics:
            if problem.severity >= cindex.Diagnostic.Error:
                raise UrtraceError(f"line {problem.location.line}: {problem.spelling}")

    def macros(self, pattern: str) -> dict[str, int]:
        """The macros so named whose values are integers."""
        names = [
            cursor.spelling
            for cursor in self.unit.cursor.get_children()
            if cursor.kind == cindex.CursorKind.MACRO_DEFINITION
            and re.fullmatch(pattern, cursor.spelling)
        ]
        probes = "".join(f"\nenum {{ probe_{name} = ({name}) }};" for name in dict.fromkeys(names))
        unit = self._parse(self.text + probes)
        return {
            constant.spelling.removeprefix("probe_"): constant.enum_value
            for refused in [self._error_lines(unit)]
            for cursor in unit.cursor.get_children()
            if cursor.kind == cindex.CursorKind.ENUM_DECL and cursor.location.line not in refused
            for constant in cursor.get_children()
            if constant.spelling.startswith("probe_")
        }

    @staticmethod
    def _error_lines(unit: cindex.TranslationUnit) -> set[int]:
        return {d.location.line for d in unit.diagnostics if d.severity >= cindex.Diagnostic.Error}

    def _parse(self, text: str) -> cindex.TranslationUnit:
        return cindex.Index.create().parse(
            _MAIN,
            self._arguments,
            [(_MAIN, text), *self._files],
            cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD,
        )
