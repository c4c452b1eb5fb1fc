"""What tests share: compiling programs, running them traced, and the real runtimes."""

from tests.support.compiling import compile_c
from tests.support.running import URTRACE, WAYS, command_for, environment_for, run, urtrace

__all__ = ["URTRACE", "WAYS", "command_for", "compile_c", "environment_for", "run", "urtrace"]
