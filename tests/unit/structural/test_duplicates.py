"""Junctions that are called twice, and the two junctions of reciprocal events."""

import pytest
from support.structural_inputs import count_junctions, sum_junction_ledger

HEADER = "sample chrom1 pos1 chrom2 pos2 strand1 strand2\n"


@pytest.mark.parametrize(
    ("files", "expected_count"),
    [
        pytest.param([["1 100 2 900 + +"], ["1 150 2 850 + +"]], 1, id="two files"),
        pytest.param([["1 100 2 900 + +"], ["1 100 2 951 + +"]], 2, id="beyond the distance"),
        pytest.param([["1 100 2 900 + +"], ["1 100 2 900 - -"]], 2, id="reciprocal in two files"),
        pytest.param([["1 100 2 900 + -", "2 903 1 101 - +"]], 1, id="from both ends"),
        pytest.param([["1 100 2 900 + -", "2 900 1 100 + -"]], 2, id="reciprocal from both ends"),
        pytest.param([["1 100 2 900 + +", "1 110 2 900 + +"]], 1, id="one file"),
        pytest.param([["1 100 2 900 + +", "1 111 2 900 + +"]], 2, id="distinct in one file"),
        pytest.param([["1 100 2 900 + +"] * 2, ["1 101 2 900 + +"]], 2, id="identical rows"),
        pytest.param([["1 100 2 900 . .", "2 901 1 101 . ."]], 2, id="possibly reciprocal"),
        pytest.param(
            [["1 100 2 900 . ."], ["1 101 2 900 + +", "1 102 2 901 - -"]], 2, id="one match each"
        ),
        pytest.param(
            [["1 100 2 900 + +"], ["1 140 2 900 + +"], ["1 180 2 900 + +"]], 2, id="no chaining"
        ),
    ],
)
def test_nearby_calls_give_expected_junction_count(tmp_path, files, expected_count):
    texts = [HEADER + "".join(f"A {row}\n" for row in rows) for rows in files]

    ledger = sum_junction_ledger(count_junctions(tmp_path, *texts, bedpe_strands="usual"))

    assert ledger["counted"] == expected_count
    assert ledger.get("duplicate", 0) == sum(map(len, files)) - expected_count


def test_equal_junctions_of_two_samples_both_count(tmp_path):
    texts = [f"{HEADER}{sample} 1 100 2 900 + +\n" for sample in "AB"]

    assert sum_junction_ledger(count_junctions(tmp_path, *texts)) == {"counted": 2}


@pytest.mark.parametrize(("second_strands", "is_flagged"), [("+ +", True), ("- -", False)])
def test_equal_rows_are_flagged_unless_reciprocal(tmp_path, second_strands, is_flagged):
    text = f"{HEADER}A 1 100 1 9000 + +\nA 1 100 1 9000 {second_strands}\n"

    result = count_junctions(tmp_path, text, bedpe_strands="usual")

    assert ("repeated_junctions" in result.quality["flags"]["A"]) == is_flagged
