"""A table of several samples is never read as one."""

import pytest
from support.variant_files import format_tsv

from sigweave.errors import InputError
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.reading import read_calls

SITES = ["1 3 C A", "2 5 A G", "1 10 T G", "2 9 A G"]


def count_rows(tmp_path, column, samples, column_names=()):
    """Return the row count of each of `samples` in a table with the extra `column`."""
    path = tmp_path / "table.tsv"
    lines = zip(["chrom pos ref alt", *SITES], column.split(), strict=True)
    path.write_text(format_tsv(*map(" ".join, lines)))
    (calls,) = read_calls(
        SampleFile(str(path), sample, column_names=column_names) for sample in samples.split()
    )
    return [calls.table["sample"].to_pylist().count(sample) for sample in samples.split()]


@pytest.mark.parametrize(
    ("column", "samples"),
    [
        ("Who ann ann bob bob", "ann bob"),
        ("Who ann ann bob bob", "bob"),
        ("Who 101 101 102 102", "101"),
        ("Who PD1a PD1a PD2a PD2a", "cohort"),
        ("Patient 1 2 1 2", "cohort"),
        ("Cell_line HeLa HeLa Raji Raji", "cohort"),
    ],
)
def test_unrecognised_sample_column_is_refused(tmp_path, column, samples):
    with pytest.raises(InputError, match=f"column_names.*The column {column.split()[0]} seems"):
        count_rows(tmp_path, column, samples)


@pytest.mark.parametrize(
    ("column", "sample"),
    [
        ("Transcript ENST1 ENST2 ENST1 ENST2", "T1"),
        ("Effect missense missense silent silent", "ann"),
        ("Caller mutect2 mutect2 strelka2 strelka2", "T1"),
        ("Reads 30 12 30 41", "30"),
        ("Tumor 0.1 0.2 0.3 1", "T1"),
        ("Zygosity_tumor het hom het het", "T1"),
        ("Allele A G T G", "T"),
        ("Patient P1 P1 P1 NA", "T1"),
    ],
)
def test_annotation_column_is_not_taken_for_samples(tmp_path, column, sample):
    assert count_rows(tmp_path, column, sample) == [4]


def test_column_names_assigns_or_dismisses_sample_column(tmp_path):
    column = "Who ann ann ann bob"

    assert count_rows(tmp_path, column, "ann bob", (("sample", "Who"),)) == [3, 1]
    assert count_rows(tmp_path, column, "ann", (("sample", "none"),)) == [4]


@pytest.mark.parametrize("column", ["Effect x x x x", "sample A A A A"])
def test_table_of_one_sample_is_not_given_to_several(tmp_path, column):
    with pytest.raises(InputError, match="listed for A, B, each of which would get all its rows"):
        count_rows(tmp_path, column, "A B")


def test_five_column_table_is_split_by_sheet_names(variant_loader):
    variants = variant_loader(format_tsv("1 3 S C A", "1 10 T T G"), sample="S")

    assert variants.ledger["read"].to_dict() == {"S": 1}
