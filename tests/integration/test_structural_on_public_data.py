"""CN48, scars and SV32 from real callers' files, compared with published results."""

import gzip
import re
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from support.structural_inputs import (
    VCF_HEADER,
    compute_expected_cn48_label,
    count_junctions,
    sum_cn48_counts,
    sum_junction_ledger,
)

import sigweave as sw
from sigweave.genome import human


def read_rearrangement_table(data_directory, name):
    path = data_directory / f"rearrangements/{name}.gz"
    return pd.read_csv(path, sep="\t", dtype={"chrom1": str, "chrom2": str})


def format_breakend_vcf(bedpe_rows):
    """Convert one sample's BEDPE rows, in the usual strand convention, to pairs of BND records."""
    lines = [f"{VCF_HEADER} FORMAT {bedpe_rows['sample'].iloc[0]}"]
    for index, row in enumerate(bedpe_rows.itertuples()):
        breakends = {
            "a": (row.chrom1, row.start1, row.strand1),
            "b": (row.chrom2, row.start2, row.strand2),
        }
        for side, mate_side in ("ab", "ba"):
            chrom, pos, strand = breakends[side]
            mate_chrom, mate_pos, mate_strand = breakends[mate_side]
            bracket = "]" if mate_strand == "+" else "["
            mate = f"{bracket}{mate_chrom}:{mate_pos}{bracket}"
            alt = f"N{mate}" if strand == "+" else f"{mate}N"
            info = f"SVTYPE=BND;MATEID={index}{mate_side}"
            lines.append(f"chr{chrom} {pos} {index}{side} N {alt} . PASS {info} GT 0/1")
    return "\n".join(lines) + "\n"


@pytest.fixture
def breast_bedpe(data_directory):
    """Junctions of 50 breast tumours, in the BRASS strand convention."""
    return read_rearrangement_table(data_directory, "breast50.bedpe")


@pytest.fixture
def pcawg_bedpe(data_directory):
    """Junctions of 50 PCAWG tumours, in the usual strand convention."""
    return read_rearrangement_table(data_directory, "pcawg50.bedpe")


@pytest.mark.parametrize(
    ("segment_name", "matrix_name"),
    [
        ("breast34.ascat_ngs", "breast34"),
        ("lung.battenberg", "lung.battenberg"),
        ("liver44.segments", "liver44"),
    ],
)
def test_cn48_matches_published_matrix(data_directory, segment_name, matrix_name):
    directory = data_directory / "copy_number"
    expected = pd.read_csv(directory / f"{matrix_name}.CN48.tsv.gz", sep="\t", index_col=0)

    actual = sw.catalog(copy_number=directory / f"{segment_name}.tsv.gz")["CN48"]

    assert list(actual.index) == list(expected.index)
    assert actual.to_dict() == expected.to_dict()


def test_purple_copy_numbers_are_rounded_and_sample_is_named_by_file(data_directory):
    path = data_directory / "copy_number/COLO829.purple.GRCh38.tsv.gz"
    expected = Counter(
        compute_expected_cn48_label(
            row.end - row.start, round(row.majorAlleleCopyNumber), round(row.minorAlleleCopyNumber)
        )
        for row in pd.read_csv(path, sep="\t").itertuples()
    )

    catalogs = sw.catalog(copy_number=path)

    assert sum_cn48_counts(catalogs) == dict(expected)
    assert list(catalogs["CN48"]) == ["COLO829.purple.GRCh38"]


def test_scars_match_scarhrd_example(data_directory):
    catalogs = sw.catalog(copy_number=data_directory / "copy_number/scarhrd_example.GRCh38.tsv.gz")

    assert catalogs.scars.to_dict("records") == [{"loh": 25, "tai": 35, "lst": 33, "sum": 93}]


def test_centromeres_match_scarhrd(data_directory):
    table = pd.read_csv(data_directory / "copy_number/centromeres.tsv.gz", sep="\t")

    for build, expected in table.groupby("build"):
        actual = np.array(human.CENTROMERES[build]) * 1e6
        np.testing.assert_allclose(actual, expected[["centstart", "centend"]][:22])


def test_sv32_matches_published_matrix_for_every_input_form(data_directory, breast_bedpe, tmp_path):
    expected = read_rearrangement_table(data_directory, "breast50.SV32.tsv").set_index("channel")
    usual_bedpe = breast_bedpe.assign(strand2=breast_bedpe["strand2"].map({"+": "-", "-": "+"}))
    swapped_bedpe = usual_bedpe.rename(
        columns=lambda name: name.translate(str.maketrans("12", "21"))
    )
    files_by_form = {
        "BRASS strands": [breast_bedpe],
        "usual strands": [usual_bedpe],
        "higher breakpoint first": [swapped_bedpe],
        "listed from both ends": [pd.concat([usual_bedpe, swapped_bedpe])],
        "type column": [read_rearrangement_table(data_directory, "breast50.annotated.tsv")],
        "one file per sample": [rows for _, rows in breast_bedpe.groupby("sample")],
        "VCF breakends": [format_breakend_vcf(rows) for _, rows in usual_bedpe.groupby("sample")],
    }

    for form_name, files in files_by_form.items():
        actual = count_junctions(tmp_path, *files)["SV32"]

        assert list(actual.index) == list(expected.index), form_name
        assert actual.to_dict() == expected.to_dict(), form_name


