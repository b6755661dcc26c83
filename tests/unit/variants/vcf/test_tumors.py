"""Classifying a VCF's sample columns as tumours and normals."""

import pytest
from support.variant_files import format_mutations, format_vcf

from sigweave.errors import InputError
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.reading import read_calls


@pytest.mark.parametrize(
    ("columns", "meta", "tumor"),
    [
        ("NORMAL TUMOR", [], ""),
        ("N tumour", [], ""),
        ("A B", ["##tumor_sample=B"], ""),
        ("A B", ["##tumor_sample=A"], "B"),
        ("A S", [], ""),
    ],
)
def test_tumor_column_is_found_by_name_header_or_sheet(variant_loader, columns, meta, tumor):
    text = format_vcf("1 3 C A,T PASS . GT 0/1 2/2", columns=columns, meta=meta)

    assert format_mutations(variant_loader(text, tumor=tumor)) == ["3C>T"]


def test_ambiguous_tumor_error_lists_columns(variant_loader):
    text = format_vcf("1 3 C A PASS . GT 0/0 0/1", "1 7 C A PASS . GT 0/1 0/0", columns="A B")

    with pytest.raises(InputError, match=r"which of A, B is the tumour of S.*column `tumor`"):
        variant_loader(text)


def test_column_without_alt_reads_is_normal(variant_loader):
    text = format_vcf(
        "1 3 C A PASS . GT:AD ./.:8,2 ./.:9,0 ./.:8,2",
        "1 7 C A PASS . GT:AD ./.:8,2 ./.:9,0 ./.:9,0",
        columns="first third second",
    )

    variants = variant_loader(text, sample="")

    assert variants.ledger["counted"].to_dict() == {"first": 2, "second": 1}


def test_named_tumor_with_only_germline_calls_needs_no_normal(variant_loader):
    text = format_vcf("1 3 C A PASS STATUS=Germline GT:AD 0/1:5,5 0/1:5,5", columns="S N")

    assert format_mutations(variant_loader(text)) == []


def test_sample_sheet_resolves_ambiguous_normals(tmp_path):
    path = tmp_path / "cohort.vcf"
    path.write_text(
        format_vcf(
            "1 3 C A PASS . GT 0/1 0/1 0/1 0/0",
            "1 7 C A PASS . GT 0/1 0/0 0/0 0/0",
            columns="A a B b",
            meta=["##normal_sample=a", "##normal_sample=b"],
        )
    )
    with pytest.raises(InputError, match="which of a, b belongs to which tumour"):
        read_calls([SampleFile(str(path))])

    (calls,) = read_calls(SampleFile(str(path), name, normal=name.lower()) for name in "AB")

    actual = calls.table.select(["sample", "pos"]).to_pydict()
    assert actual == {"sample": ["A", "B"], "pos": [7, 3]}


@pytest.mark.parametrize(
    ("records", "columns", "expected_message"),
    [
        (["1 3 C A PASS . DP 5 5 5"], "A B C", "also occur in another column"),
        (["1 3 C A PASS . GT 0/1 0/1"], "A A", "same name"),
        (["1 3 C A PASS . GT 0/1"], "NORMAL", "only a normal"),
        (["1 3 C A PASS . GT 0/1", "1 7 C A PASS . GT x"], "A", "line 4.*genotype"),
        (
            ["1 3 C A PASS . GT 0/1 ./.", "1 7 C A PASS . GT ./. 0/1"],
            "TUMOR 2:TUMOR",
            "cannot serve as sample names: TUMOR, 2:TUMOR",
        ),
    ],
)
def test_unusable_columns_raise_input_error(variant_loader, records, columns, expected_message):
    with pytest.raises(InputError, match=expected_message):
        variant_loader(format_vcf(*records, columns=columns), sample="")
