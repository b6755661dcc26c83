"""`sigweave repeat` runs a recorded config on the same inputs, and overwrites no user file."""

import shutil

import pytest
from support.results import read_published_files, read_table_bytes
from support.studies import FAST_CONFIG, write_config
from support.workflow import build_fault_options, run_cli

from sigweave.simulation.cohort import write_cohort


@pytest.fixture(scope="module")
def provenance_path(tmp_path_factory):
    directory = tmp_path_factory.mktemp("finished")
    write_cohort(directory, 6, 600, contig_count=3, contig_length=6_000_000)
    run_cli("run", write_config(directory, **FAST_CONFIG, filters={"accept": "any"}), "catalogs")
    return directory / "results/provenance.json"


def test_repeat_resumes_after_interruption(provenance_path, tmp_path):
    arguments = ["repeat", provenance_path, "repeated", "catalogs"]
    fault_plan = {"marker_directory": tmp_path, "rules": {"gather_catalogs": "interrupt"}}
    process = run_cli(*arguments, cwd=tmp_path, **build_fault_options(fault_plan))
    assert process.returncode == 130

    process = run_cli(*arguments, cwd=tmp_path)

    assert "gather catalogs" in process.stderr
    assert "count batch" not in process.stderr
    assert read_table_bytes(tmp_path / "repeated") == read_table_bytes(provenance_path.parent)


@pytest.mark.parametrize("name", ["repeated/repeated.yaml", "repeated"])
def test_repeat_does_not_overwrite_user_file(provenance_path, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("seed: 2\n")

    process = run_cli("repeat", provenance_path, tmp_path / "repeated", check=False)

    assert process.returncode == 2
    assert f"{name}: exists already" in process.stderr
    assert read_published_files(tmp_path) == {name: b"seed: 2\n"}


def test_repeat_rejects_changed_and_missing_inputs(provenance_path, tmp_path):
    input_directory = shutil.copytree(provenance_path.parents[1], tmp_path / "inputs")
    arguments = ["repeat", provenance_path, tmp_path / "repeated", "--inputs", input_directory]
    vcf_path = input_directory / "vcf/T01.vcf"

    shutil.copyfile(input_directory / "vcf/T02.vcf", vcf_path)
    assert "have changed: vcf/T01.vcf" in run_cli(*arguments, check=False).stderr
    vcf_path.unlink()
    assert f"missing from {input_directory}: vcf/T01.vcf" in run_cli(*arguments, check=False).stderr

    assert read_table_bytes(tmp_path / "repeated") == {}
