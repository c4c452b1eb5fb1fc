"""usage: following.py PAGE [ADDRESS=STAND_IN...]. Does what a page says, in this directory."""

import contextlib
import dataclasses
import functools
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

from tests.docs.pages import blocks, runs

QUANTITY = r"\d(?:[\d,.]*\d)?(?:[num]?s| ?(?:[KMG]i)?B)?"
ENVIRONMENT = dict(os.environ)  # Python examples change the process's own


def shell(block, stack):
    made = re.findall(r"(?:urtrace (?:run|env) .*-o |URTRACE_OUTPUT=)(\w+)", block.code)
    for trace in made:  # examples do not depend on each other for a fresh name
        shutil.rmtree(trace, ignore_errors=True)
    command = ["bash", "-e", "-o", "pipefail", "-c", block.code]
    options = {"env": ENVIRONMENT, "stdin": subprocess.DEVNULL, "text": True}
    if function := block.marks.get("hangs in"):
        from tests.support.hanging import wait_inside

        process = stack.enter_context(subprocess.Popen(command, process_group=0, **options))
        stack.callback(os.killpg, process.pid, signal.SIGKILL)
        return wait_inside(function, process, made[0])
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    done = subprocess.run(command, check=False, **pipes, **options)
    assert done.returncode == int(block.marks.get("status", 0)), (done.returncode, done.stdout)
    assert "Traceback" not in done.stdout, done.stdout
    return done.stdout


@functools.cache
def interpreter():
    """IPython, as some examples are a notebook's cells."""
    from IPython.core.interactiveshell import InteractiveShell
    from traitlets.config import Config

    session = InteractiveShell.instance(config=Config(HistoryManager={"enabled": False}))
    session.run_cell("import urtrace; trace = urtrace.open('t')").raise_error()
    return session


def python(block, _):
    interpreter().run_cell(block.code, silent=True).raise_error()


def sql(block, _):
    import duckdb

    assert duckdb.sql(block.code).fetchall(), "no rows"


def assert_printed(block, printed):
    """Each line was printed, but for its numbers, its spacing and what `...` stands for."""
    for line in filter(str.strip, block.code.splitlines()):
        parts = (re.sub(QUANTITY, "0", " ".join(part.split())) for part in line.split("..."))
        pattern = ".*".join(map(re.escape, parts))
        lines = (re.sub(QUANTITY, "0", " ".join(each.split())) for each in printed.splitlines())
        assert any(re.fullmatch(pattern, each) for each in lines), f"{line}\nis not in\n{printed}"


def follow(page, stand_ins):
    printed = ""
    with contextlib.ExitStack() as stack:
        for block in blocks(page):
            print(f"--- {block.place}", file=sys.stderr, flush=True)
            code = block.code
            for address, stand_in in stand_ins.items():
                code = code.replace(address, stand_in)
            if runs(block):
                action = {"sh": shell, "python": python, "sql": sql}[block.language]
                printed = action(dataclasses.replace(block, code=code), stack)
            elif name := block.marks.get("save as"):
                Path(name).write_text(code)
            elif block.language == "output":
                assert_printed(block, printed)


if __name__ == "__main__":
    follow(Path(sys.argv[1]), dict(pair.split("=", 1) for pair in sys.argv[2:]))
