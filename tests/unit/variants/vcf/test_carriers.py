"""Which alleles of a VCF a tumour carries, and whether they are somatic and pass the filters."""

import pytest
from support.variant_files import count_outcomes, format_mutations, format_vcf

from sigweave.errors import InputError


@pytest.mark.parametrize(("columns", "tumor"), [("NORMAL TUMOUR", ""), ("A B", "B")])
def test_single_tumor_without_genotypes_carries_every_allele(variant_loader, columns, tumor):
    text = format_vcf("1 3 C A PASS . GT ./. ./.", "1 7 C A PASS . DP 3 4", columns=columns)

    assert format_mutations(variant_loader(text, tumor=tumor)) == ["3C>A", "7C>A"]


def test_record_counts_for_tumors_that_have_data_in_it(variant_loader):
    text = format_vcf(
        "1 3 C A PASS . GT 0/1 ./. 0/0",
        "1 7 C A,T PASS . GT 0/2 1|1 0/0",
        "1 10 T A weak . GT 0/0 0/0 0/1",
        "1 13 G A PASS . GT 0/0 0/0 0/1",
        "1 16 C A PASS . GT ./. ./. ./.",
        columns="A B C",
    )

    ledger = variant_loader(text, sample="").ledger

    actual = ledger[["read", "counted", "not_in_tumor", "filter:weak"]].T.to_dict("list")
    assert actual == {"A": [6, 2, 4, 0], "B": [5, 1, 4, 0], "C": [6, 1, 4, 1]}


def test_mutect2_alleles_are_assigned_by_read_counts(variant_loader):
    text = format_vcf(
        "1 3 C A PASS . GT:AD:AF 0/1:9,0:0.05 0/1:9,4:0.3 0/0:9,0:0.05",
        columns="A B N",
        meta=["##source=Mutect2", "##normal_sample=N", "##tumor_sample=A", "##tumor_sample=B"],
    )

    assert variant_loader(text, sample="").ledger["counted"].to_dict() == {"A": 0, "B": 1}


def test_varscan_status_applies_and_muse_tier_can_be_accepted(variant_loader):
    text = format_vcf(
        "1 3 C A PASS SS=1",
        "1 7 C A PASS DP=3;SS=2",
        "1 9 A G Tier1 SS=2",
        meta=["##source=VarScan2"],
    )

    by_default = variant_loader(text)
    with_tier = variant_loader(text, accept=["Tier1"])

    assert count_outcomes(by_default) == {"counted": 1, "not_somatic": 1, "filter:Tier1": 1}
    assert count_outcomes(with_tier) == {"counted": 2, "not_somatic": 1}


@pytest.mark.parametrize("status", ["Germline", "LikelySomatic"])
@pytest.mark.parametrize(
    ("normal_reads", "expected_count"), [("96,4", 2), ("14,1", 2), ("93,7", 1), ("50,50", 1)]
)
def test_normal_reads_replace_status_of_merged_record(
    variant_loader, status, normal_reads, expected_count
):
    text = format_vcf(
        f"1 3 C A PASS STATUS={status} GT:AD 0/1:5,5 0/1:5,5 0/1:6,4 0/1:{normal_reads}",
        "1 7 C A PASS STATUS=StrongSomatic GT:AD 0/1:5,5 0/0:9,0 ./.:. ./.:.",
        "1 8 C A PASS STATUS=StrongSomatic GT:AD ./.:. ./.:. 0/1:5,5 0/0:9,0",
        columns="A A-match B B-match",
        meta=["##bcftools_mergeVersion=1.16"],
    )

    assert variant_loader(text, sample="").ledger["counted"]["B"] == expected_count


def test_octopus_header_does_not_exclude_calls_of_another_caller(variant_loader):
    text = format_vcf(
        "1 3 C A PASS . GT:GQ:DP:MQ:PS:PQ 0|1:99:50:60:3:100 ./.:.:.:.:.:.",
        "1 7 C A PASS . GT:AD:PS ./.:.:. 0|1:5,5:7",
        columns="A B",
        meta=["##INFO=<ID=SOMATIC,Number=0>", "##FORMAT=<ID=MAP_HF,Number=.>"],
    )

    assert variant_loader(text, sample="").ledger["counted"].to_dict() == {"A": 0, "B": 1}


def test_genotypes_of_control_column_can_be_ignored(variant_loader):
    text = format_vcf(
        "1 3 C A PASS . GT:AD 0/0:9,0", "1 7 C A PASS . GT:AD ./.:0,0", columns="bulk"
    )

    assert count_outcomes(variant_loader(text)) == {"not_in_tumor": 2}
    assert count_outcomes(variant_loader(text, genotypes=False)) == {"counted": 2}


@pytest.mark.parametrize(
    ("records_from_alt", "columns", "expected"),
    [
        (["A,T PASS AS_FilterStatus=SITE|weak,near"], "", {"counted": 1, "filter:weak": 1}),
        (
            ["A PASS AS_FilterStatus=weak|SITE", "T PASS AS_FilterStatus=."],
            "",
            {"counted": 1, "filter:weak": 1},
        ),
        (
            ["A PASS . GT:FT 0/1:q10", "T PASS . GT:FT 0/1:PASS"],
            "S",
            {"counted": 1, "filter:q10": 1},
        ),
        (["A PASS SOMATIC GT 0|0|1", "T PASS . GT 0|1"], "S", {"counted": 1, "not_somatic": 1}),
        (["A PASS SOMATIC GT 0/0 0/1", "T PASS . GT:DP 0/0:9 0/1:9"], "N S", {"counted": 2}),
        (["A,T PASS SOMATIC GT 0|1 0|1|2"], "NORMAL S", {"counted": 1, "not_somatic": 1}),
        (
            ["A PASS . GT:AD 0/1:5,5", "T PASS . GT:AD ./.:9,1"],
            "S",
            {"counted": 1, "not_in_tumor": 1},
        ),
        (["A PASS . GT:AD:DP ./.:.:."], "S", {"not_in_tumor": 1}),
        (["A", "T/G", "-T/+A"], "", {"counted": 1, "ambiguous_allele": 2}),
    ],
)
def test_alleles_at_one_site_are_filtered_individually(
    variant_loader, records_from_alt, columns, expected
):
    text = format_vcf(*(f"1 3 C {record}" for record in records_from_alt), columns=columns)

    assert count_outcomes(variant_loader(text)) == expected


def test_filter_status_for_wrong_allele_count_raises_input_error(variant_loader):
    text = format_vcf("1 3 C A PASS AS_FilterStatus=SITE|weak")

    with pytest.raises(InputError, match=r"line 3.*unclear which failed"):
        variant_loader(text, sample="")
