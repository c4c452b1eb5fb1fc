"""A mock platform that answers as a device in a trace did."""

import os
from collections import Counter, defaultdict
from pathlib import Path

from urtrace.errors import UrtraceError
from urtrace.mock import answers
from urtrace.mock.answers import Answers, Key
from urtrace.mock.description import Platform, Value

# Where two layers answer, the lower one's words are the device's own.
_PRECEDENCE = ("ur", "opencl", "hip")
_DEVICE_LIMIT = 64
# A kernel's limits are taken to be its device's.
_KERNEL_LIMITS = {
    "work_group_size": "max_work_group_size",
    "max_work_group_size": "max_work_group_size",
    "preferred_work_group_size_multiple": "preferred_work_group_size_multiple",
}


def clone(trace: str | os.PathLike[str], device: str | None = None) -> Platform:
    """`device` is a part of its name. It is needed if the trace has several sorts of device."""
    by_name: dict[str, dict[Key, Answers]] = defaultdict(dict)
    for key, found in answers.read(Path(trace)).items():
        by_name[str(found.values.get("name", ""))][key] = found
    if len(by_name) > 1:
        by_name.pop("", None)
    if not by_name:
        raise UrtraceError(
            f"{os.fspath(trace)} has no answers from a device: record a program that asks for "
            "them, such as clinfo or sycl-ls --verbose"
        )
    names = [device] if device in by_name else [name for name in by_name if (device or "") in name]
    if len(names) != 1:
        choices = ", ".join(map(repr, by_name))
        raise UrtraceError(f"name one of the trace's devices with --device: {choices}")
    chosen = by_name[str(names[0])]
    keys = sorted((k for k in chosen if k[0] in _PRECEDENCE), key=lambda k: _PRECEDENCE.index(k[0]))
    devices = [chosen[key] for key in keys]
    platform = _merged([each.platform for each in devices if each.platform])
    platform.setdefault("backend", "hip" if keys[-1][0] == "hip" else "opencl")
    count = min(max(Counter(key[:2] for key in keys).values()), _DEVICE_LIMIT)
    own = _merged(devices)
    if count > 1:
        own.pop("uuid", None)
    kernel = {name: own[limit] for name, limit in _KERNEL_LIMITS.items() if limit in own}
    return Platform(devices=count, objects={"platform": platform, "device": own, "kernel": kernel})


def _merged(sources: list[Answers]) -> dict[str, Value]:
    values = {name: value for source in sources for name, value in source.values.items()}
    answered = set(values).union(*(source.succeeded for source in sources))
    refused = sorted(set().union(*(source.failed for source in sources)) - answered)
    return dict(sorted(values.items())) | ({"unsupported": refused} if refused else {})
