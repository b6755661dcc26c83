"""Reading real files of each caller and table format."""

import numpy as np
import pytest

from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.calls import CallFilters
from sigweave.variants.reading import read_calls


@pytest.mark.parametrize(
    ("file_name", "tumor_column", "allele_count"),
    [
        ("vcf/caveman.GRCh37.vcf.gz", "TUMOUR", 3),
        ("vcf/icgc_converted_snv_indel.GRCh37.vcf.gz", "DO224602", 8649),
        ("vcf/muse.GRCh37.vcf", "TUMOR", 434),
        ("vcf/mutect2.GRCh37.vcf", "MCF10A_Carb_Low_cl2", 852),
        ("vcf/pindel.GRCh37.vcf.gz", "TUMOUR", 3),
        ("vcf/sage_purple.GRCh37.vcf.gz", "COLO829v003T", 9),
        ("vcf/strelka1_indel_extra_columns.GRCh37.vcf", "TUMOR", 91),
        ("vcf/strelka1_snv_extra_columns.GRCh37.vcf", "TUMOR", 298),
        ("vcf/strelka2_indel.GRCh38.vcf", "TUMOR", 200),
        ("vcf/varscan2.GRCh37.vcf", "TUMOR", 31),
        ("tables/gdc.GRCh38.maf", None, 150),
        ("tables/icgc_ssm.GRCh37.tsv.gz", None, 499),
        ("tables/minimal_tcga_brca.GRCh37.maf.gz", None, 1913),
        ("tables/sigprofiler_five_column.PD3851a.vcf", None, 1782),
        ("tables/sigprofiler_simple.GRCh37.txt", None, 2430),
    ],
)
def test_public_file_is_read_completely(data_directory, file_name, tumor_column, allele_count):
    path = str(data_directory / "formats" / file_name)
    filters = CallFilters(accept=["any"])

    (calls,) = read_calls([SampleFile(path, "S" if tumor_column else "")], filters)

    assert len(calls.table) + calls.excluded_counts.total() == allele_count
    assert len(calls.table) > 0.99 * allele_count
    if tumor_column and "icgc" not in file_name:
        (expected,) = read_calls([SampleFile(path, "S", tumor_column)], filters)
        assert calls.table.equals(expected.table)
        assert np.median(calls.table["allele_fraction"]) > 0.1  # a normal's would be lower
