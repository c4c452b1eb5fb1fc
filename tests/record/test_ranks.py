"""The ranks of one job share a trace."""

import subprocess

import pytest

from tests.record.programs import assert_refused, program, ticks_in
from tests.support import URTRACE, environment_for, run, runtimes

# The variable for the rank, the one that names the job, and the rest.
LAUNCHERS = {
    "slurm": ("SLURM_PROCID", "SLURM_STEP_ID", {"SLURM_JOB_ID": 9, "SLURM_STEP_NUM_TASKS": 4}),
    "openmpi": ("OMPI_COMM_WORLD_RANK", "OMPI_MCA_ess_base_jobid", {"OMPI_COMM_WORLD_SIZE": 4}),
    "pmix": ("PMIX_RANK", "PMIX_NAMESPACE", {}),
    "pmi": ("PMI_RANK", "PMI_JOBID", {"PMI_SIZE": 4}),
    "torchrun in slurm": ("RANK", "TORCHELASTIC_RUN_ID", {"SLURM_PROCID": 0, "SLURM_STEP_ID": 0}),
}


def variables(launcher, job, rank):
    rank_variable, job_variable, rest = LAUNCHERS[launcher]
    return {rank_variable: rank, job_variable: job, **rest}


@pytest.mark.parametrize("launcher", LAUNCHERS)
def test_only_new_ranks_of_the_same_job_join(tmp_path, launcher):
    run(["true"], tmp_path, env=variables(launcher, job=1, rank=0))
    run(["true"], tmp_path, env=variables(launcher, job=1, rank=1))
    for env in (variables(launcher, job=1, rank=1), variables(launcher, job=2, rank=2), {}):
        assert_refused(run(["true"], tmp_path, env=env, check=False), "another run's trace")


@pytest.mark.parametrize("output", [[], ["-o", "trace"]])
def test_racing_ranks_give_one_trace_and_one_whole_summary(tmp_path, output):
    ranks = [
        subprocess.Popen(
            [URTRACE, "run", *output, program("ticks")],
            env=environment_for(runtimes.pocl().env | variables("pmix", job=1, rank=rank)),
            cwd=tmp_path,
            text=True,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        for rank in range(8)
    ]
    for rank in ranks:
        print(111, file=rank.stdin, flush=True)
    assert [rank.stdout.readline() for rank in ranks] == ["done\n"] * 8
    summaries = [rank.communicate()[1] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0] * 8
    (summary,) = filter(None, summaries)
    assert "888" in summary
    (trace,) = tmp_path.iterdir()
    assert ticks_in(trace) == 888


def test_a_second_run_of_an_unnamed_job_gets_another_fresh_name(tmp_path):
    for rank in (0, 1, 1, 0):
        env = {"PMI_RANK": rank, "PMI_SIZE": 2}
        run([URTRACE, "run", "--no-summary", "true"], env=env, cwd=tmp_path)
    assert [len(list(trace.glob("ranks/[01]"))) for trace in tmp_path.iterdir()] == [2, 2]
