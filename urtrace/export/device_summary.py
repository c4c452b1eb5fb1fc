"""The summary's sections on kernels, transfers and devices."""

from collections.abc import Iterator
from typing import Any

from urtrace.analysis.amounts import duration, size
from urtrace.analysis.device_work import DeviceWork
from urtrace.export.tables import more, shortened, table


def sections(work: DeviceWork, most: int | None) -> list[Iterator[str]]:
    return [_kernels(work, most), _transfers(work, most), _devices(work, most)]


def as_json(work: DeviceWork) -> dict[str, Any]:
    return {
        "kernels": [row._asdict() for row in work.kernels.rows()],
        "transfers": [row._asdict() for row in work.transfers.rows()],
        "devices": [row._asdict() for row in work.utilisation.rows()],
    }


def _kernels(work: DeviceWork, most: int | None) -> Iterator[str]:
    kernels, rows = work.kernels.rows(), []
    whole = max(1, sum(kernel.total_ns for kernel in kernels))
    for k in kernels[:most]:
        share = f"{k.total_ns / whole:.1%}" if k.timed else "-"
        total, *others = map(_time, (k.total_ns if k.timed else None, k.p50_ns, k.p99_ns, k.max_ns))
        rows.append([share, total, f"{k.launches:,}", *others, shortened(k.name, most)])
    heads = ["share", "total", "launches", "median", "p99", "max", "kernel"]
    yield from table("Device time by kernel:", heads, rows, 6)
    yield from more(len(kernels), most, "summary")


def _transfers(work: DeviceWork, most: int | None) -> Iterator[str]:
    transfers, rows = work.transfers.rows(), []
    for t in transfers[:most]:
        rate = f"{size(t.bytes_per_second)}/s" if t.bytes_per_second else "-"
        what = f"{t.kind} {(t.direction or '').replace('_', ' ')}"
        total = _time(None if t.max_ns is None else t.total_ns)
        rows.append([total, f"{t.commands:,}", size(t.bytes), rate, t.device or "-", what])
    yield from table("Transfers:", ["total", "count", "bytes", "rate", "device", "kind"], rows, 4)
    yield from more(len(transfers), most, "summary")


def _devices(work: DeviceWork, most: int | None) -> Iterator[str]:
    devices, rows = work.utilisation.rows(), []
    for d in devices[:most]:
        times = map(duration, (d.span_ns, d.kernel_ns, d.transfer_ns, d.overlap_ns))
        rows.append([f"{d.utilisation:.1%}", *times, str(d.process), d.device or "-"])
    heads = ["busy", "of", "kernels", "transfers", "overlap", "process", "device"]
    yield from table("Device utilisation:", heads, rows, 6)
    yield from more(len(devices), most, "summary")


def _time(nanoseconds: int | None) -> str:
    return "-" if nanoseconds is None else duration(nanoseconds)
