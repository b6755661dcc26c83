"""Normalising alleles into mutations, and accounting for every allele in the ledger."""

import pytest
from support.variant_files import count_outcomes, format_mutations, format_vcf

from sigweave.errors import InputError
from sigweave.genome.annotation import read_callable_regions
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.normalise import normalise_variants
from sigweave.variants.reading import read_calls


@pytest.mark.parametrize(
    ("records", "expected_mutations", "expected_outcomes"),
    [
        (["chr1 3 C A", "chrM 2 C T"], ["3C>A", "2C>T"], {"counted": 2}),
        (["1 3 c a"], ["3C>A"], {"counted": 1}),
        (["1 3 C A", "1 5 A G"], ["3C>A"], {"counted": 1, "ref_mismatch": 1}),
        (["1 21 G A", "1 1 G A"], [], {"unknown_context": 2}),
        (["1 23 CT AA"], [], {"unknown_context": 1}),
        (["9 3 C A", "1 99 C A", "1 0 C A"], [], {"unknown_contig": 1, "outside_contig": 2}),
        (
            ["1 3 C A .", "1 5 T A ", "1 7 C A weak;near"],
            ["3C>A", "5T>A"],
            {"counted": 2, "filter:weak": 1},
        ),
        (["1 3 C T,A"], ["3C>A", "3C>T"], {"counted": 2}),
        (["1 7 CC TC", "1 9 ATT AT"], ["7C>T", "10T>"], {"counted": 2}),
        (["1 3 C *,<DEL>,A,<NON_REF>,C[2:5[,.C"], ["3C>A"], {"counted": 1, "symbolic_allele": 5}),
        (["1 3 C C", "1 3 C .", "1 3 C N"], [], {"no_change": 2, "ambiguous_allele": 1}),
        (["1 3 C A", "1 3 C A", "1 2 AC AA"], ["3C>A"], {"counted": 1, "duplicate": 2}),
        (["1 18 ACA A", "1 13 GAC G"], ["14AC>"], {"counted": 1, "duplicate": 1}),
        (["1 1 GA A", "1 1 G TG"], ["1G>", "1>T"], {"counted": 2}),
        ([], [], {}),
    ],
)
def test_alleles_are_normalised_or_excluded(
    variant_loader, records, expected_mutations, expected_outcomes
):
    variants = variant_loader(format_vcf(*records))

    assert format_mutations(variants) == expected_mutations
    assert count_outcomes(variants) == expected_outcomes
    assert list(variants.ledger.index) == ["S"]


@pytest.mark.parametrize(
    ("records", "expected_kinds"),
    [
        (["1 7 CC TT"], ["doublet"] * 2),
        (["1 8 C T", "1 7 C T"], ["doublet"] * 2),
        (["1 6 A G", "1 7 CC TT"], ["longer_run"] * 3),
        (["1 6 ACC GCT"], ["single"] * 2),
        (["1 6 ACC GG"], ["complex"]),
    ],
)
def test_kind_depends_on_adjacent_bases_not_on_records(variant_loader, records, expected_kinds):
    variants = variant_loader(format_vcf(*records))

    assert list(variants.mutations["kind"]) == expected_kinds


@pytest.mark.parametrize(
    ("first_cell", "second_cell", "expected_kind"),
    [
        ("GT:PS 0|1:7", "GT:PS 1|0:7", "single"),
        ("GT:PGT:PID 0/1:0|1:a", "GT:PGT:PID 0/1:1|0:a", "single"),
        ("GT:PS 0|1:7", "GT:PS 0|1:7", "doublet"),
        ("GT:PS 0|1:7", "GT:PS 1|1:7", "doublet"),
        ("GT:PS 0|1:2", "GT:PS 1|0:8", "doublet"),
        ("GT 0/1", "GT 1/0", "doublet"),
    ],
)
def test_adjacent_substitutions_form_doublet_unless_phased_in_trans(
    variant_loader, first_cell, second_cell, expected_kind
):
    text = format_vcf(f"1 7 C T PASS . {first_cell}", f"1 8 C T PASS . {second_cell}", columns="S")

    assert list(variant_loader(text).mutations["kind"]) == [expected_kind] * 2


def test_allele_in_two_files_of_one_sample_is_duplicate(variant_loader):
    variants = variant_loader(format_vcf("1 3 C A"), format_vcf("1 3 C A"))

    assert count_outcomes(variants) == {"counted": 1, "duplicate": 1}


def test_regions_keep_or_exclude_whole_runs(variant_loader, small_genome, tmp_path):
    include_path = tmp_path / "include.bed"
    exclude_path = tmp_path / "exclude.bed"
    include_path.write_text("track name=x\nchr1\t2\t8\n1\t9\t12\n")
    exclude_path.write_text("1 9 10\n")
    regions = read_callable_regions(small_genome, include_path, exclude_path)
    text = format_vcf("1 3 C A", "1 7 CC TT", "1 10 T A", "1 12 T A", "1 14 A C")

    variants = variant_loader(text, regions=regions)

    assert format_mutations(variants) == ["3C>A", "7C>T", "8C>T", "12T>A"]
    assert count_outcomes(variants)["outside_regions"] == 2


def test_equal_file_names_without_tumor_name_raise_input_error(tmp_path, small_genome):
    sources = []
    for directory in (tmp_path / "A", tmp_path / "B"):
        directory.mkdir()
        (directory / "snvs.vcf").write_text(format_vcf("1 3 C A PASS . DP 9", columns="SAMPLE"))
        sources.append(SampleFile(str(directory / "snvs.vcf")))

    with pytest.raises(InputError, match=r"B/snvs.vcf: this file and .*A/snvs.vcf contain no tumo"):
        normalise_variants(read_calls(sources), small_genome)
