"""An API as data: what the collector captures and the reader decodes.

A trace stores its specs in this form, so a change here is a change to the trace format.
"""

from typing import Literal, TypeAlias

from msgspec import Struct


class Node(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    pass


class Tagged(Node, frozen=True, tag_field="is", tag=str.lower):
    pass


class Int(Tagged, frozen=True):
    size: int
    signed: bool = False


class Bool(Tagged, frozen=True):
    size: int


class Float(Tagged, frozen=True):
    size: int


class Char(Tagged, frozen=True):
    """One byte of text. A run of them is a string."""


class Byte(Tagged, frozen=True):
    """One byte with no type. A run of them is a binary value."""

    may_hold: tuple[str, ...] = ()  # handle types that a run of 8 may be, as in a kernel argument


class Enum(Tagged, frozen=True):
    name: str  # in Spec.enums


class Address(Tagged, frozen=True):
    """A pointer that is never followed: user data, device memory, buffer contents."""


class Handle(Tagged, frozen=True):
    type: str  # in Spec.handles


class Callback(Tagged, frozen=True):
    """A function of the application. Its calls are recorded if it is passed as a parameter."""

    signature: str  # a Function whose role is "callback"


class EntryPoint(Tagged, frozen=True):
    """A function of the runtime, looked up by name. Calls through it are recorded."""

    named_by: str  # the parameter that holds the name


class Record(Tagged, frozen=True):
    name: str  # in Spec.records


class Array(Tagged, frozen=True):
    """A fixed number of elements, stored in place."""

    element: "Shape"
    count: int


class Pointer(Tagged, frozen=True):
    """A pointer that is followed, to as many elements as the least of `limits`.

    A limit is a number, or the name of a sibling: a parameter of the same function or a field of
    the same record. A sibling that is itself a pointer stands for the integer it points to, and
    sets no limit when null. Inside an array of pointers, that is its integer at the same index.
    """

    target: "Shape"
    limits: tuple[int | str, ...] = (1,)
    in_bytes: bool = False  # the limits count bytes, not elements
    zero_is_open: bool = False  # a limit of 0 sets no limit
    stride: int = 0  # if set, it also ends before the first zero among every stride-th element
    content: Literal["source", "il", "binary", "log"] | None = None  # stored whole, once
    properties: str | None = None  # in Spec.properties: the elements are keys and values
    # The application's pointer cannot be followed by this shape. The collector stores a record of
    # its own in its place, whose last field is the value.
    gathered: bool = False

    @property
    def single(self) -> bool:
        return self.limits == (1,) and not self.stride


class Chain(Tagged, frozen=True):
    """A pointer to a record whose first 32 bits say which record it is: see Spec.chain."""


class Case(Node, frozen=True):
    when: tuple[int, ...]
    shape: "Shape"
    name: str = ""  # the union member, if it is one


class Choice(Tagged, frozen=True):
    """A tagged union or an info result: a sibling's value picks the shape.

    As a parameter, every case is a Pointer. A value with no case and no default stays bytes.
    """

    selector: str
    size: int
    cases: tuple[Case, ...]
    default: "Shape | None" = None


Shape: TypeAlias = (
    Int | Bool | Float | Char | Byte | Enum | Address | Handle | Callback | EntryPoint
    | Record | Array | Pointer | Chain | Choice
)  # fmt: skip


class EnumType(Node, frozen=True):
    size: int
    values: dict[str, int]  # of two names for one value, the first is shown
    signed: bool = False
    flags: bool = False


class Field(Node, frozen=True):
    name: str
    offset: int
    shape: Shape


class RecordType(Node, frozen=True):
    size: int
    fields: tuple[Field, ...]


class HandleType(Node, frozen=True):
    kind: str  # the same word in every API for the same sort of object: "queue", "event"


class PropertyList(Node, frozen=True):
    keys: str  # in Spec.enums
    values: dict[int, Shape]  # by key, with no Pointer; any other key has a plain number


class Parameter(Node, frozen=True):
    name: str
    shape: Shape
    direction: Literal["in", "out", "inout"] = "in"
    always: bool = False  # an output that is written even when the call fails
    # What a successful call does to the handles here. "destroys" ignores the reference count.
    # With no effect, an output handle is an object that already exists.
    effect: Literal["creates", "retains", "releases", "destroys"] | None = None
    size: str | None = None  # the parameter that gives the bytes of the object created


class Function(Node, frozen=True):
    name: str
    parameters: tuple[Parameter, ...]
    returns: Parameter | None = None  # a value other than the status: an output named "return"
    status: str | None = None  # "return", or the parameter that points to it. Zero is success.
    role: Literal["call", "callback"] = "call"
    enqueues: str | None = None  # the kind of device work: "kernel", "copy", "fill", "map", ...


class Library(Node, frozen=True):
    """How the collector recognises a library that implements the API."""

    anchor: str  # a function that every such library defines
    prefixes: tuple[str, ...]  # exports that start so, then a capital, are functions of the API
    not_functions: tuple[str, ...] = ()  # except those that start so
    # A library with such a file name, or that defines such a symbol, is the runtime itself, and
    # its own calls are not the application's. Any other is a shim in front of one.
    runtime_names: tuple[str, ...] = ()
    runtime_symbols: tuple[str, ...] = ()
    stable: bool = (
        True  # false if signatures change between releases, which must then be told apart
    )
    marker: str = ""  # text in the library that names this release
    wraps_handles: bool = False  # the loader may put its own handles around its adapters'


class Spec(Node, frozen=True):
    api: str
    release: str
    library: Library
    functions: tuple[Function, ...]
    status: str | None = None  # in enums: the names of status codes
    enums: dict[str, EnumType] = {}
    records: dict[str, RecordType] = {}
    handles: dict[str, HandleType] = {}
    properties: dict[str, PropertyList] = {}
    chain: dict[int, str] = {}  # a structure type's value -> its name in records
    # Dispatch tables: the function in each slot, or "". Unified Runtime's are keyed by the function
    # that fills them (urGetQueueProcAddrTable), HIP's by "hip" and "hip_compiler".
    tables: dict[str, tuple[str, ...]] = {}
