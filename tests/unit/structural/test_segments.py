"""Reading, filtering and CN48 classification of copy number segments."""

import pytest
from support.structural_inputs import VCF_HEADER, count_segments, sum_cn48_counts

import sigweave as sw


def test_headerless_ascat_ngs_file_is_read(tmp_path):
    catalogs = count_segments(tmp_path, "1,1,10,500,2,1,3,1\n2,23,10,500,2,1,2,0\n", header="")

    assert sum_cn48_counts(catalogs) == {"2:LOH:0-100kb": 1, "3-4:het:0-100kb": 1}


@pytest.mark.parametrize(
    ("copy_number_columns", "expected"),
    [
        ("tcn.em lcn.em", {"1:LOH:0-100kb": 1, "3-4:LOH:0-100kb": 1}),  # FACETS
        ("CNt B", {"1:LOH:0-100kb": 1, "3-4:het:0-100kb": 1}),  # Sequenza
        ("total minor", {"1:LOH:0-100kb": 1}),
    ],
)
def test_missing_minor_copy_number_follows_cosmic(tmp_path, copy_number_columns, expected):
    header = f"sample chrom start end {copy_number_columns}\n"

    catalogs = count_segments(tmp_path, "A 1 1 9 3 NA\nA 2 1 9 1 NA\nA 3 1 9 NA NA\n", header)

    assert sum_cn48_counts(catalogs) == expected


@pytest.mark.parametrize(
    ("invalid_row", "expected_reason"),
    [
        ("A 1 500 2000 3 1", "overlap"),
        ("A 1 1 1000 2 1", "duplicate"),
        ("A 1 9000 8000 2 1", "reversed"),
        ("A 1 8000 9000 2 -1", "negative_copy_number"),
        ("A 1 8000 9000 NA 1", "no_copy_number"),
        ("A chrUn_1 1 9 2 1", "unknown_contig"),
    ],
)
def test_invalid_segment_is_recorded_in_ledger(tmp_path, invalid_row, expected_reason):
    valid_rows = "".join(f"A {chrom} 1 1000 2 1\n" for chrom in range(1, 21))

    ledger = count_segments(tmp_path, f"{valid_rows}{invalid_row}\n").copy_number_ledger.loc["A"]

    assert ledger[ledger > 0].to_dict() == {"read": 21, "counted": 20, expected_reason: 1}


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        (
            "".join(f"A 1 {start} 2000 2 1\n" for start in range(9)),
            "line 3: this and many other segments overlap",
        ),
        ("A 1 1000 1 2 1\n" * 5, "line 2: .* end before they start"),
        ("A 1 1 9 -0.7 -1.2\n" * 5, "line 2: .* not log ratios"),
        ("A 2L 1 9 2 1\n" * 5, "line 2: .* unknown chromosome"),
        ("A 1 1 9 two 1\n", "line 2: 'two' is not a plain number"),
        ("A 1 -1 9 2 1\n", "line 2: '-1' is not a valid position"),
        ("=A 1 1 9 2 1\n", "line 2: a spreadsheet would run"),
        ("A 1 1 9 2 1\nTotal  1 9 2 1\n", "line 3: the row 'Total' is not a segment"),
        ("", "no rows"),
    ],
)
def test_invalid_segment_file_raises_input_error(tmp_path, rows, expected_message):
    with pytest.raises(sw.InputError, match=expected_message):
        count_segments(tmp_path, rows)


def test_log_ratio_file_raises_input_error(tmp_path):
    with pytest.raises(sw.InputError, match="line 1: has no allele-specific copy number columns"):
        count_segments(tmp_path, "A 1 1 9 0.3\n", header="ID chrom loc.start loc.end seg.mean\n")


def test_second_state_is_read_beside_total_copy_number(tmp_path):
    header = "sample chrom start end total minor nMaj2_A nMin2_A\n"

    catalogs = count_segments(tmp_path, "A 1 1 9 2 1 3 0\nA 2 1 9 2 1 NA NA\n", header)

    assert sum_cn48_counts(catalogs) == {"2:het:0-100kb": 2, "3-4:LOH:0-100kb": 1}


def test_fractional_total_is_rounded_before_alleles(tmp_path):
    header = "chromosome start end copyNumber minorAlleleCopyNumber majorAlleleCopyNumber\n"
    rows = "1 1 9 2.2 0.6 1.6\n2 1 9 1.3 0.6 0.7\n3 1 9 0.7 0.3 0.4\n4 1 9 -0.8 0 -0.8\n"
    rows += "5 1 9 2.8 1.4 1.4\n"

    counts = sum_cn48_counts(count_segments(tmp_path, rows, header))

    assert {label.removesuffix(":0-100kb"): count for label, count in counts.items()} == {
        "0:homdel": 1,
        "1:LOH": 2,
        "2:het": 1,
        "3-4:het": 1,
    }


