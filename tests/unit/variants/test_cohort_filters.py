"""The filters `germline` and `max_carriers`."""

import pytest
from support.cohort_filters import write_filter_study
from support.variant_files import format_vcf

import sigweave as sw


@pytest.fixture
def catalog_inputs(tmp_path):
    write_filter_study(tmp_path)
    return {"samples": tmp_path / "samples.csv", "fasta": tmp_path / "genome.fa"}


def test_ledger_counts_germline_and_recurrent_calls(tmp_path, catalog_inputs):
    filters = {"max_carriers": 0.7, "germline": str(tmp_path / "germline.vcf")}

    catalogs = sw.catalog(**catalog_inputs, filters=filters)

    assert catalogs.ledger[["counted", "recurrent", "germline"]].to_dict("list") == {
        "counted": [2, 2, 1, 1],
        "recurrent": [1, 1, 1, 1],
        "germline": [0, 0, 0, 1],
    }
    assert catalogs["SBS96"].loc["C[C>T]A", "c"] == 1  # beside a germline SNP, so not a doublet


def test_call_in_single_patient_is_not_recurrent(catalog_inputs):
    catalogs = sw.catalog(**catalog_inputs, filters={"max_carriers": 0})

    assert list(catalogs.ledger["recurrent"]) == [2, 1, 1, 2]


def test_germline_file_of_different_build_raises_input_error(tmp_path, catalog_inputs):
    germline_path = tmp_path / "germline.vcf"
    germline_path.write_text(format_vcf(*(f"1 {pos} A G" for pos in (10, 11, 12, 13, 15, 17))))

    with pytest.raises(sw.InputError, match=r"germline\.vcf: REF differs"):
        sw.catalog(**catalog_inputs, filters={"germline": germline_path})