def test_strand_convention_is_inferred_per_file(breast_bedpe, pcawg_bedpe, tmp_path):
    pcawg_bedpe = pcawg_bedpe.query("sample != 'SA538871'")  # has two call sets, with duplicates
    expected_deletions = pcawg_bedpe.query(
        "chrom1 == chrom2 and strand1 == '+' and strand2 == '-' and start2 - start1 >= 1000"
    )

    junctions = count_junctions(tmp_path, breast_bedpe, pcawg_bedpe).junctions

    cohort_prefixes = junctions["sample"].str[:2]
    conventions = junctions.dropna().groupby(cohort_prefixes)["strands"].agg(set)
    assert conventions.to_dict() == {"PD": {"brass"}, "SA": {"usual"}}
    actual_deletions = junctions.query("type == 'deletion' and strands == 'usual'")
    assert len(actual_deletions) == len(expected_deletions)


def test_single_tumor_gives_correct_convention_or_input_error(breast_bedpe, pcawg_bedpe, tmp_path):
    decided_count = 0
    for expected_convention, cohort in {"brass": breast_bedpe, "usual": pcawg_bedpe}.items():
        for _, rows in cohort.groupby("sample"):
            try:
                junctions = count_junctions(tmp_path, rows).junctions
            except sw.InputError as error:
                assert "bedpe_strands" in str(error)
            else:
                assert set(junctions["strands"].dropna()) <= {expected_convention}
                decided_count += 1

    assert decided_count > 20


def test_types_from_breakends_match_svtype_of_truth_set(data_directory):
    path = data_directory / "rearrangements/vcf/COLO829.truth.vcf.gz"
    lines = gzip.decompress(path.read_bytes()).decode().splitlines()
    svtypes = {"deletion": "DEL", "duplication": "DUP", "inversion": "INV", "translocation": "BND"}

    junctions = sw.catalog(rearrangements=path).junctions

    expected = [re.search(r"SVTYPE=(\w+)", lines[line - 1])[1] for line in junctions["line"]]
    assert len(junctions) == 53
    assert [svtypes[type_name] for type_name in junctions["type"]] == expected


@pytest.mark.parametrize("caller", ["manta", "gridss", "purple"])
def test_caller_junctions_match_truth_set(data_directory, caller):
    directory = data_directory / "rearrangements/vcf"
    expected = sw.catalog(rearrangements=directory / "COLO829.truth.vcf.gz").junctions

    actual = sw.catalog(rearrangements=directory / f"COLO829.{caller}.vcf.gz").junctions

    matches = expected.merge(actual, on=["chrom1", "chrom2"], suffixes=("_expected", "_actual"))
    matches = matches.query(
        "abs(pos1_expected - pos1_actual) < 100 and abs(pos2_expected - pos2_actual) < 100"
    )
    assert len(matches) == matches["line_expected"].nunique() >= 45
    assert (matches["type_expected"] == matches["type_actual"]).all()
    sample = actual["sample"][0]
    assert sample.startswith("COLO829")
    assert "T" in sample  # the tumour's column, not the normal's


def test_junctions_of_two_callers_count_once(data_directory, tmp_path):
    paths = [data_directory / f"rearrangements/vcf/COLO829.{c}.vcf.gz" for c in ("manta", "gridss")]
    sheet_path = tmp_path / "samples.csv"
    sheet_path.write_text("sample,rearrangements\n" + "".join(f"T,{path}\n" for path in paths))

    ledger = sum_junction_ledger(sw.catalog(samples=sheet_path))

    assert (ledger["counted"], ledger["duplicate"]) == (96 + 57 - 55, 55)


@pytest.mark.parametrize(
    ("file_stem", "expected_sample", "expected_ledger"),
    [
        ("HCC1143.delly", "HCC1143", {"counted": 201, "too_short": 9}),
        ("HCC1143.svaba", "HCC1143.final", {"counted": 307, "unknown_contig": 2, "too_short": 191}),
        ("delly_small", "mouse01_T", {"counted": 5, "filter:LowQual": 3}),
        ("lumpy_small", "mouse01_T", {"counted": 7, "too_short": 1}),
        ("manta_small", "mouse01_T", {"filter:MinSomaticScore": 8}),
    ],
)
def test_caller_vcf_gives_expected_sample_and_ledger(
    data_directory, file_stem, expected_sample, expected_ledger
):
    catalogs = sw.catalog(rearrangements=data_directory / f"rearrangements/vcf/{file_stem}.vcf.gz")

    assert list(catalogs["SV32"]) == [expected_sample]
    assert sum_junction_ledger(catalogs) == expected_ledger
