"""Calls every function of an API through its real loader, and prints each one's status.

    every_function.py API LIBRARY good|null|stale

Arguments follow from the spec: fresh objects and small sizes, or null pointers, or objects that
have just been released.
"""

import ctypes
import json
import re
import sys
from ctypes import c_uint64 as word

from urtrace.mock.generate import behaviour
from urtrace.spec import catalog, model
from urtrace.spec.layout import size_of
from urtrace.spec.overlay import matches

API, LIBRARY, MANNER = sys.argv[1:]
SPEC = catalog.releases(API)[-1].spec
LACKS = behaviour.load(API).unsupported
FUNCTIONS = {f.name: f for f in SPEC.functions if f.role == "call" and not matches(LACKS, f.name)}
LOADERS_OWN = "urLoader|urDeviceGetSelected|cl(Dei|I)nitLayer|clGetLayerInfo"
NO_LIST = "(?i)wait_?list|dependenc|WaitEvents"
ZERO = NO_LIST + r"|(device|deviceid|dev|ordinal)$|offset|origin|pitch|pos\.|copy\.(src|dst)"
DOES_NOTHING = ctypes.cast(ctypes.CDLL(None).getpid, ctypes.c_void_p).value
MAKERS = {
    "cl_platform_id": "clGetPlatformIDs",
    "cl_device_id": "clGetDeviceIDs",
    "cl_mem": "clCreateBuffer",
    "cl_program": "clCreateProgramWithBuiltInKernels",
    "cl_kernel": "clCreateKernel",
    "cl_event": "clEnqueueMarker",
    "ur_adapter_handle_t": "urAdapterGet",
    "ur_platform_handle_t": "urPlatformGet",
    "ur_device_handle_t": "urDeviceGet",
    "ur_event_handle_t": "urEnqueueEventsWait",
    "ur_exp_command_buffer_command_handle_t": "urCommandBufferAppendUSMPrefetchExp",
    "hipGraphNode_t": "hipGraphAddEmptyNode",
    "hipGraph_t": "hipGraphCreate",
    "hipArray_t": "hipMallocArray",
    "ze_driver_handle_t": "zeDriverGet",
    "ze_device_handle_t": "zeDeviceGet",
    "ze_command_list_handle_t": "zeCommandListCreateImmediate",
    "allocation": {"opencl": "clSVMAlloc", "ur": "urUSMHostAlloc", "hip": "hipMalloc"}.get(
        API, "zeMemAllocHost"
    ),
}
library, blocks = ctypes.CDLL(LIBRARY), []


def outputs(function):
    return [*function.parameters, *filter(None, [function.returns])]


def block(content=b""):
    blocks.append(ctypes.create_string_buffer(content, 8192))
    return ctypes.addressof(blocks[-1])


def integer(name, is_maker):
    if re.search(ZERO, name) and not re.search("(?i)num_?devices", name):
        return 0
    if re.search("(?i)prop_?size|(value|handle)_size$", name) or (is_maker and name == "size"):
        return 4096
    return 8 if re.search(r"(?i)size(bytes)?$|width|^len|desc\.[xyzw]$", name) else 1


def enumerant(enum):
    usual = [v for n, v in enum.values.items() if n.endswith(("_GPU", "_RGBA", "_FLOAT"))]
    return usual[0] if usual else 0 if enum.flags else next(iter(enum.values.values()), 0)


def value(name, shape, is_maker):
    """The bytes of an input."""
    match shape:
        case model.Record():
            content = bytearray(size_of(shape, SPEC))
            for field in SPEC.records[shape.name].fields:
                part = value(f"{name}.{field.name}", field.shape, is_maker)
                content[field.offset : field.offset + len(part)] = part
            return bytes(content)
        case model.Handle() if not re.search(r"\.(mem_object|...Array)$", name):
            found = make(shape.type)
        case model.Enum():
            found = enumerant(SPEC.enums[shape.name])
        case model.Int():
            found = integer(name, is_maker)
        case model.Pointer(target=model.Char()):
            found = block(b"k")
        case model.Pointer(stride=0, gathered=False) if not re.search(NO_LIST, name):
            found = block(value(name, shape.target, is_maker) * 3)
        case model.Callback():
            found = DOES_NOTHING
        case model.Address() if not name.startswith("hNative"):
            found = block() if is_maker else make("allocation")
        case model.Choice() if "." not in name or name.endswith("pInputModule"):
            found = block()
        case _:
            found = 0
    size = size_of(shape, SPEC)
    return (found % (1 << 64)).to_bytes(max(size, 8), "little")[:size]


