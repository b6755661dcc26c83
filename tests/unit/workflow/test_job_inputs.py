"""A job verifies its inputs, and writes no output from a damaged or changed one."""

import time
from pathlib import Path

import pytest
from support.cache_files import DAMAGE_FUNCTIONS, write_output

from sigweave.errors import InputError
from sigweave.results.provenance import compute_checksum
from sigweave.workflow import job as job_module
from sigweave.workflow.cache import is_intact
from sigweave.workflow.checksums import FileState
from sigweave.workflow.job import FunctionCall, Job, execute_job
from sigweave.workflow.serialization import load_value


@pytest.fixture
def job(tmp_path):
    """A job that formats the list in a cached file, and also depends on a user's file."""
    entry_directory = tmp_path / ".work/batches" / ("0" * 16)
    cached_path = str(write_output(entry_directory / "names.json", b'["list", "T01", "T02"]'))
    user_path = tmp_path / "T01.vcf"
    user_path.write_text("the content of an input file")
    input_states = {str(user_path): FileState([], compute_checksum(user_path))}
    return Job(
        call=FunctionCall("sigweave.errors.format_names", {}, input_states, tmp_path),
        named_inputs={"names": cached_path},
        input_paths=[cached_path, str(user_path)],
        outputs={"text": entry_directory / "text.json"},
        log_path=tmp_path / "job.log",
        working_directory=tmp_path,
    )


def test_job_writes_output_with_record(job):
    execute_job(job)

    assert load_value(job.outputs["text"]) == "T01, T02"
    assert is_intact(job.outputs["text"])


@pytest.mark.parametrize("damage", DAMAGE_FUNCTIONS)
def test_damaged_cached_input_is_removed(job, damage):
    cached_path = Path(job.input_paths[0])
    damage(cached_path)

    with pytest.raises(InputError, match=r"names\.json: this cached file was damaged"):
        execute_job(job)

    assert not cached_path.exists()
    assert not job.outputs["text"].exists()


@pytest.mark.parametrize("damage", DAMAGE_FUNCTIONS)
@pytest.mark.parametrize("is_during_job", [False, True])
def test_changed_user_file_gives_no_output(job, monkeypatch, damage, is_during_job):
    user_path = Path(job.input_paths[1])
    if is_during_job:
        time.sleep(0.02)  # longer than a tick of the kernel's clock
        monkeypatch.setattr(job_module, "resolve_member", lambda _: lambda names: damage(user_path))
    else:
        damage(user_path)

    with pytest.raises(InputError, match=r"T01\.vcf: was changed during the run"):
        execute_job(job)

    assert not list(job.outputs["text"].parent.glob("*text*"))
