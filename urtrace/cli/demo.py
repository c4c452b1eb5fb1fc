"""Trace a small real program on a CPU runtime, and show the result."""

import argparse
import os
import sys

from urtrace.cli.report import write_report
from urtrace.errors import UrtraceError
from urtrace.record import launch
from urtrace.record.settings import Settings

_LINES_SHOWN = 12


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="TRACE", help="the trace directory; by default a new one, here"
    )


def run(options: argparse.Namespace) -> int:
    import shlex
    from pathlib import Path

    program = str(Path(launch.__file__).with_name("demo_program.py"))
    print("Tracing a heat simulation: Python -> SYCL -> Unified Runtime -> OpenCL\n", flush=True)
    started = launch.start([sys.executable, "-P", program], Settings(options.output), _runtime())
    if status := started.program.wait():
        return status

    from urtrace.export.summary import print_summary

    trace = shlex.quote(os.path.relpath(started.trace))
    print(f"\n$ urtrace log {trace}\n...\n{_first_launch(started.trace)}\n...")
    print(f"\n$ urtrace summary {trace}")
    print_summary(Path(started.trace), sys.stdout)
    page = os.path.join(os.path.relpath(started.trace), "report.html")
    print(f"\n$ urtrace report {trace} -o {shlex.quote(page)}", flush=True)
    write_report(started.trace, page)
    print(f"Open {Path(page).resolve().as_uri()}")
    return 0


def _runtime() -> dict[str, str]:
    """The environment in which SYCL finds the CPU runtime's wheel, and no other device."""
    from importlib import metadata

    try:
        metadata.distribution("dpctl")
        files = metadata.files("intel-opencl-rt") or []
    except metadata.PackageNotFoundError as error:
        raise UrtraceError(
            f"the demo needs {error.name}: in urtrace's source directory, pip install '.[demo]'"
        ) from error
    driver = next(os.path.abspath(file.locate()) for file in files if file.name == "libintelocl.so")
    return {
        "LD_LIBRARY_PATH": os.path.dirname(driver),
        "OCL_ICD_FILENAMES": driver,
        "OCL_ICD_VENDORS": os.path.dirname(driver),
        "ONEAPI_DEVICE_SELECTOR": "opencl:cpu",
    }


def _first_launch(trace: str) -> str:
    import subprocess

    command = [sys.executable, "-Pm", "urtrace", "log", trace]
    lines = subprocess.check_output(command, text=True).splitlines()
    first = next((i for i, line in enumerate(lines) if "urEnqueueKernelLaunch" in line), 0)
    return "\n".join(lines[first : first + _LINES_SHOWN])
