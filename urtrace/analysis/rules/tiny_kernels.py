"""Kernels that are launched often, and are so short that launching is most of their cost."""

from collections.abc import Iterator

import numpy as np

from urtrace.analysis.amounts import duration
from urtrace.analysis.finding import WARNING, Finding, Tally
from urtrace.analysis.kernel_times import TimeByKernel
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import lookup

TINY_NS, MANY = 20_000, 100


class TinyKernels:
    def __init__(self, times: TimeByKernel) -> None:
        self._times, self._tally = times, Tally()

    def add(self, scan: Scan) -> None:
        rows = scan.launches
        kernels = scan.objects.kernels[rows]
        codes = lookup(scan.table["kernel_name"], kernels)

        def name(at: int) -> str:
            return str(scan.objects.kernel_names.names(np.array([codes[at]]))[0].as_py())

        self._tally.add(scan, rows, kernels, by=[codes], label=name, cost=scan.frame.duration[rows])

    def findings(self) -> Iterator[Finding]:
        medians = {row.name: row.p50_ns for row in self._times.rows()}
        for group in self._tally:
            median = medians.get(group.label)
            if group.count >= MANY and median is not None and median < TINY_NS:
                message = (
                    f"{group.call} launches {group.label} {group.count:,} times, and it runs for"
                    f" only {duration(median)}. Submitting them took {duration(group.cost_ns)}."
                    f" The kernel is {group.made}."
                )
                advice = "Give each launch more work, fuse kernels, or replay them as a graph."
                yield group.finding("tiny-kernels", WARNING, message, advice)
