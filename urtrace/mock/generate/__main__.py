"""python -m urtrace.mock.generate DIRECTORY"""

import json
import re
import sys
import tomllib
from pathlib import Path

from msgspec.structs import replace

from urtrace.mock.generate import behaviour, fronts, functions
from urtrace.mock.generate.context import Release
from urtrace.mock.generate.tables import Tables
from urtrace.mock.naming import DATA
from urtrace.spec import APIS, catalog, model
from urtrace.spec.overlay import matches

INCLUDES = '#include "mock/verbs.h"\n#include "mock_tables.h"\n'
# What the model asks of a description for itself.
SETTINGS: dict[str, model.Shape] = {
    "platform.devices": model.Int(4),
    "device.clock_offset_ns": model.Int(8),
    "device.clock_drift_ppm": model.Float(8),
    "device.latency_ns": model.Int(8),
    "device.kernel_ns": model.Int(8),
    "device.work_item_ns": model.Float(8),
    "device.byte_ns": model.Float(8),
}


def generate() -> dict[str, str]:
    tables, files = Tables(), {}
    releases = {api: _releases(api, tables) for api in APIS if _is_mocked(api)}
    every = [release for each in releases.values() for release in each]
    for api, each in releases.items():
        files[f"{api}.c"] = _functions(each)
    for setting, shape in SETTINGS.items():
        kind, name = setting.split(".")
        tables.query(f"KIND_{kind.upper()}", name, tables.layout(shape, every[0].spec), name)
    kinds = sorted({handle.kind for release in every for handle in release.spec.handles.values()})
    files["tables.c"] = _tables(tables, every, kinds)
    files["mock_tables.h"] = _declarations(tables, "".join(files.values()))
    files["mock_names.h"] = (
        "#pragma once\n"
        + _enum("kind", [f"KIND_{kind.upper()}" for kind in kinds])
        + _enum("property", [tables.property(name) for name in sorted(tables.properties)])
    )
    files["mock_ur.h"] = fronts.tables_header(releases["ur"])
    files["mock_level_zero.h"] = fronts.tables_header(releases["level_zero"])
    return files | {f"mock_hip_{r.spec.release}.h": fronts.hip_header(r) for r in releases["hip"]}


def _is_mocked(api: str) -> bool:
    return (DATA / f"{api}.toml").exists()


def _supported(spec: model.Spec, said: behaviour.Behaviour) -> model.Spec:
    def has(name: str) -> bool:
        return not matches(said.unsupported, name)

    kinds = {name: said.kinds.get(each.kind, each.kind) for name, each in spec.handles.items()}
    return replace(
        spec,
        functions=tuple(function for function in spec.functions if has(function.name)),
        handles={name: model.HandleType(kind) for name, kind in kinds.items() if has(name)},
    )


def _releases(api: str, tables: Tables) -> list[Release]:
    said = behaviour.load(api)
    specs = (_supported(resolved.spec, said) for resolved in catalog.releases(api))
    return [Release(s, said, tables) for s in specs if not matches(said.left_out, s.release)]


def _api(release: Release) -> str:
    spec, said, tables = release.spec, release.behaviour, release.tables
    assert spec.status

    def statuses(count: str, named: dict[str, str], prefix: str) -> str:
        given = (f"[{prefix}{k.upper()}] = {release.constants[v]}" for k, v in named.items())
        usual = release.constants[said.errors["BAD_VALUE"]]
        return f"{{[0 ... {count} - 1] = {usual}, {', '.join(given)}}}"

    members = [
        f"FRONT_{spec.api.upper()}",
        statuses("CAUSE_COUNT", said.errors, ""),
        statuses("KIND_COUNT", said.bad_handles, "KIND_"),
        tables.symbols(spec.enums[spec.status]) if spec.api == "hip" else "0",
        f"&{tables.layout(model.Enum(said.device_type), spec)}" if said.device_type else "0",
        str(int(matches(said.success_clears_last_error, spec.release))),
    ]
    return tables.define("struct api", f"{{{', '.join(members)}}}")


