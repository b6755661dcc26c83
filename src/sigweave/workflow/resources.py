"""The resource model, shared by SLURM requests, `sigweave check` and the partitioning of work.

Each stage declares a `ResourceEstimate` for each of its rules, as a function of the `CohortSize`.
Times are for one core of an AMD EPYC.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from math import ceil, log2
from typing import NamedTuple

MAX_JOB_SECONDS = 300  # so that an interruption loses little work
_STARTUP_SECONDS_PER_JOB = 0.08
_SNAKEMAKE_SECONDS = 2
_LIBRARY_MEMORY_MB = 170
# A request is a base plus a multiple of the estimate, which allows for its error and slow nodes.
_BASE_REQUEST_MB = 700
_BASE_REQUEST_MINUTES = 10
_MEMORY_MARGIN = 3
_TIME_MARGIN = 20


class CohortSize(NamedTuple):
    """Counted by `sigweave check`, and estimated from the start of each file during a run."""

    sample_count: int
    batch_count: int
    million_mutations: float  # with positions
    max_batch_million_mutations: float
    genome_length: int  # bases
    packed_genome_mb: float = 0


class ResourceEstimate(NamedTuple):
    """The cost of all the jobs of one rule, or of those for one alphabet or threshold."""

    rule_name: str
    job_count: int = 1
    total_seconds: float = 0
    memory_mb: float = 0  # of the largest job, without its libraries
    disk_mb: float = 0  # cache and results

    def get_request(self, attempt: int) -> dict[str, int]:
        """Return one job's `mem_mb` and `runtime` (minutes). Both grow with each `attempt`."""
        memory_mb = _BASE_REQUEST_MB + _MEMORY_MARGIN * self.memory_mb
        minutes = (
            _BASE_REQUEST_MINUTES + _TIME_MARGIN * self.total_seconds / max(self.job_count, 1) / 60
        )
        return {
            "mem_mb": round(memory_mb * 2 ** (attempt - 1)),
            "runtime": round(minutes * 3 ** (attempt - 1)),
        }


def describe_total_cost(estimates: Iterable[ResourceEstimate]) -> str:
    """Return a sentence on the jobs, CPU time, memory and disk of a whole run."""
    _, job_counts, seconds, memory_mb, disk_mb = zip(
        *(e for e in estimates if e.job_count), strict=True
    )
    overhead_seconds = _SNAKEMAKE_SECONDS + sum(job_counts) * _STARTUP_SECONDS_PER_JOB
    return (
        f"A full run takes about {sum(job_counts):,} jobs,"
        f" {(sum(seconds) + overhead_seconds) / 60:,.1f} CPU minutes,"
        f" {(_LIBRARY_MEMORY_MB + max(memory_mb)) / 1000:.1f} GB of memory in its largest job, and"
        f" {sum(disk_mb) / 1000:.2g} GB of disk."
    )


@dataclass(frozen=True)
class JobPartitioner:
    """Splits work into jobs for an executor that runs `max_parallel_jobs` at once.

    No result depends on the partition.
    """

    max_parallel_jobs: int
    min_job_seconds: float = 0.2

    def count_jobs(self, total_seconds: float, max_job_seconds: float = MAX_JOB_SECONDS) -> int:
        """Return the number of jobs for `total_seconds` of CPU time.

        No job exceeds `max_job_seconds`. Both factors are rounded to powers of two, so that
        adding a sample rarely changes the count and invalidates cached batches.
        """
        max_useful_jobs = 2 ** int(log2(max(total_seconds / self.min_job_seconds, 1)))
        parallel_jobs = min(self.max_parallel_jobs, max_useful_jobs)
        seconds_per_job = total_seconds / parallel_jobs
        return parallel_jobs * 2 ** ceil(log2(max(seconds_per_job / max_job_seconds, 1)))


# Independent of `--jobs`, so that changing that option does not invalidate cached batches.
CLUSTER_PARTITIONER = JobPartitioner(200, min_job_seconds=5)
