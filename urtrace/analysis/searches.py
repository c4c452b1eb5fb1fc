"""Where in each function's calls a pass looks for handles, given what it tracks."""

import functools
from collections.abc import Callable, Collection

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.nesting import Nest
from urtrace.analysis.tracking import Tracking
from urtrace.read.frame import Frame
from urtrace.read.search import Search, shapes_in
from urtrace.read.signatures import Signature
from urtrace.spec import model
from urtrace.spec.model import Shape, Spec

_NUMEROUS = {"event", *roles.MEMORY_HANDLES}


def types_held(shape: Shape) -> tuple[str, ...]:
    match shape:
        case model.Pointer(target=model.Byte(may_hold=types), content=None):
            return types
        case model.Handle():
            return (shape.type,)
        case _:
            return ()


def _is_handle(shape: Shape, _: Spec) -> bool:
    return isinstance(shape, model.Handle)


def _search_for(kinds: Collection[str] | None) -> Search:
    def wanted(shape: Shape, spec: Spec) -> bool:
        if kinds is None:
            return bool(types_held(shape))
        return isinstance(shape, model.Handle) and spec.handles[shape.type].kind in kinds

    return Search(wanted)


def kinds_in(signature: Signature) -> set[str]:
    """The kinds of handle that its calls can mention."""
    slots = signature.inputs.slots + signature.outputs.slots
    shapes = shapes_in((parameter.shape for parameter, _ in slots), signature.spec)
    return {signature.spec.handles[name].kind for shape in shapes for name in types_held(shape)}


class Searches:
    def __init__(self, tracking: Tracking) -> None:
        """With only some kinds, it leaves out untyped words that may hold a handle."""
        self._tracking = tracking
        kinds, lesser = tracking.kinds, tracking.where_it_counts
        self._anywhere = self._where_it_counts = _search_for(kinds)
        if kinds and lesser:
            self._where_it_counts = _search_for({*kinds, *lesser})
        self._without_guesses = Search(_is_handle) if kinds is None else self._anywhere
        self._has_layers = False
        self._cached = functools.cache(self._by_parameter)
        self._own_layers: set[str] = set()  # those that the application has called

    def advance(self, frame: Frame, nest: Callable[[], Nest]) -> None:
        if frame.source.catalog.has_layers != self._has_layers:
            self._has_layers = not self._has_layers
            self._cached.cache_clear()
        if self._tracking.beneath:
            return
        # Inside a callback, the application may call any layer.
        if frame.groups(lambda signature: signature.function.role == "callback"):
            self._own_layers.update(signature.api for signature in frame.signatures)
        outermost = np.flatnonzero(np.bincount(frame.signature.compress(nest().caller < 0)))
        self._own_layers.update(frame.signatures[number].api for number in outermost)

    def of(self, signature: Signature) -> dict[str, Search]:
        """By the name of each parameter that may mention a handle."""
        return self._cached(signature, self._tracking.beneath or signature.api in self._own_layers)

    def needs_every_use(self, signature: Signature, kind: str = "") -> bool:
        """If not, the first use of each address is enough. If not for any kind but kernels, which
        is what no `kind` asks, untyped words need not be searched either."""
        tracking, function = self._tracking, signature.function
        if tracking.functions is None or tracking.functions(signature) or function.role != "call":
            return True
        if kind == "kernel" and not function.enqueues and roles.creates(signature):  # a clone
            return True
        # Uses pair handles between layers. A kernel gets its name that way, or from a query.
        if self._has_layers:
            return tracking.translates or kind == "kernel"
        shapes = (parameter.shape for parameter in function.parameters)
        return kind == "kernel" and any(isinstance(shape, model.Choice) for shape in shapes)

    def _by_parameter(self, signature: Signature, is_followed: bool) -> dict[str, Search]:
        if not self.needs_every_use(signature):
            search = self._without_guesses
            return dict.fromkeys(search.parameters(signature), search)
        found = dict.fromkeys(self._anywhere.parameters(signature), self._anywhere)
        if not is_followed and kinds_in(signature) & _NUMEROUS:
            return found
        more, effects = self._where_it_counts.parameters(signature), _effects(signature)
        counts = signature.function.enqueues or roles.creates(signature)
        return found | dict.fromkeys(more if counts else more & {*effects}, self._where_it_counts)


def _effects(signature: Signature) -> dict[str, str]:
    slots = signature.inputs.slots + signature.outputs.slots
    return {parameter.name: parameter.effect for parameter, _ in slots if parameter.effect}
