"""What collectors/device needs to know of a spec: each function's role, and the API's numbers."""

import re
import struct
from enum import IntEnum, auto

from urtrace.spec import model, work
from urtrace.spec.model import Function, Parameter, Spec

# As in collectors/device/roles.h.
DIALECT = struct.Struct("<19I")
ROLE = struct.Struct("<8B")
ABSENT = 0xFF
PER_THREAD, BY_LIST, ADOPTS, MANY_QUEUES = 1, 2, 4, 8
APIS = ("opencl", "ur", "hip")


class Role(IntEnum):
    NONE = 0
    COMMAND = auto()
    ORDERING = auto()
    CREATE_QUEUE = auto()
    RETAIN_QUEUE = auto()
    RELEASE_QUEUE = auto()
    CHANGE_QUEUE = auto()
    QUEUE_INFO = auto()
    EVENT_INFO = auto()
    PROFILING_INFO = auto()
    WAIT = auto()
    RELEASE_MEMORY = auto()
    RELEASE_CONTEXT = auto()
    SET_DESTRUCTOR = auto()
    CLOSE = auto()
    WRAP_CONTEXT = auto()
    NATIVE_CONTEXT = auto()
    BEGIN_CAPTURE = auto()
    END_CAPTURE = auto()
    TAKE_ERROR = auto()
    PEEK_ERROR = auto()
    OWNER_INFO = auto()


NAMES = {
    Role.CREATE_QUEUE: r"clCreateCommandQueue\w*|urQueueCreate\w*",
    Role.RETAIN_QUEUE: "clRetainCommandQueue|urQueueRetain",
    Role.RELEASE_QUEUE: "clReleaseCommandQueue|urQueueRelease|hipStreamDestroy",
    Role.CHANGE_QUEUE: "clSetCommandQueueProperty",
    Role.QUEUE_INFO: "clGetCommandQueueInfo|urQueueGetInfo",
    Role.EVENT_INFO: "clGetEventInfo|urEventGetInfo",
    Role.PROFILING_INFO: "clGetEventProfilingInfo|urEventGetProfilingInfo",
    Role.WAIT: "clFinish|clWaitForEvents|clMemBlockingFreeINTEL|urQueueFinish|urEventWait"
    "|hip(Device|Ctx|Stream|Event)(Synchronize|Query)(_spt)?|hipFree|hipHostFree",
    Role.RELEASE_MEMORY: "clReleaseMemObject|urMemRelease",
    Role.RELEASE_CONTEXT: "clReleaseContext|urContextRelease",
    Role.SET_DESTRUCTOR: r"clSet(MemObject|Context)Destructor\w+|clSetProgramReleaseCallback",
    Role.CLOSE: "urAdapterRelease|urLoaderTearDown|hipDeviceReset",
    Role.WRAP_CONTEXT: r"urContextCreate\w*",
    Role.NATIVE_CONTEXT: "clCreateContext|clGetContextInfo",
    Role.BEGIN_CAPTURE: r"urQueueBegin\w*Capture\w+",
    Role.END_CAPTURE: r"urQueueEnd\w*Capture\w+",
    Role.TAKE_ERROR: "hip(Ext)?GetLastError",
    Role.PEEK_ERROR: "hipPeekAtLastError",
    Role.OWNER_INFO: "clGetMemObjectInfo|ur(Mem|Context)GetInfo",
}
# The fields of struct dialect, for OpenCL and for Unified Runtime. Names that a spec lacks are 0.
NUMBERS = (
    ("CL_QUEUE_PROFILING_ENABLE", "UR_QUEUE_FLAG_PROFILING_ENABLE"),
    ("CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE", "UR_QUEUE_FLAG_OUT_OF_ORDER_EXEC_MODE_ENABLE"),
    ("CL_QUEUE_ON_DEVICE", "UR_QUEUE_FLAG_ON_DEVICE|UR_QUEUE_FLAG_DISCARD_EVENTS"),
    ("CL_QUEUE_PROPERTIES", "UR_QUEUE_INFO_FLAGS"),
    ("CL_EVENT_COMMAND_QUEUE", "UR_EVENT_INFO_COMMAND_QUEUE"),
    ("CL_EVENT_COMMAND_TYPE", "UR_EVENT_INFO_COMMAND_TYPE"),
    ("CL_EVENT_COMMAND_EXECUTION_STATUS", "UR_EVENT_INFO_COMMAND_EXECUTION_STATUS"),
    ("CL_EVENT_REFERENCE_COUNT", "UR_EVENT_INFO_REFERENCE_COUNT"),
    ("CL_PROFILING_COMMAND_QUEUED", "UR_PROFILING_INFO_COMMAND_QUEUED"),
    ("CL_PROFILING_COMMAND_START", "UR_PROFILING_INFO_COMMAND_START"),
    ("CL_PROFILING_COMMAND_END", "UR_PROFILING_INFO_COMMAND_END"),
    ("CL_PROFILING_INFO_NOT_AVAILABLE", "UR_RESULT_ERROR_PROFILING_INFO_NOT_AVAILABLE"),
    ("", "UR_COMMAND_TIMESTAMP_RECORDING_EXP"),
    ("", "UR_STRUCTURE_TYPE_QUEUE_PROPERTIES"),
    ("CL_QUEUE_REFERENCE_COUNT", "UR_QUEUE_INFO_REFERENCE_COUNT"),
    ("CL_CONTEXT_REFERENCE_COUNT", "UR_CONTEXT_INFO_REFERENCE_COUNT"),
    ("CL_MEM_REFERENCE_COUNT", "UR_MEM_INFO_REFERENCE_COUNT"),
)
TABLES_BEFORE_EVENTS = ("Adapter", "Platform", "Context")  # in ur_dditable_t


