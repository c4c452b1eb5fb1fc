"""`%load_ext urtrace` gives IPython the cell magic `%%urtrace`."""

import shlex
from typing import Any

from urtrace.errors import UrtraceError
from urtrace.recording import Recording


class CellFailedError(Exception):
    """Stops "Run all". IPython has already shown the cell's own traceback."""

    def _render_traceback_(self) -> list[str]:
        return []


def load_ipython_extension(shell: Any) -> None:
    from IPython.core import magic_arguments
    from IPython.core.error import UsageError

    parser = magic_arguments.MagicArgumentParser("%%urtrace")  # type: ignore[no-untyped-call]
    parser.add_argument("name", nargs="?")
    parser.add_argument("-o", "--output")
    parser.add_argument("--stacks", action="store_true")

    def urtrace(line: str, cell: str) -> object:
        """%%urtrace [NAME] [-o DIRECTORY] [--stacks]

        Records the cell's calls and shows the trace. NAME is a variable to put it in, even if the
        cell fails. -o keeps it in a directory. --stacks records the line that made each call.
        """
        try:
            options = parser.parse_args(shlex.split(line))
        except ValueError as error:  # an open quote
            raise UsageError(str(error)) from None
        if options.name and not options.name.isidentifier():
            raise UsageError(f"{options.name!r} is not a variable's name")
        try:
            with Recording(options.output, stacks=options.stacks) as recording:
                result = shell.run_cell(cell)
        except UrtraceError as error:
            raise UsageError(str(error)) from None
        if options.name:
            shell.user_ns[options.name] = recording.trace
        if not result.success:
            raise CellFailedError(repr(result.error_before_exec or result.error_in_exec))
        return recording.trace

    shell.register_magic_function(urtrace, "cell")
