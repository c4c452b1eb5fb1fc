from tests.collector.programs import on_pocl, traced_like_bare


def test_arguments_that_the_runtime_rejects_are_recorded_with_its_error(tmp_path):
    trace = traced_like_bare([on_pocl("bad_arguments.c", "-w")], tmp_path / "t")
    calls = trace.calls
    assert len(calls) == 800
    assert calls["result"].astype(str).str.startswith("CL_INVALID_").all()
    for function, count in calls["function"].astype(str).value_counts().items():
        assert len(trace.args(function)) == count
