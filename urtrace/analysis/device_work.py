"""What the devices did, summed over tables of commands that come in any order."""

import pyarrow as pa

from urtrace.analysis.kernel_times import TimeByKernel
from urtrace.analysis.transfers import Transfers
from urtrace.analysis.utilisation import Utilisation


class DeviceWork:
    def __init__(self) -> None:
        self.kernels, self.transfers = TimeByKernel(), Transfers()
        self.utilisation = Utilisation()

    def add(self, commands: pa.Table) -> None:
        if len(commands):
            for part in self.kernels, self.transfers, self.utilisation:
                part.add(commands)

    def merge(self, other: "DeviceWork", first_process: int) -> None:
        self.kernels.merge(other.kernels)
        self.transfers.merge(other.transfers)
        self.utilisation.merge(other.utilisation, first_process)

    def rename_devices(self, names: dict[str, str]) -> None:
        self.transfers.rename_devices(names)
        self.utilisation.rename_devices(names)
