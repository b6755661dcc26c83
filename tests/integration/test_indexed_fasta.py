"""Workflow runs that read an indexed FASTA in place."""

import gzip

import pysam
from support.results import read_table_bytes
from support.studies import FAST_CONFIG, write_config
from support.text_files import get_directory_size
from support.workflow import run_cli


def test_indexed_fasta_is_not_copied_and_study_can_be_moved(study_directory, tmp_path_factory):
    run_cli("run", write_config(study_directory, **FAST_CONFIG, output="packed"), "catalogs")
    fasta = study_directory / "indexed.fa"
    fasta.write_bytes(gzip.decompress((study_directory / "genome.fa.gz").read_bytes()))
    pysam.faidx(str(fasta))
    config = FAST_CONFIG | {"reference": {"fasta": fasta.name}, "sigma": None}
    # `doublets` differs from the last run, so that run has to read the FASTA again.
    run_cli("run", write_config(study_directory, **config, doublets="keep"), "catalogs")

    moved_directory = study_directory.rename(tmp_path_factory.mktemp("moved") / "study")
    run_cli("run", write_config(moved_directory, **config), "catalogs")

    expected_tables = read_table_bytes(moved_directory / "packed")
    assert read_table_bytes(moved_directory / "results") == expected_tables
    assert get_directory_size(moved_directory / "results/.work/genome") < 20_000