def device_plan(spec: Spec, unlisted: int) -> bytes:
    """The dialect, then a role for each function and for `unlisted` more."""
    if spec.api not in APIS:
        return b""
    values = {name: value for enum in spec.enums.values() for name, value in enum.values.items()}
    numbers = [
        sum(values.get(name, 0) for name in names[spec.api == "ur"].split("|")) % 2**32
        for names in NUMBERS
    ]
    slots = sum(len(spec.tables.get(f"urGet{t}ProcAddrTable", ())) for t in TABLES_BEFORE_EVENTS)
    roles = b"".join(_role(function, spec) for function in spec.functions)
    return DIALECT.pack(APIS.index(spec.api), *numbers, slots) + roles + bytes(ROLE.size * unlisted)


def _role(function: Function, spec: Spec) -> bytes:
    if work.is_command(function, spec):
        role = Role.COMMAND
    elif function.enqueues in work.ORDERING and spec.api == "opencl":
        role = Role.ORDERING
    else:
        role = next((r for r, n in NAMES.items() if re.fullmatch(n, function.name)), Role.NONE)
    if not role:
        return bytes(ROLE.size)

    def index(parameter: Parameter | None) -> int:
        return function.parameters.index(parameter) if parameter else ABSENT

    queue = work.queue_place(function, spec)
    properties = next((p for p in function.parameters if p.name.endswith("roperties")), None)
    flags = (
        PER_THREAD * function.name.endswith("_spt")
        | BY_LIST * bool(properties and isinstance(properties.shape, model.Pointer))
        | ADOPTS * function.name.endswith("WithNativeHandle")
        | MANY_QUEUES * function.name.endswith("MultiDevice")
    )
    return ROLE.pack(
        role,
        flags,
        index(queue and queue.parameter),
        ABSENT if queue is None or queue.offset is None else queue.offset,
        index(work.pointer_parameter(function, spec, "event", "out", "inout")),
        index(work.blocking_parameter(function)),
        index(properties),
        index(work.handle_parameter(function, spec, "device")),
    )
