"""How far this host's wall clock may be from true time, as its time service told the kernel."""

import ctypes

VARIABLE = "URTRACE_CLOCK_ERROR_US"
_TIME_ERROR = 5  # not synchronised


class _Timex(ctypes.Structure):
    _fields_ = (
        ("modes", ctypes.c_uint),  # 0 only reads
        *((name, ctypes.c_long) for name in ("offset", "freq", "maxerror")),
        ("rest", ctypes.c_long * 22),
    )


def variables() -> dict[str, str]:
    """Empty if nothing keeps the clock synchronised. The collector does not ask for itself,
    because a program's sandbox may punish the system call."""
    state = _Timex()
    synchronised = 0 <= ctypes.CDLL(None).adjtimex(ctypes.byref(state)) < _TIME_ERROR
    return {VARIABLE: str(state.maxerror)} if synchronised else {}
