"""What the steps of one generated function share."""

from typing import Any

from urtrace.mock.generate.behaviour import Behaviour
from urtrace.mock.generate.expressions import Scope
from urtrace.mock.generate.tables import Tables
from urtrace.spec import model
from urtrace.spec.overlay import matches


class Release:
    def __init__(self, spec: model.Spec, behaviour: Behaviour, tables: Tables) -> None:
        self.spec, self.behaviour, self.tables = spec, behaviour, tables
        self.constants = {n: v for enum in spec.enums.values() for n, v in enum.values.items()}
        self.callbacks = {f.name: f for f in spec.functions if f.role == "callback"}


class Context:
    def __init__(self, function: model.Function, release: Release) -> None:
        self.function, self.release = function, release
        self.spec, self.behaviour, self.tables = release.spec, release.behaviour, release.tables
        self.scope = Scope(function, release.spec, release.constants, release.behaviour)
        self.verbs: dict[str, Any] = release.behaviour.verbs(function.name)
        returned = [function.returns] if function.returns else []
        self.parameters = {p.name: p for p in [*function.parameters, *returned]}

    def value(self, name: int | str) -> str:
        return str(name) if isinstance(name, int) else self.scope.terms[name].value

    def shape(self, name: str) -> model.Shape:
        """The return value counts as a pointer to where it goes."""
        return self.scope.terms[name].shape

    def kind(self, handle: model.Handle) -> str:
        return f"KIND_{self.spec.handles[handle.type].kind.upper()}"

    def is_optional(self, parameter: model.Parameter) -> bool:
        name = f"{self.function.name}.{parameter.name}"
        return matches(self.behaviour.optional, name) and not matches(self.behaviour.required, name)

    def is_registered(self, handle: model.Handle) -> bool:
        return matches(self.behaviour.registered, handle.type)

    def native(self) -> str | None:
        names = (name for name in self.parameters if matches(self.behaviour.native, name))
        return next(map(self.value, names), None)

    def subject_kind(self) -> str:
        """The section of a description that this function's answers come from."""
        if "on_address" in self.verbs:
            return "KIND_ALLOCATION"
        shapes = (p.shape for p in self.function.parameters)
        return next((self.kind(s) for s in shapes if isinstance(s, model.Handle)), "KIND_DEVICE")


def handle_in(shape: model.Shape) -> model.Handle | None:
    target = shape.target if isinstance(shape, model.Pointer) else shape
    return target if isinstance(target, model.Handle) else None
