"""The number of jobs into which work is split."""

from sigweave.workflow.resources import CLUSTER_PARTITIONER, JobPartitioner


def test_long_work_uses_every_core():
    assert [JobPartitioner(core_count).count_jobs(100) for core_count in (1, 2, 6)] == [1, 2, 6]


def test_short_work_uses_fewer_jobs_than_cores():
    assert JobPartitioner(64).count_jobs(0.1) == 1
    assert JobPartitioner(64).count_jobs(2) == 8
    assert CLUSTER_PARTITIONER.count_jobs(2) == 1


def test_no_job_exceeds_max_job_seconds():
    assert JobPartitioner(3).count_jobs(100, max_job_seconds=10) == 12


def test_job_count_changes_only_when_work_doubles():
    assert len({CLUSTER_PARTITIONER.count_jobs(seconds) for seconds in range(1, 1000)}) == 8