def by_value(size):
    return type("Record", (ctypes.Structure,), {"_fields_": [("_", ctypes.c_uint32 * (size // 4))]})


def argument(parameter, is_maker):
    shape = parameter.shape
    if parameter.name == "pCount":
        return word(block(b"\1"))
    if parameter.direction != "in" or parameter.effect == "creates":
        return word(block())
    content = value(parameter.name, shape, is_maker)
    if isinstance(shape, model.Record):
        return by_value(len(content)).from_buffer_copy(content)
    is_real = isinstance(shape, model.Float)
    return ctypes.c_float(0) if is_real else word(int.from_bytes(content, "little"))


def address_of(name):
    if API == "opencl" and (re.search("[A-Z]{3}$", name) or not hasattr(library, name)):
        ask = library.clGetExtensionFunctionAddressForPlatform
        ask.restype = word
        return ask(word(make("cl_platform_id")), name.encode())
    return ctypes.cast(getattr(library, name), ctypes.c_void_p).value


def invoke(function, arguments):
    shape = function.returns and function.returns.shape
    result = by_value(size_of(shape, SPEC)) if isinstance(shape, model.Record) else word
    return ctypes.CFUNCTYPE(result)(address_of(function.name))(*arguments.values())


def make(handle_type):
    function = FUNCTIONS[MAKERS[handle_type]]
    arguments = {p.name: argument(p, is_maker=True) for p in function.parameters}
    result = invoke(function, arguments)
    for parameter in outputs(function):
        if parameter.shape == model.Handle(handle_type) and parameter.effect == "creates":
            found = arguments.get(parameter.name, word(result)).value
        elif parameter.direction == "out" and parameter.shape.target == model.Handle(handle_type):
            found = word.from_address(arguments[parameter.name].value).value
    assert found, (function.name, result)
    return found


def spoil(parameter, given):
    """The loaders themselves follow handles and lists of handles, so those stay."""
    shape = parameter.shape
    if MANNER == "stale" and isinstance(shape, model.Handle) and shape.type in ENDERS:
        invoke(ENDERS[shape.type], {"": given})
    is_pointer = isinstance(shape, model.Pointer | model.Address | model.Choice | model.Callback)
    is_list = isinstance(getattr(shape, "target", None), model.Handle) and not shape.single
    return word(0) if MANNER == "null" and is_pointer and (API == "hip" or not is_list) else given


def status_of(function):
    arguments = {p.name: spoil(p, argument(p, is_maker=False)) for p in function.parameters}
    if function.status not in (None, "return"):
        arguments[function.status] = word(block())
    print(function.name, file=sys.stderr, flush=True)
    result = invoke(function, arguments)
    if function.status not in (None, "return"):
        result = word.from_address(arguments[function.status].value).value
    return ctypes.c_int32(result).value if function.status else 0


ENDERS = {}
for each in FUNCTIONS.values():
    for output in outputs(each):
        target = getattr(output.shape, "target", output.shape)
        if output.effect == "creates" and isinstance(target, model.Handle):
            MAKERS.setdefault(target.type, each.name)
        if output.effect in ("releases", "destroys") and len(each.parameters) == 1:
            ENDERS.setdefault(target.type, each)

if API == "ur":
    assert library.urLoaderInit(0, None) == 0
if API == "level_zero":
    assert library.zeInit(0) == 0
names = {number: name for name, number in reversed(SPEC.enums[SPEC.status].values.items())}
statuses = {n: status_of(f) for n, f in FUNCTIONS.items() if not re.match(LOADERS_OWN, n)}
print(json.dumps({name: status and names[status] for name, status in statuses.items()}))
