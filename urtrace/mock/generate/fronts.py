"""The lists of names that the front libraries export."""

from urtrace.mock.generate.context import Release


def tables_header(releases: list[Release]) -> str:
    names = sorted({name for release in releases for name in release.spec.tables})
    return _macro("TABLES", names)


def hip_header(release: Release) -> str:
    """One array holds each table, after a word for its size, and then the other functions."""
    slots: list[str] = []
    tables = []
    for name, functions in release.spec.tables.items():
        tables.append(f"{name}, {len(slots)}, {len(functions)}")
        slots += ["", *functions]
    slots += [f.name for f in release.spec.functions if f.role == "call" and f.name not in slots]
    exports = [f"{name}, {name}, {slot}" for slot, name in enumerate(slots) if name]
    for name, symbol in release.behaviour.symbols.items():
        if name in slots:
            exports.append(f"{symbol}, {name}, {slots.index(name)}")
    return (
        f'#define RELEASE "{release.spec.release}"\n#define SLOT_COUNT {len(slots)}\n'
        + _macro("TABLES", tables)
        + _macro("FUNCTIONS", exports)
    )


def _macro(name: str, items: list[str]) -> str:
    return " \\\n  ".join([f"#define {name}(X)", *(f"X({item})" for item in items)]) + "\n"
