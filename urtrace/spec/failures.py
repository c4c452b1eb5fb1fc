"""How a function may really fail, by its API's own documentation."""

import json
from functools import cache
from pathlib import Path

from urtrace.spec import model

LISTS = Path(__file__).parent / "data" / "errors.json"

# What can happen to a correct program, most telling first.
_NO_FAULT_OF_THE_CALLER = (
    "CL_BUILD_PROGRAM_FAILURE", "CL_COMPILE_PROGRAM_FAILURE", "CL_LINK_PROGRAM_FAILURE",
    "CL_OUT_OF_RESOURCES", "CL_OUT_OF_HOST_MEMORY",
    "UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE", "UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY",
    "UR_RESULT_ERROR_OUT_OF_RESOURCES", "UR_RESULT_ERROR_OUT_OF_HOST_MEMORY",
    "UR_RESULT_ERROR_DEVICE_LOST",
    "hipErrorOutOfMemory", "hipErrorMemoryAllocation", "hipErrorLaunchFailure", "hipErrorNoDevice",
    "hipErrorUnknown",
)  # fmt: skip
# For a function that has no list.
_ANY = {
    "opencl": "CL_OUT_OF_HOST_MEMORY",
    "ur": "UR_RESULT_ERROR_DEVICE_LOST",
    "hip": "hipErrorUnknown",
}


def errors_of(function: model.Function, spec: model.Spec) -> list[str]:
    """Those that this release has, the likeliest first. Empty if the function cannot fail."""
    if not function.status or not spec.status:
        returns = function.returns.shape if function.returns else None
        is_pointer = isinstance(returns, model.Handle | model.EntryPoint)
        return ["NULL"] if is_pointer and not function.name.startswith("__") else []
    known = spec.enums[spec.status].values
    listed = [name for name in _lists().get(function.name, "").split() if name in known]
    likely = [name for name in _NO_FAULT_OF_THE_CALLER if name in listed]
    return list(dict.fromkeys(likely + listed)) or [_ANY[spec.api]]


@cache
def _lists() -> dict[str, str]:
    lists: dict[str, str] = json.loads(LISTS.read_text())
    return lists
