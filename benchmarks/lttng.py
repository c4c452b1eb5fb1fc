"""The peer: LTTng-UST, with a session daemon of our own."""

import contextlib
import os
import pwd
import re
import select
import signal
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measuring import HERE, warm_page_cache
from tests.support import compile_c, run

# Root's daemon would be the whole machine's, whatever LTTNG_HOME says.
_NOBODY = pwd.getpwnam("nobody")
_AS_USER = {"user": _NOBODY.pw_uid, "group": _NOBODY.pw_gid, "extra_groups": []}
_AS_USER = _AS_USER if os.geteuid() == 0 else {}


class Lttng:
    def __init__(self, home):
        self._home = home
        flags = ("-O2", "-shared", "-fPIC", f"-I{HERE}/peers", "-llttng-ust")
        self._wrappers = compile_c(HERE / "peers/lttng_wrappers.c", *flags)

    @contextlib.contextmanager
    def recorded(self, command, env, calls):
        """Run a command that makes `calls` calls. Gives its output and its trace."""
        trace = self._home / "trace"
        self._control("create", "benchmark", f"--output={trace}")
        try:
            buffers = ("--subbuf-size=4M", "--num-subbuf=16", "--blocking-timeout=inf")
            self._control("enable-channel", "--userspace", *buffers, "calls")
            self._control("enable-event", "--userspace", "--channel=calls", "peer:*")
            self._control("start")
            switches = {"LD_PRELOAD": self._wrappers, "LTTNG_UST_ALLOW_BLOCKING": 1}
            warm_page_cache()
            output = run(command, env=env | switches | {"LTTNG_HOME": self._home}).stdout
            self._control("stop")
            listing = self._control("list", "benchmark")
            assert re.findall(r"Discarded events:\s*(\d+)", listing) == ["0"], listing
            assert size_of(trace) > 16 * calls, "LTTng recorded too little"
            yield output, trace
        finally:
            self._control("destroy", "benchmark")
            run(["rm", "-rf", trace])

    def _control(self, *arguments):
        command = ["lttng", "--no-sessiond", *arguments]
        return run(command, env={"LTTNG_HOME": self._home}, cwd=self._home, **_AS_USER).stdout


@contextlib.contextmanager
def session_daemon():
    if any(Path("/var/run/lttng").glob("lttng-ust-sock-*")):
        raise SystemExit("stop the machine's lttng-sessiond first: the workloads would join it too")
    with tempfile.TemporaryDirectory() as home:
        if _AS_USER:
            os.chown(home, _NOBODY.pw_uid, _NOBODY.pw_gid)
        # It forks, and the parent exits once the daemon is ready.
        command = ["lttng-sessiond", "--daemonize", "--no-kernel", f"--pidfile={home}/pid"]
        env = os.environ | {"LTTNG_HOME": home}
        subprocess.run(command, env=env, cwd=home, check=True, **_AS_USER)
        daemon = os.pidfd_open(int(Path(home, "pid").read_text()))
        try:
            yield Lttng(Path(home))
        finally:
            signal.pidfd_send_signal(daemon, signal.SIGTERM)
            select.select([daemon], [], [], 30)


def size_of(directory):
    return sum(path.stat().st_size for path in directory.rglob("*") if path.is_file())
