"""Recognises the ranks of one parallel job, which may share a trace."""

from collections.abc import Mapping
from typing import NamedTuple


class Rank(NamedTuple):
    job: str
    number: int


# The launcher, its variables for the rank and the number of ranks, and those that tell its jobs
# apart. Innermost first: torchrun and mpirun pass on the variables of the Slurm step around them.
_LAUNCHERS = (
    ("torchrun", "RANK", "WORLD_SIZE", ("TORCHELASTIC_RUN_ID", "MASTER_ADDR", "MASTER_PORT")),
    (
        "openmpi",
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
        ("PMIX_NAMESPACE", "OMPI_MCA_ess_base_jobid", "OMPI_COMM_WORLD_SIZE"),
    ),
    ("pmix", "PMIX_RANK", "PMIX_SIZE", ("PMIX_NAMESPACE",)),
    # MPICH's mpiexec does not name its jobs, so only the claimed ranks refuse a second run.
    ("pmi", "PMI_RANK", "PMI_SIZE", ("PMI_JOBID", "PMI_KVSNAME", "PMI_SIZE")),
    ("slurm", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", ("SLURM_JOB_ID", "SLURM_STEP_ID")),
)


def rank_of(environment: Mapping[str, str]) -> Rank | None:
    """This process's place in a job of several ranks, if it has one."""
    for launcher, rank, size, identity in _LAUNCHERS:
        number = environment.get(rank, "")
        names = [environment[name] for name in identity if name in environment]
        if number.isdecimal() and names and environment.get(size) != "1":
            return Rank(" ".join([launcher, *names]), int(number))
    return None
