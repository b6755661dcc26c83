"""The terminal output survives logs that vanish, and events that it cannot handle."""

from logging import ERROR, makeLogRecord
from pathlib import Path

import pytest
from snakemake_interface_logger_plugins.common import LogEvent

from snakemake_logger_plugin_sigweave import LogHandler


@pytest.fixture
def handler():
    return LogHandler(common_settings=None, settings=None)


def build_failure_record(log_path):
    details = {"rule_name": "pack_genome", "log": [log_path], "rule_msg": "it is 'CANCELLED'"}
    return makeLogRecord({"event": LogEvent.JOB_ERROR, "levelno": ERROR, **details})


def test_failure_is_reported_if_a_retry_deletes_its_log(handler, tmp_path, monkeypatch, capsys):
    log_path = tmp_path / "pack_genome.log"
    log_path.write_text("started")
    read_text = Path.read_text

    def delete_and_read(path, **options):
        log_path.unlink(missing_ok=True)
        return read_text(path, **options)

    monkeypatch.setattr(Path, "read_text", delete_and_read)
    handler.emit(build_failure_record(log_path))

    assert "pack_genome failed: SLURM says that it was CANCELLED" in capsys.readouterr().err


def test_error_in_one_event_does_not_reach_the_logging_thread(handler, tmp_path, capsys):
    handler.emit(build_failure_record(tmp_path))

    assert "IsADirectoryError" in capsys.readouterr().err
