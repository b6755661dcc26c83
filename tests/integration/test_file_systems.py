"""Runs on a full or read-only file system. These tests need the right to mount."""

import os
import shutil
import subprocess
import sys

import pytest
from support.environment import REPOSITORY_ROOT, require
from support.results import read_table_bytes
from support.studies import FAST_CONFIG, write_config
from support.workflow import run_cli


@pytest.fixture
def shell_prefix():
    """A command prefix that runs a script in a private mount namespace."""
    command = ["unshare", "--mount"]
    has_unshare = shutil.which("unshare")
    require(has_unshare and subprocess.run([*command, "true"]).returncode == 0, "mounting")
    return [*command, "sh", "-ec"]


def test_full_disk_leaves_no_partial_result(study_directory, shell_prefix):
    (study_directory / "results").mkdir()
    script = """mount -t tmpfs -o size=1M none results
        "$@" || find results -type f > remaining_files
        mount -o remount,size=100M results; "$@"; cp -r results resumed"""
    config_path = write_config(study_directory, **FAST_CONFIG)
    prefix = [*shell_prefix, script, "sh"]
    process = run_cli("run", config_path, "catalogs", prefix=prefix, cwd=study_directory)

    assert "the disk is full" in process.stderr
    remaining_files = (study_directory / "remaining_files").read_text()
    assert "bases" not in remaining_files
    assert ".tsv" not in remaining_files
    run_cli("run", config_path, "catalogs")
    expected = read_table_bytes(study_directory / "results")
    assert read_table_bytes(study_directory / "resumed") == expected


def test_read_only_installation_and_home(study_directory, shell_prefix, tmp_path_factory):
    environment = {name: value for name, value in os.environ.items() if "CACHE" not in name}
    environment |= {
        "HOME": str(tmp_path_factory.mktemp("home")),
        "CHECKOUT": str(REPOSITORY_ROOT),
        "INSTALLATION": sys.prefix,
    }
    script = """for directory in "$HOME" "$CHECKOUT" "$INSTALLATION"; do
            mount --bind -o ro "$directory" "$directory"
        done; "$@" """
    config_path = write_config(study_directory, **FAST_CONFIG)
    prefix = [*shell_prefix, script, "sh"]
    run_cli("run", config_path, "exposures", prefix=prefix, env=environment, cwd=study_directory)

    assert (study_directory / "results/exposures/SBS96/exposures.tsv").exists()
    assert not list(study_directory.rglob("*.nbc"))  # kernels are code, so a study holds none
