"""Counts of homologous recombination deficiency scars."""

from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np
import pytest
from support.structural_inputs import count_segments, format_autosome_rows, sum_cn48_counts

import sigweave as sw

# The centromere of chromosome 9 starts at 47 Mb in GRCh37 and at 42 Mb in GRCh38. The imbalance of
# sample A ends between these, so it is telomeric only in GRCh37. That of B is telomeric in both.
CHR9_ROWS = (
    "A 9 1 44000000 2 1\n"
    "A 9 44000001 130000000 1 1\n"
    "B 9 1 20000000 2 1\n"
    "B 9 20000001 130000000 1 1\n"
    + format_autosome_rows("A", omitted_chromosomes=[9])
    + format_autosome_rows("B", omitted_chromosomes=[9, 14, 17])
)


class Segment(NamedTuple):
    start: int
    end: int
    major: int

    @property
    def length(self):
        return self.end - self.start


def merge_segments(segments):
    runs = [list(run) for _, run in groupby(segments, key=lambda segment: segment.major)]
    return [Segment(run[0].start, run[-1].end, run[0].major) for run in runs]


def count_expected_lst(arm):
    """Follow scarHRD literally: remove the first segment under 3 Mb, merge, and repeat."""
    arm = merge_segments(arm)
    while short_segments := [segment for segment in arm if segment.length < 3e6]:
        arm.remove(short_segments[0])
        arm = merge_segments(arm)
    return sum(
        min(left.length, right.length) >= 1e7 and right.start - left.end < 3e6
        for left, right in pairwise(arm)
    )


def test_lst_count_matches_iterative_algorithm(tmp_path):
    rng = np.random.default_rng(1)
    rows = ""
    expected = {}
    for sample in [f"S{index}" for index in range(40)]:
        # The q arm of chromosome 2, starting with a segment of 10 Mb.
        megabases = rng.choice([1, 2, 4, 11], rng.integers(10))
        majors = [1, *rng.integers(1, 4, len(megabases))]
        bounds = np.cumsum([96, 10, *megabases]) * 10**6
        arm = list(map(Segment, bounds[:-1], bounds[1:], majors, strict=True))
        rows += "".join(f"{sample} 2 {start} {end} {major} 1\n" for start, end, major in arm)
        rows += format_autosome_rows(sample, omitted_chromosomes=[2])
        expected[sample] = count_expected_lst(arm)

    scars = count_segments(tmp_path, rows, build="GRCh38").scars

    assert scars["lst"].to_dict() == expected
    assert len({*expected.values()}) > 2


def test_scar_count_is_missing_only_if_builds_disagree(tmp_path):
    catalogs = count_segments(tmp_path, CHR9_ROWS)

    assert catalogs.scars["tai"].to_dict() == {"A": None, "B": 1}
    assert catalogs.quality["flags"].to_dict() == {"A": "no_scar_counts", "B": ""}


@pytest.mark.parametrize(("build", "expected_tai"), [("hg19", 1), ("GRCh38", 0)])
def test_scars_use_configured_build(tmp_path, build, expected_tai):
    scars = count_segments(tmp_path, CHR9_ROWS, build=build).scars

    assert scars.loc["A", "tai"] == expected_tai


def test_build_is_inferred_from_segment_ends_of_other_samples(tmp_path):
    grch38_only_row = "B 17 1 83000000 1 1\n"  # beyond the end of chromosome 17 in GRCh37

    scars = count_segments(tmp_path, CHR9_ROWS + grch38_only_row).scars

    assert scars.loc["A", "tai"] == 0


def test_scars_are_missing_if_segments_fit_no_human_build(tmp_path):
    mouse_row = "B 14 1 124000000 1 1\n"

    scars = count_segments(tmp_path, CHR9_ROWS + mouse_row).scars

    assert scars.loc["B"].isna().all()


def test_scars_use_dominant_state_of_subclonal_segment(tmp_path):
    header = "sample chr startpos endpos nMaj1_A nMin1_A nMaj2_A nMin2_A frac2_A\n"
    rows = (
        "A 2 1 30000000 1 1 1 0 0.8\n"
        "A 2 30000001 90000000 1 1 NA NA NA\n"
        "B 2 1 30000000 1 1 1 0 0.2\n"
        "B 2 30000001 90000000 1 1 NA NA NA\n"
    )
    rows += "".join(format_autosome_rows(sample, [2], "1 1 NA NA NA") for sample in "AB")

    catalogs = count_segments(tmp_path, rows, header)

    assert catalogs.scars["loh"].to_dict() == {"A": 1, "B": 0}
    assert catalogs["CN48"]["A"].equals(catalogs["CN48"]["B"])


@pytest.mark.parametrize(
    ("omitted_chromosomes", "copy_numbers", "is_withheld"),
    [
        ([], "2 2", False),  # a doubled genome has no 1+1 segment
        ([1, 2], "1 1", False),
        ([1, 2], "2 1", True),  # the same gaps may be omitted neutral segments
        ([1, 2, 3], "1 1", True),
    ],
)
def test_scars_are_withheld_for_incomplete_profile(
    tmp_path, omitted_chromosomes, copy_numbers, is_withheld
):
    rows = format_autosome_rows("A", omitted_chromosomes, copy_numbers) + format_autosome_rows("B")

    catalogs = count_segments(tmp_path, rows)

    assert catalogs.scars.isna().sum(axis=1).to_dict() == {"A": 4 * is_withheld, "B": 0}
    assert catalogs.quality["flags"].to_dict() == {"A": "incomplete_profile" * is_withheld, "B": ""}


def test_hrd_call_ignores_withheld_scars(tmp_path):
    loh_rows = "{0} 3 1 30000000 1 0\n{0} 3 30000001 190000000 2 1\n"
    rows = (
        loh_rows.format("altered") + loh_rows.format("whole") + format_autosome_rows("whole", [3])
    )

    calls = sw.processes(count_segments(tmp_path, rows, build="GRCh37")).calls

    evidence = calls.query("process == 'HRD'").set_index("sample")["evidence"].fillna("")
    assert "the LOH score is 1" in evidence["whole"]
    assert "LOH" not in evidence.get("altered", "")


@pytest.mark.parametrize("copy_number_columns", ["tcn.em lcn.em", "CNt B", "total minor"])
def test_loh_is_withheld_if_most_of_profile_lacks_minor_copy_number(tmp_path, copy_number_columns):
    header = f"sample chrom start end {copy_number_columns}\n"
    rows = format_autosome_rows("A", [5], "2 NA") + "A 5 1 50000000 3 1\n"

    catalogs = count_segments(tmp_path, rows, header, build="GRCh38")

    assert sum_cn48_counts(catalogs) == {"3-4:het:>40Mb": 1}
    assert catalogs.copy_number_ledger.loc["A", "no_minor_copy_number"] == 21
    assert catalogs.scars.isna().all(axis=None)
    assert catalogs.quality.loc["A", "flags"] == "no_minor_copy_number"
