"""Allele fractions and depths from FORMAT and INFO, and the filters on them."""

import numpy as np
import pytest
from support.variant_files import PLAIN_HEADER, count_outcomes, format_tsv, format_vcf

from sigweave.errors import InputError


@pytest.mark.parametrize(
    "format_and_cell",
    [
        "AD 16,4",
        "AF:DP 0.2:20",
        "DP:AU:CU 20:4,5:16,17",
        "TAR:TIR 16,1:4,1",
        "RD:AD:FREQ 16:4:20%",
        "PU:NU:PR:NR 1:3:9:11",
        "FAZ:FCZ:FGZ:FTZ:RAZ:RCZ:RGZ:RTZ 1:8:0:0:3:8:0:0",
    ],
)
def test_read_filters_apply_to_each_format(variant_loader, format_and_cell):
    """Each cell has 4 ALT reads at a depth of 20."""
    text = format_vcf(f"1 3 C A PASS . {format_and_cell}", columns="TUMOR")

    def count_with_filters(**filters):
        return count_outcomes(variant_loader(text, **filters))

    assert count_with_filters(min_depth=20, min_allele_fraction=0.2) == {"counted": 1}
    assert count_with_filters(min_depth=21) == {"low_depth": 1}
    assert count_with_filters(min_allele_fraction=0.21) == {"low_allele_fraction": 1}


@pytest.mark.parametrize(
    ("record_from_alt", "columns", "expected"),
    [
        ("A,T PASS . GT:LAA:LAD 0/2:2:15,5", "TUMOR", [0.25]),
        ("A,T PASS . GT:AF 0|1|2:0.5,0.375,0.125", "TUMOR", [0.375, 0.125]),
        ("A,T PASS AF=0.375,0.125;DP=8", "", [0.375, 0.125]),
        ("A PASS AF=0.25;DP=8 GT 0/1", "TUMOR", [0.25]),
        ("A PASS AF=0.5;AN=2 GT 0/1", "TUMOR", [np.nan]),
    ],
)
def test_allele_fraction_is_read_per_allele(variant_loader, record_from_alt, columns, expected):
    variants = variant_loader(format_vcf(f"1 3 C {record_from_alt}", columns=columns))

    np.testing.assert_array_equal(variants.mutations["allele_fraction"], expected)


def test_max_allele_fraction_keeps_calls_without_fraction(variant_loader):
    text = format_vcf("1 3 C A PASS VAF=0.2", "1 7 C A PASS VAF=0.95", "1 10 T A PASS .")

    variants = variant_loader(text, max_allele_fraction=0.9)

    assert count_outcomes(variants) == {"counted": 2, "high_allele_fraction": 1}


def test_read_filter_without_values_raises_input_error(variant_loader):
    with pytest.raises(InputError, match=r"none of its calls has a depth.*min_depth"):
        variant_loader(format_vcf("1 3 C A PASS VAF=0.2", "1 10 T A PASS ."), min_depth=5)
    with pytest.raises(InputError, match="max_allele_fraction"):
        variant_loader(format_tsv(PLAIN_HEADER, "S 1 3 C A"), max_allele_fraction=0.9)
