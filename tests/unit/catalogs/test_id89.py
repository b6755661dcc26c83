"""Channel assignment in ID89. An indel is (left flank, ref, alt, right flank)."""

from support.catalog_inputs import compute_id89_labels

from sigweave.genome.sequence import reverse_complement


def test_single_base_label_is_independent_of_strand_and_alignment(tmp_path):
    forward_indels = [
        ("GGACTT", "T", "", "TTGCC"),
        ("GGCA", "", "C", "TGG"),
        ("GGAC", "", "T", "T" * 12 + "AG"),
    ]
    reverse_indels = [
        tuple(map(reverse_complement, (right_flank, ref, alt, left_flank)))
        for left_flank, ref, alt, right_flank in forward_indels
    ]

    actual = compute_id89_labels(tmp_path, forward_indels + reverse_indels)

    expected = ["C[Del(T):R(5,7)]G", "A[Ins(C):R0]T", "C[Ins(T):R(8,9)]A"]
    assert actual == expected * 2


def test_complex_indel_is_counted(tmp_path):
    assert compute_id89_labels(tmp_path, [("GGA", "CTC", "GA", "TT")]) == ["Complex"]


def test_indel_with_unknown_flank_is_not_counted(tmp_path):
    assert compute_id89_labels(tmp_path, [("GGA", "T", "", "NN")]) == [""]
