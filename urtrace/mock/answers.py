"""What the devices and platforms in a trace answered, as properties of the mock's."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from urtrace.analysis.batch import Batch, Group, batches
from urtrace.analysis.pandas_values import to_python
from urtrace.mock.description import Value
from urtrace.mock.naming import property_of, short_names
from urtrace.spec import model

# A function, then its parameters: what is asked, the question, and the answer.
_QUERIES = {
    "clGetDeviceInfo": ("device", "param_name", "param_value"),
    "clGetPlatformInfo": ("platform", "param_name", "param_value"),
    "urDeviceGetInfo": ("hDevice", "propName", "pPropValue"),
    "urPlatformGetInfo": ("hPlatform", "propName", "pPropValue"),
    "hipDeviceGetAttribute": ("deviceId", "attr", "pi"),
    "hipGetDeviceProperties": ("deviceId", None, "prop"),
    "hipGetDevicePropertiesR0000": ("device", None, "prop"),
    "hipGetDevicePropertiesR0600": ("deviceId", None, "prop"),
}
_LISTS = {"clGetDeviceIDs": ("platform", "devices"), "urDeviceGet": ("hPlatform", "phDevices")}
_SIZES = ("param_value_size_ret", "pPropSizeRet")
# The model keeps these up to date.
_STATE = ("reference_count", "global_mem_free")


@dataclass
class Answers:
    values: dict[str, Value] = field(default_factory=dict)
    succeeded: set[str] = field(default_factory=set)
    failed: set[str] = field(default_factory=set)
    platform: "Answers | None" = None
    is_device: bool = False


Key = tuple[str, int, str]  # API, process, handle or ordinal


def read(path: Path) -> dict[Key, Answers]:
    found: dict[Key, Answers] = defaultdict(Answers)
    for batch in batches(path):
        for function, parameters in _QUERIES.items():
            for group in batch.groups(function):
                _read_queries(batch, group, parameters, found)
        for function, (platform, devices) in _LISTS.items():
            for group in batch.groups(function):
                for process, _, row in _distinct(batch, group, [platform], devices):
                    api = group.signature.api
                    for device in row[devices] if isinstance(row[devices], list) else ():
                        found[api, process, device].platform = found[api, process, row[platform]]
    return {key: answers for key, answers in found.items() if answers.is_device}


def _distinct(
    batch: Batch, group: Group, keys: list[str], output: str
) -> Iterator[tuple[int, bool, dict[str, Any]]]:
    """Programs ask the same thing again and again. One call of each outcome is enough."""
    if group.signature.raw:
        return
    calls = batch.calls.take(group.rows)
    has_output = group.args[output].is_valid()
    columns = [calls["process"], calls["failed"], has_output, *(group.args[k] for k in keys)]
    names = [str(i) for i in range(len(columns))]
    table = pa.table([*columns, np.arange(len(calls))], [*names, "row"])
    table = table.filter(calls["result"].is_valid())
    rows = np.sort(table.group_by(names).aggregate([("row", "max")])["row_max"].to_numpy())
    calls, args = calls.take(rows), group.args.take(rows)
    values = {name: to_python(args[name].combine_chunks()) for name in [*keys, output]}
    outcomes = zip(calls["process"].to_pylist(), calls["failed"].to_pylist(), strict=True)
    for index, (process, failed) in enumerate(outcomes):
        yield process, failed, {name: column[index] for name, column in values.items()}


def _read_queries(
    batch: Batch, group: Group, parameters: tuple[str, str | None, str], found: dict[Key, Answers]
) -> None:
    subject, question, output = parameters
    spec = group.signature.spec
    shapes = {p.name: p.shape for p in group.signature.function.parameters}
    sizes = [name for name in _SIZES if name in shapes]
    keys = [subject, question, *sizes] if question else [subject]
    for process, failed, row in _distinct(batch, group, keys, output):
        answers = found[group.signature.api, process, str(row[subject])]
        answers.is_device |= "Platform" not in group.signature.name and not failed
        if not question:
            record = _target(shapes[output], 0)
            assert isinstance(record, model.Record)
            for member in spec.records[record.name].fields if isinstance(row[output], dict) else ():
                _add(answers, member.name, _plain(row[output][member.name], member.shape, spec))
            continue
        enum = shapes[question]
        assert isinstance(enum, model.Enum)
        if (number := spec.enums[enum.name].values.get(row[question])) is not None:
            (answers.failed if failed else answers.succeeded).add(property_of(row[question])[0])
            value = _plain(row[output], _target(shapes[output], number), spec)
            if not failed and any(row[size] == 0 for size in sizes):
                value = "" if isinstance(_target(shapes[output], number), model.Char) else []
            is_better_known = isinstance(shapes[output], model.Pointer)  # by HIP's whole record
            if not (is_better_known and property_of(row[question])[0] in answers.values):
                _add(answers, row[question], value)


def _add(answers: Answers, asked: str, value: Value | None) -> None:
    name, element = property_of(asked)
    if value is not None and element is None and name not in _STATE:
        answers.values[name] = value


def _target(shape: model.Shape, selector: int) -> model.Shape:
    if isinstance(shape, model.Choice):
        shape = next((case.shape for case in shape.cases if selector in case.when), model.Address())
    return shape.target if isinstance(shape, model.Pointer) else shape


def _plain(value: object, shape: model.Shape, spec: model.Spec) -> Value | None:
    """None for what means nothing in another process, or was not recorded whole."""
    if isinstance(shape, model.Array):
        shape = shape.element
    if isinstance(shape, model.Handle | model.Address | model.Pointer | model.Choice):
        return None
    parts: list[Value | None]
    if isinstance(value, list | bytes):
        parts = [_plain(each, shape, spec) for each in value]
    elif isinstance(value, dict) and isinstance(shape, model.Record):
        parts = [_plain(value.get(f.name), f.shape, spec) for f in spec.records[shape.name].fields]
    elif isinstance(value, str) and isinstance(shape, model.Enum):
        short = short_names(spec.enums[shape.name])
        text = "|".join(short.get(name, name) for name in value.split("|"))
        return {"true": True, "false": False}.get(text, text)
    else:
        return value if isinstance(value, int | float | str) else None
    whole = [part for part in parts if part is not None]
    return whole if len(whole) == len(parts) else None
