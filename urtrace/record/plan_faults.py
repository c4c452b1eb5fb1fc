"""What collectors/faults needs to know of a spec: each function's role, then the status names."""

import re
import struct

from urtrace.spec import APIS, layout, model, overlay
from urtrace.spec.model import Function, Parameter, Spec

# As in collectors/faults/roles.h.
ROLE = struct.Struct("<iH8B2x")
ABSENT, RETURNED = 0xFF, 0xFE
EFFECTS = {"creates": 1, "retains": 2, "releases": 3, "destroys": 4}
RETURNS_POINTER, DISPATCH_IS_LIST, MEMORY_IS_LIST = 1, 2, 4
TAKES_ERROR, PEEKS_ERROR, RETURNS_RECORD = 8, 16, 32

# The order of ur_dditable_t. A release has those of them that it has.
TABLES = (
    "Adapter", "Platform", "Context", "Event", "EventExp", "Program", "ProgramExp", "Kernel",
    "KernelExp", "Queue", "QueueExp", "Sampler", "Mem", "PhysicalMem", "Enqueue", "EnqueueExp",
    "USM", "USMExp", "BindlessImagesExp", "CommandBufferExp", "GraphExp", "IPCExp",
    "MemoryExportExp", "UsmP2PExp", "VirtualMem", "Device", "DeviceExp",
)  # fmt: skip
_NOT_DEVICE_MEMORY = r".*(Host|Reserve|Import).*"
_PITCHED = {"width": "height", "widthInBytes": "height"}
_COUNTS = ("clGetPlatformIDs", "clGetDeviceIDs", "hipGetDeviceCount")


def faults_plan(spec: Spec) -> bytes:
    statuses = spec.enums[spec.status].values if spec.status else {}
    slots = dispatch_slots(spec)
    roles = b"".join(_role(function, spec, statuses, slots) for function in spec.functions)
    return roles + "".join(f"{value} {name}\0" for name, value in statuses.items()).encode() + b"\0"


def dispatch_slots(spec: Spec) -> dict[str, int]:
    """Where each function is in a handle's table. Empty if a table has no known place."""
    names = [f"urGet{table}ProcAddrTable" for table in TABLES]
    if not set(spec.tables) <= set(names):
        return {}
    slots = (function for name in names for function in spec.tables.get(name, ()))
    return {function: slot for slot, function in enumerate(slots) if function}


def _role(function: Function, spec: Spec, statuses: dict[str, int], slots: dict[str, int]) -> bytes:
    parameters = function.parameters
    returns = function.returns.shape if function.returns else None
    flags = RETURNS_POINTER * isinstance(returns, model.Handle | model.EntryPoint | model.Address)
    flags |= RETURNS_RECORD * isinstance(returns, model.Record)
    flags |= TAKES_ERROR * bool(re.fullmatch("hip(Ext)?GetLastError", function.name))
    flags |= PEEKS_ERROR * (function.name == "hipPeekAtLastError")
    handles = (i for i, p in enumerate(parameters) if p.direction == "in" and _kind(p, spec))
    dispatch = next(handles, ABSENT) if function.name in slots else ABSENT
    if dispatch != ABSENT and layout.is_followed(parameters[dispatch].shape):
        flags |= DISPATCH_IS_LIST
    is_list, *memory = _memory(function, spec)
    return ROLE.pack(
        statuses.get(_out_of_memory(function, spec), 0),
        slots.get(function.name, 0),
        dispatch,
        flags | MEMORY_IS_LIST * is_list,
        *_zeroed(function, spec),
        *memory,
    )


def _kind(parameter: Parameter, spec: Spec) -> str | None:
    shape = parameter.shape
    shape = shape.target if isinstance(shape, model.Pointer) else shape
    return spec.handles[shape.type].kind if isinstance(shape, model.Handle) else None


def _out_of_memory(function: Function, spec: Spec) -> str:
    statuses = overlay.load(spec.api).failures.out_of_memory if spec.api in APIS else {}
    return overlay.first_match(statuses, function.name) or ""


def _zeroed(function: Function, spec: Spec) -> tuple[int, int]:
    """Runtimes leave outputs alone when they fail, but for these."""
    for index, parameter in enumerate(function.parameters):
        if parameter.direction == "out" and isinstance(parameter.shape, model.Pointer):
            kind = _kind(parameter, spec)
            is_count = function.name in _COUNTS and not kind
            if is_count or (kind and parameter.always) or (spec.api, kind) == ("hip", "allocation"):
                return index, layout.size_of(parameter.shape.target, spec)
    return ABSENT, 0


def _memory(function: Function, spec: Spec) -> tuple[bool, int, int, int, int]:
    """Whether a list is given, the effect, and the parameters for the memory, its size and rows."""
    places = {parameter.name: i for i, parameter in enumerate(function.parameters)}
    for parameter in filter(None, (*function.parameters, function.returns)):
        if not parameter.effect or _kind(parameter, spec) not in {"allocation", "buffer"}:
            continue
        effect, place = EFFECTS[parameter.effect], places.get(parameter.name, RETURNED)
        if parameter.effect != "creates":
            limits = parameter.shape.limits if isinstance(parameter.shape, model.Pointer) else ()
            count = next((places[name] for name in limits if isinstance(name, str)), ABSENT)
            return count != ABSENT, effect, place, count, ABSENT
        pitched = next(
            (name for name in _PITCHED if name in places and "Pitch" in function.name), ""
        )
        if (size := parameter.size or pitched) and not re.fullmatch(
            _NOT_DEVICE_MEMORY, function.name
        ):
            return False, effect, place, places[size], places.get(_PITCHED.get(size, ""), ABSENT)
    return False, 0, ABSENT, ABSENT, ABSENT
