"""Two runs that have one output directory."""

import json
import sys

from support.results import read_indexed_table
from support.studies import FAST_CONFIG, copy_inputs, write_config
from support.workflow import build_fault_options, run_cli


def test_second_run_from_different_directory_is_rejected(study_directory, tmp_path_factory):
    scratch_directory = tmp_path_factory.mktemp("scratch")
    second_study = copy_inputs(study_directory, scratch_directory / "study")
    output_directory = study_directory / "results"
    second_config_path = write_config(second_study, **FAST_CONFIG, output=str(output_directory))
    second_command = [sys.executable, "-m", "sigweave", "run", str(second_config_path), "catalogs"]
    outcome_path = scratch_directory / "outcome.json"
    # A job of the first run waits for the second run, so the two certainly overlap.
    code = f"""
import subprocess
process = subprocess.run({second_command}, capture_output=True, text=True, timeout=300)
Path({str(outcome_path)!r}).write_text(json.dumps([process.returncode, process.stderr]))
"""
    fault_plan = {
        "rules": {"count_batch": "run_code"},
        "marker_directory": scratch_directory,
        "code": code,
    }
    config_path = write_config(study_directory, **FAST_CONFIG)
    first_run = run_cli("run", config_path, "catalogs", **build_fault_options(fault_plan))

    exit_status, stderr = json.loads(outcome_path.read_text())
    assert stderr.startswith(f"Error: {output_directory}: another run is using this directory.")
    assert len(stderr.splitlines()) == 1
    assert exit_status == 2
    assert first_run.returncode == 0, first_run.stderr
    assert read_indexed_table(output_directory / "catalogs/SBS96.tsv").shape == (96, 6)
