import numpy as np
import pandas as pd


def losses(trace):
    return dict(zip(trace.losses["cause"], trace.losses["count"], strict=True))


def rows(commands, *columns):
    values = commands[list(columns)].astype(object)
    return [tuple(row) for row in values.where(pd.notna(values), None).to_numpy().tolist()]


def assert_all_timed(trace, count=None):
    """Nothing is lost, and each command lies between its call and the first finish after it."""
    commands, calls = trace.commands, trace.calls
    assert losses(trace) == {}
    assert len(commands) == count if count is not None else len(commands) > 0
    assert commands["end_ns"].notna().all()
    called = calls["start_ns"].to_numpy(np.int64)
    returned = called + calls["duration_ns"].fillna(0).to_numpy(np.int64)
    call, queued, start, end = (
        commands[name].to_numpy(np.int64) for name in ("call", "queued_ns", "start_ns", "end_ns")
    )
    assert ((called[call] <= queued) & (queued <= returned[call])).all()
    assert ((queued <= start) & (start <= end)).all()
    reads = commands["blocking"] & (commands["direction"] == "device_to_host")
    assert (end <= returned[call])[reads].all()
    for function in ("clFinish", "urQueueFinish", "hipStreamSynchronize"):
        if not (calls["function"] == function).any():
            continue
        finishes = trace.args(function)
        for queue, group in finishes.groupby(finishes.columns[1], observed=True)["id"]:
            ids = group.to_numpy()
            own = np.flatnonzero(commands["queue_name"] == queue)
            after = np.searchsorted(called[ids], returned[call[own]])
            waited = after < len(ids)
            assert (end[own[waited]] <= returned[ids[after[waited]]]).all()