def _exports_name(release: Release) -> str:
    return re.sub(r"\W", "_", f"exports_{release.spec.api}_{release.spec.release}")


def _calls(release: Release) -> list[model.Function]:
    calls = (f for f in release.spec.functions if f.role == "call")
    return sorted(calls, key=lambda function: function.name)


def _functions(releases: list[Release]) -> str:
    """Releases share a function if it is the same. Two functions never do: tables are keyed by
    address."""
    names: dict[tuple[str, str], str] = {}
    lists = []
    for release in releases:
        api, entries = _api(release), []
        for function in _calls(release):
            text = functions.definition(function, release, api)
            name = names.setdefault((function.name, text), f"{function.name}_{len(names)}")
            entries.append(f'{{"{function.name}", {name}}},\n')
        lists.append(
            f"const struct export {_exports_name(release)}[] = {{\n{''.join(entries)}}};\n"
        )
    texts = [text.replace(functions.NAME, name, 1) for (_, text), name in names.items()]
    return "".join([INCLUDES, *texts, *lists])


def _tables(tables: Tables, releases: list[Release], kinds: list[str]) -> str:
    def strings(items: list[str]) -> str:
        return ", ".join(map(json.dumps, items))

    def array(c_type: str, name: str, items: list[str]) -> str:
        count = f"const size_t {name[:-1]}_count = {len(items)};\n"
        return f"const struct {c_type} {name}[] = {{{', '.join(items)}}};\n{count}"

    defaults = (DATA / "defaults.toml").read_text()
    tomllib.loads(defaults)
    dispatch, described = [], []
    for release in releases:
        spec = release.spec
        own = {name: tuple(text.split()) for name, text in release.behaviour.tables.items()}
        dispatch += [
            f'{{"{spec.release}", "{name}", (const char *const[]){{{strings([*slots])}, 0}}}}\n'
            for name, slots in (spec.tables | own).items()
            if spec.api != "hip"
        ]
        described.append(
            f'{{FRONT_{spec.api.upper()}, "{spec.release}", "{spec.library.marker}", '
            f"{_exports_name(release)}, {len(_calls(release))}, "
            f"{int(spec.library.wraps_handles)}}}\n"
        )
    return "".join(
        [
            INCLUDES,
            '#pragma GCC diagnostic ignored "-Woverride-init"\n',
            *(f"extern const struct export {_exports_name(r)}[];\n" for r in releases),
            *(f"const {t} {name}{s} = {v};\n" for (t, s, v), name in tables.definitions.items()),
            array("question", "questions", [f"{{{k}, {q}}}\n" for k, q in tables.questions]),
            array("table", "tables", dispatch),
            array("release", "releases", described),
            f"const char *const kind_names[] = {{{strings(kinds)}}};\n",
            f"const char *const property_names[] = {{{strings(sorted(tables.properties))}}};\n",
            f"const char default_description[] = {json.dumps(defaults)};\n",
        ]
    )


def _declarations(tables: Tables, code: str) -> str:
    sizes = sorted(set(re.findall(r"struct bytes(\d+)", code)))
    return "".join(
        [
            *(f"struct bytes{size} {{ u32 words[{size} / 4]; }};\n" for size in sizes),
            *(f"extern HIDDEN const {t} {n}{s};\n" for (t, s, _), n in tables.definitions.items()),
        ]
    )


def _enum(name: str, members: list[str]) -> str:
    return (
        f"enum {name} {{\n"
        + "".join(f"  {m},\n" for m in members)
        + f"  {name.upper()}_COUNT\n}};\n"
    )


if __name__ == "__main__":
    directory = Path(sys.argv[1])
    directory.mkdir(parents=True, exist_ok=True)
    for file_name, content in generate().items():
        (directory / file_name).write_text(content)