def test_two_callers_columns_must_agree_or_be_chosen(tmp_path):
    header = "chrom start end nMajor nMinor C M\n"
    equal_row = "1 1 9 2 1 3 1\n"
    rows = f"{equal_row}2 1 9 2 1 2 0\n"

    assert sum_cn48_counts(count_segments(tmp_path, equal_row, header)) == {"3-4:het:0-100kb": 1}
    with pytest.raises(sw.InputError, match=r"line 3: .*major: nMajor.* or .*minor: M, total: C"):
        count_segments(tmp_path, rows, header)
    catalogs = count_segments(tmp_path, rows, header, column_names={"minor": "M", "total": "C"})
    assert sum_cn48_counts(catalogs) == {"2:LOH:0-100kb": 1, "3-4:het:0-100kb": 1}


@pytest.mark.parametrize(
    ("sample_column", "second_start"),
    [("Lesion", 1), ("Tumour_name", 1000)],  # found by overlaps, and by its name
)
def test_unknown_sample_column_is_never_pooled(tmp_path, sample_column, second_start):
    header = f"segment {sample_column} chrom start end major minor\n"
    rows = "s1 A1 1 1 500 1 1\ns2 A1 2 1 500 1 1\n"
    rows += f"s3 B2 1 {second_start} 2000 1 1\ns4 B2 2 {second_start} 2000 1 1\n"

    with pytest.raises(
        sw.InputError, match=f"{sample_column} seems to name several samples: A1, B2"
    ):
        count_segments(tmp_path, rows, header)
    catalogs = count_segments(tmp_path, rows, header, column_names={"sample": sample_column})
    assert catalogs["CN48"].sum().to_dict() == {"A1": 2, "B2": 2}


def test_gdc_aliquots_are_samples(tmp_path):
    header = "GDC_Aliquot Chromosome Start End Major_Copy_Number Minor_Copy_Number\n"

    catalogs = count_segments(tmp_path, "a-1 1 1 9 1 1\nb-2 1 1 9 2 1\nb-2 2 1 9 1 1\n", header)

    assert catalogs["CN48"].sum().to_dict() == {"a-1": 1, "b-2": 2}


def test_segment_ids_are_not_read_as_samples(tmp_path):
    rows = "".join(f"seg{chrom} {chrom} 1 9 1 1\n" for chrom in range(1, 6))

    with pytest.raises(sw.InputError, match="ID differs in every row"):
        count_segments(tmp_path, rows, header="ID chrom start end major minor\n")


@pytest.mark.parametrize(("accept", "expected_count"), [("PASS", 2), ("cnvQual", 3)])
def test_vcf_segment_counts_if_it_passes_or_is_neutral(tmp_path, accept, expected_count):
    rows = "".join(
        f"{chrom} 1 . N <CNV> . {label} END=9;TCN_EM=2;LCN_EM=1\n"
        for chrom, label in enumerate(["PASS", "neutral", "cnvQual"], start=1)
    )

    catalogs = count_segments(tmp_path, rows, f"{VCF_HEADER}\n", filters={"accept": accept})

    ledger = catalogs.copy_number_ledger.loc["segments"]
    assert ledger["counted"] == expected_count
    assert ledger.get("filter:cnvQual", 0) == 3 - expected_count


def test_vcf_tumor_columns_are_separate_samples(tmp_path):
    header = f"{VCF_HEADER} FORMAT A Normal B\n"
    rows = "1 1 . N <CNV> . . END=9 CN:MCN 3:1 2:1 1\n2 1 . N <CNV> . . END=9 CN:MCN 2:1 2:1 .\n"

    ledger = count_segments(tmp_path, rows, header).copy_number_ledger

    assert ledger["counted"].to_dict() == {"A": 2, "B": 1}


def test_vcf_without_records_has_no_segments(tmp_path):
    catalogs = count_segments(tmp_path, "", f"{VCF_HEADER} FORMAT A\n")

    assert catalogs["CN48"].sum().to_dict() == {"A": 0}


@pytest.mark.parametrize(
    ("sample_columns", "record_end", "expected_message"),
    [
        ("A", "END=9 GT:CN 0/1:3", "line 3: has no allele-specific .* keys are END, GT, CN"),
        ("A", ". CN:MCN 3:1", "line 3: .* neither END nor SVLEN"),
        ("A", "END=9 CN:MCN three:1", "line 3: 'three' is not a plain number"),
        ("A B", "END=9 CN:MCN 3:1 2:1", "B has no altered segment, and may be a normal"),
        ("A A", "END=9 CN:MCN 3:1 3:1", "two columns are named A"),
        ("NORMAL", "END=9 CN:MCN 2:1", "has only the normal"),
    ],
)
def test_invalid_vcf_raises_input_error(tmp_path, sample_columns, record_end, expected_message):
    header = f"{VCF_HEADER} FORMAT {sample_columns}\n"

    with pytest.raises(sw.InputError, match=expected_message):
        count_segments(tmp_path, f"1 1 . N <CNV> . . {record_end}\n", header)
