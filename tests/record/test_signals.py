"""Each signal reaches the program once, and its fate is the launcher's."""

import contextlib
import fcntl
import os
import pty
import select
import signal
import subprocess
import termios

import pytest

from tests.record.programs import program
from tests.support import command_for, run

SIGNALS = [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGRTMIN]


@contextlib.contextmanager
def listening(trace, *arguments, **options):
    command, env = command_for([program("signals"), *arguments], trace)
    options = options or {"process_group": 0}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, **options) as launcher:
        try:
            pid = int(launcher.stdout.readline())
            # Its answer shows that the launcher has finished starting.
            launcher.send_signal(signal.SIGWINCH)
            assert int(launcher.stdout.readline()) == signal.SIGWINCH
            yield launcher, pid
        finally:
            launcher.kill()


def heard_until_end(launcher):
    """The highest signal is taken last, by both, so a repeat would come before it."""
    launcher.send_signal(signal.SIGRTMAX)
    heard = [int(line) for line in launcher.stdout]
    assert launcher.wait() == 7
    return heard


@pytest.mark.parametrize("number", SIGNALS)
@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_signal_arrives_once(tmp_path, send, number):
    with listening(tmp_path) as (launcher, _):
        send(launcher.pid, number)
        assert heard_until_end(launcher) == [number]


def test_a_signal_for_the_group_does_not_swallow_the_next_one_for_the_launcher(tmp_path):
    with listening(tmp_path) as (launcher, _):
        os.killpg(launcher.pid, signal.SIGTERM)
        launcher.send_signal(signal.SIGWINCH)
        assert [int(launcher.stdout.readline()) for _ in "12"] == [signal.SIGTERM, signal.SIGWINCH]
        launcher.terminate()
        assert heard_until_end(launcher) == [signal.SIGTERM]


def test_a_program_that_leads_its_own_group_still_hears_the_job(tmp_path):
    with listening(tmp_path, "setpgid") as (launcher, _):
        os.killpg(launcher.pid, signal.SIGTERM)
        assert heard_until_end(launcher) == [signal.SIGTERM]


@pytest.mark.parametrize(("key", "number"), [(b"\x03", signal.SIGINT), (b"\x1c", signal.SIGQUIT)])
def test_a_key_on_a_terminal_arrives_once(tmp_path, key, number):
    keyboard, terminal = pty.openpty()
    options = {
        "stdin": terminal,
        "start_new_session": True,
        "preexec_fn": lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
    }
    with listening(tmp_path, **options) as (launcher, _):
        os.write(keyboard, key)
        assert int(launcher.stdout.readline()) == number
        assert heard_until_end(launcher) == []
    os.close(keyboard)
    os.close(terminal)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_the_job_stops_and_continues(tmp_path, send):
    with listening(tmp_path) as (launcher, pid):
        send(launcher.pid, signal.SIGTSTP)
        _, state = os.waitpid(launcher.pid, os.WUNTRACED)
        assert os.WSTOPSIG(state) == signal.SIGTSTP
        with open(f"/proc/{pid}/stat") as file:
            assert file.read().split()[2] == "T"
        send(launcher.pid, signal.SIGCONT)
        assert heard_until_end(launcher) == [signal.SIGCONT]


def test_stopping_the_program_alone_leaves_the_launcher_awake(tmp_path):
    with listening(tmp_path) as (launcher, pid):
        os.kill(pid, signal.SIGSTOP)
        launcher.send_signal(signal.SIGUSR1)
        with pytest.raises(subprocess.TimeoutExpired):
            launcher.wait(0.2)
        os.kill(pid, signal.SIGCONT)
        assert sorted(heard_until_end(launcher)) == [signal.SIGUSR1, signal.SIGCONT]


def test_killing_the_launcher_kills_the_program(tmp_path):
    with listening(tmp_path) as (launcher, pid):
        watched = os.pidfd_open(pid)
        launcher.kill()
        assert select.select([watched], [], [], 60)[0]
        os.close(watched)


@pytest.mark.parametrize(
    "number", [signal.SIGINT, signal.SIGPIPE, signal.SIGSEGV, signal.SIGKILL, signal.SIGRTMIN]
)
def test_the_launcher_dies_of_the_same_signal(tmp_path, number):
    script = f"ulimit -c 0; kill -{int(number)} $$"
    assert run(["sh", "-c", script], tmp_path, check=False).returncode == -number


def test_the_launcher_dumps_no_core(tmp_path):
    command, env = command_for(["sh", "-c", "ulimit -c 0; kill -ABRT $$"], tmp_path / "trace")
    allowed = ["sh", "-c", 'ulimit -c "$(ulimit -Hc)"; exec "$@"', "sh", *command]
    with subprocess.Popen(allowed, env=env, cwd=tmp_path) as launcher:
        state = os.waitid(os.P_PID, launcher.pid, os.WEXITED | os.WNOWAIT)
    assert (state.si_code, state.si_status) == (os.CLD_KILLED, signal.SIGABRT)
