"""Writes a spec as the flat capture plan that collectors/plan.h describes."""

import itertools
import struct
from collections.abc import Iterable
from typing import cast

from urtrace.record import plan_ops
from urtrace.record.plan_device import device_plan
from urtrace.record.plan_faults import faults_plan
from urtrace.record.plan_function import FunctionPlan, PartPlan, plan_function, plan_table_filler
from urtrace.record.plan_ops import Cases, ChainCases, Op, Operand, Ops, RecordOps
from urtrace.spec import codec, layout, model
from urtrace.spec.model import Function, Spec

MAGIC = b"urtplan1"
HEADER = struct.Struct("<8s19I")
OP = struct.Struct("<BBHHH4I" + "HBB" * 2 + "Q")
CASE = struct.Struct("<QII")
COPY_LIMIT = 29
PART = struct.Struct(f"<HHII{2 * COPY_LIMIT}H")
FUNCTION = struct.Struct("<QQIIHHBBBx")
NO_FUNCTION, ANY_SIGNATURE = 0xFFFF, 0xFF
CALLBACK, IN_TABLE, LASTS = 1, 2, 4
LASTING = ("kernel", "queue")  # kinds whose making is kept during a pause


def compile_plan(spec: Spec, machine: str) -> bytes:
    return _Writer(spec, machine).write()


def spec_of(plan: bytes) -> Spec | None:
    """The spec inside a plan, or None if it is not a plan that this release can use."""
    if len(plan) < HEADER.size or not plan.startswith(MAGIC):
        return None
    *_, size, offset = HEADER.unpack_from(plan)
    return codec.decode(plan[offset : offset + size])


class _Writer:
    def __init__(self, spec: Spec, machine: str) -> None:
        self.spec, self.machine = spec, machine
        self.bytes = bytearray()
        self.reserve(HEADER.size)
        self.placed: dict[object, int] = {}
        self.handle_bits = {name: 1 << i % 64 for i, name in enumerate(spec.handles)}
        self.in_tables = {name for slots in spec.tables.values() for name in slots}

    def write(self) -> bytes:
        spec, library = self.spec, self.spec.library
        index = {function.name: i for i, function in enumerate(spec.functions)}
        # Only Unified Runtime's signatures are unstable, and all its functions return a status.
        raw = layout.raw_function("", returns_status=not library.stable)
        functions = [
            self.function(function, plan_function(function, spec, self.machine))
            for function in (*spec.functions, raw)
        ]
        filler = Function("", (), status="return")
        functions += [self.function(filler, plan_table_filler(i)) for i in range(len(spec.tables))]
        tables = b"".join(
            struct.pack(
                "<3I",
                self.strings(name),
                len(slots),
                self.shorts(index.get(slot, NO_FUNCTION) for slot in slots),
            )
            for name, slots in spec.tables.items()
        )
        encoded, device = codec.encode(spec), device_plan(spec, 1 + len(spec.tables))
        fields = (
            library.stable | library.wraps_handles << 1,
            *(self.strings(text) for text in (spec.api, library.anchor, library.marker)),
            self.strings(*library.prefixes),
            self.strings(*library.not_functions),
            self.strings(*library.runtime_names),
            self.strings(*library.runtime_symbols),
            len(spec.functions),
            self.place(b"".join(functions)),
            self.shorts(index[name] for name in sorted(index)),
            len(spec.tables),
            self.place(tables),
            len(device),
            self.place(device),
            self.place(faults_plan(spec)),
            len(encoded),
            self.place(encoded),
        )
        HEADER.pack_into(self.bytes, 0, MAGIC, len(self.bytes), *fields)
        return bytes(self.bytes)

    def function(self, function: Function, plan: FunctionPlan) -> bytes:
        locations = (n for at in plan.locations for n in (at.offset, 0 if at.indirect else at.size))
        return (
            self.part(plan.inputs)
            + self.part(plan.outputs)
            + FUNCTION.pack(
                sum({self.handle_bits[name] for name in plan.creates}),
                sum({self.handle_bits[name] for name in plan.uses}),
                self.strings(function.name),
                self.shorts(locations),
                len(plan.locations),
                plan.status_offset,
                {None: 0, "return": 1}.get(function.status, 2),
                CALLBACK * (function.role == "callback")
                | IN_TABLE * (function.name in self.in_tables)
                | LASTS * any(self.spec.handles[name].kind in LASTING for name in plan.creates),
                ANY_SIGNATURE if plan.stack_words is None else plan.stack_words,
            )
        )

    def part(self, part: PartPlan) -> bytes:
        return PART.pack(
            part.size,
            len(part.copies),
            self.ops(part.ops, part.ops) if part.ops else 0,
            self.ops(part.actions, part.actions) if part.actions else 0,
            *(offset for copy in part.copies for offset in copy),
            *(0, 0) * (COPY_LIMIT - len(part.copies)),
        )

    def children(self, op: Op) -> int:
        match op.children:
            case None:
                return 0
            case RecordOps(record):
                ops = tuple(plan_ops.ops_for(model.Record(record), 0, 0, {}, self.spec))
                return self.ops(op.children, ops)
            case Cases():
                return self.cases(op.children, op.children)
            case tuple():
                return self.ops(op.children, cast(Ops, op.children))
            case _:
                return self.placed.get(ChainCases) or self.cases(
                    ChainCases, plan_ops.chain_cases(self.spec)
                )

    def ops(self, key: object, ops: Ops) -> int:
        if key not in self.placed:
            # Room is taken first, since the ops may lead back here.
            start = self.placed[key] = self.reserve(OP.size * (len(ops) + 1))
            for i, op in enumerate(ops):
                first, second = op.operands + (Operand(0, 0, False),) * (2 - len(op.operands))
                mask = (1 << 8 * first.size) - 1
                packed = OP.pack(*op[:8], self.children(op), *first, *second, mask)
                self.bytes[start + OP.size * i : start + OP.size * (i + 1)] = packed
        return self.placed[key]

    def cases(self, key: object, cases: Cases) -> int:
        if key not in self.placed:
            mask = plan_ops.table_mask(len(cases.by_value))
            entries = [(0, cases.default, True)] * (mask + 1)
            for value, ops in cases.by_value:
                free = next(at for at in itertools.count(value) if entries[at & mask][2])
                entries[free & mask] = (value, ops, False)
            start = self.placed[key] = self.reserve(CASE.size * len(entries))
            packed = b"".join(CASE.pack(v, self.ops(ops, ops), free) for v, ops, free in entries)
            self.bytes[start : start + len(packed)] = packed
        return self.placed[key]

    def strings(self, *texts: str) -> int:
        return self.place(b"".join(text.encode() + b"\0" for text in (*texts, "")))

    def shorts(self, numbers: Iterable[int]) -> int:
        return self.place(b"".join(number.to_bytes(2, "little") for number in numbers))

    def place(self, data: bytes) -> int:
        if data not in self.placed:
            start = self.placed[data] = self.reserve(len(data))
            self.bytes[start : start + len(data)] = data
        return self.placed[data]

    def reserve(self, size: int) -> int:
        start = len(self.bytes)
        self.bytes += bytes(size + -size % layout.WORD)
        return start
