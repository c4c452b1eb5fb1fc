"""What calls mean beyond their specs, as patterns over the names of functions and parameters."""

import functools
import re
from collections.abc import Callable

from urtrace.read.signatures import Signature
from urtrace.spec import model, overlay

Role = Callable[[Signature], bool]


@functools.cache
def matches(pattern: str, name: str) -> bool:
    return bool(re.fullmatch(pattern, name))


def named(pattern: str) -> Role:
    return lambda signature: matches(pattern, signature.name)


def enqueues(*kinds: str) -> Role:
    return lambda signature: signature.function.enqueues in kinds


def stated(role: str) -> Role:
    """The functions that the overlays give this role."""
    return lambda signature: matches(pattern_of(role), signature.name)


@functools.cache
def pattern_of(role: str) -> str:
    return "|".join(said.roles[role] for said in overlay.every().values() if role in said.roles)


waits = stated("waits")
synchronous = stated("synchronous")
makes_program = stated("makes_program")
builds = stated("builds")
reports_build = stated("reports_build")
gives_log = stated("gives_log")
specialises = stated("specialises")
sets_argument = stated("sets_argument")
hides_arguments = stated("hides_arguments")  # launches that bring their own, which are not read
frees_everything = stated("frees_everything")
begins_capture = stated("begins_capture")
flushes = stated("flushes")
selects_device = stated("selects_device")
makes_user_event = stated("makes_user_event")
completes_user_event = stated("completes_user_event")
counts_events = stated("counts_events")
asks_if_done = stated("asks_if_done")
may_ask_if_done = stated("may_ask_if_done")
unsized = stated("unsized")
makes_recording = stated("makes_recording")
hands_over = stated("hands_over")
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


def is_error(result: str) -> bool:
    """Of a status other than success. Some only say that work is not done yet, or the like."""
    return not matches(pattern_of("not_errors"), result)


def creates(signature: Signature) -> bool:
    slots = signature.inputs.slots + signature.outputs.slots
    return any(parameter.effect == "creates" for parameter, _ in slots)


def signalled_events(signature: Signature) -> list[model.Parameter]:
    pattern, parameters = pattern_of("signals"), signature.function.parameters
    return [p for p in parameters if matches(pattern, f"{signature.name}.{p.name}")]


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
