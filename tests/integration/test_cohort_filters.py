"""The filters `germline` and `max_carriers` in the workflow."""

from support.cohort_filters import write_filter_study
from support.results import read_indexed_table
from support.studies import write_config
from support.workflow import run_cli

import sigweave as sw


def test_workflow_filters_across_batches_like_api(tmp_path):
    write_filter_study(tmp_path)
    filters = {"max_carriers": 0.7, "germline": str(tmp_path / "germline.vcf")}
    config_path = write_config(
        tmp_path,
        samples="samples.csv",
        reference={"fasta": "genome.fa"},
        filters=filters,
        batches="per_sample",
    )

    run_cli("run", config_path, "catalogs")

    expected = sw.catalog(
        samples=tmp_path / "samples.csv", fasta=tmp_path / "genome.fa", filters=filters
    )
    assert read_indexed_table(tmp_path / "results/catalogs/ledger.tsv").equals(expected.ledger)
    # The VCF that all batches share is parsed once.
    assert len(list(tmp_path.glob("results/logs/index_table/*"))) == 1
