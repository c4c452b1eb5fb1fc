"""What calls mean beyond their specs, as patterns over the names of functions and parameters."""

import functools
import re
from collections.abc import Callable

from urtrace.read.signatures import Signature
from urtrace.spec import model

Role = Callable[[Signature], bool]


@functools.cache
def matches(pattern: str, name: str) -> bool:
    return bool(re.fullmatch(pattern, name))


def named(pattern: str) -> Role:
    return lambda signature: matches(pattern, signature.name)


def enqueues(*kinds: str) -> Role:
    return lambda signature: signature.function.enqueues in kinds


waits = named(r"clFinish|clWaitForEvents|urQueueFinish|urEventWait|hip\w+Synchronize(_spt)?")
synchronous = named(r"hip(Drv)?Memcpy(?!\w*Async)\w*")
builds = named(r"cl(Build|Compile|Link)Program|urProgram(Build|Compile|Link)(Exp)?")
specialises = named(r"\w+SetSpecializationConstants?|clSetProgramSpecializationConstant")
sets_argument = named(r"clSetKernelArg\w*|urKernelSetArg\w+")
frees_everything = named(r"hipDevice(PrimaryCtx)?Reset")
begins_capture = named(r"hipStreamBeginCapture\w*|urQueueBegin\w*Capture\w+")
flushes = named(r"clFlush|urQueueFlush")
selects_device = named(r"hipSetDevice")
makes_user_event = named(r"clCreateUserEvent")
completes_user_event = named(r"clSetUserEventStatus")
asks_if_done = named(r"hip(Event|Stream)Query(_spt)?")
may_ask_if_done = named(r"clGetEventInfo|ur(Event|Queue)GetInfo")
DONE_QUERIES = r"\w+_(EXECUTION_STATUS|QUEUE_INFO_EMPTY)"

launches = enqueues("kernel")
copies = enqueues("copy")
touches_memory = enqueues("copy", "fill", "map")

# By the function that allocates. The first that matches applies.
MEMORY_KINDS = {
    "reserved": r"\w+Reserve",
    "host": r"\w*Host\w*",
    "shared": r"\w*(Shared|Managed)\w*",
    "svm": r"clSVM\w+",
    "buffer": r"\w*(Buffer|Image|Pipe|ImportMemory)\w*",
    "device": r"\w*",
}
MEMORY_HANDLES = ("allocation", "buffer", "physical_memory")


def released_type(signature: Signature) -> str | None:
    for parameter in signature.function.parameters:
        shape = parameter.shape
        shape = shape.target if isinstance(shape, model.Pointer) else shape
        if parameter.effect in ("releases", "destroys") and isinstance(shape, model.Handle):
            return shape.type
    return None


def memory_kind(signature: Signature) -> str:
    kinds = (kind for kind, pattern in MEMORY_KINDS.items() if matches(pattern, signature.name))
    return next(kinds, "device")
