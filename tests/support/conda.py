"""usage: conda.py PREFIX PACKAGE. Installs a package of conda-forge, with no conda program."""

import asyncio
import os
import sys

from rattler import VirtualPackage, install, solve


async def main(prefix, package):
    records = await solve(["conda-forge"], [package], virtual_packages=VirtualPackage.detect())
    await install(records, prefix, show_progress=False)
    os._exit(0)  # rattler's threads are still running, and must not meet Python's shutdown


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
