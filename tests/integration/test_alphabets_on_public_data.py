"""Channel labels and indel classification, compared with public data and other implementations."""

import re

import numpy as np
import pandas as pd
import pysam
import pytest
from support.catalog_inputs import build_mutations, compute_id89_labels

import sigweave as sw
from sigweave.catalogs.alphabets import ALPHABETS, normalise_channel_label
from sigweave.catalogs.counting import ChannelClassifier
from sigweave.genome.intervals import find_unmasked_intervals
from sigweave.genome.sequence import pack_fasta

FASTA_PATH = "reference/GRCh37.chr20_chrXp70.fa.gz"


@pytest.fixture(scope="module")
def grch37_genome(data_directory, tmp_path_factory):
    return pack_fasta(data_directory / FASTA_PATH, tmp_path_factory.mktemp("grch37") / "packed")


@pytest.fixture(scope="module")
def chr20_sequence(data_directory):
    with pysam.FastaFile(str(data_directory / FASTA_PATH)) as fasta:
        return fasta.fetch("20")


def compute_expected_id83_label(left_flank, ref, alt, right_flank):
    """Return an indel's ID83 label by matching both flanks, without left alignment."""
    unit = ref or alt
    left_match = next(
        i for i in range(len(left_flank)) if left_flank[-1 - i] != unit[(-1 - i) % len(unit)]
    )
    right_match = next(i for i in range(len(right_flank)) if right_flank[i] != unit[i % len(unit)])
    match_length = left_match + right_match
    copy_count = min(match_length // len(unit), 5)
    indel_type = "Del" if ref else "Ins"
    length_bin = min(len(unit), 5)
    if length_bin == 1:
        return f"1:{indel_type}:{'T' if unit in 'AT' else 'C'}:{copy_count}"
    if ref and copy_count == 0 and match_length > 0:
        return f"{length_bin}:Del:M:{min(match_length, 5)}"
    return f"{length_bin}:{indel_type}:R:{copy_count}"


def test_id83_matches_independent_classifier_on_chr20(grch37_genome, chr20_sequence, tmp_path):
    rng = np.random.default_rng(1)
    rows = []
    expected = []
    for start in range(1_000_000, 8_000_000, 700):
        unit = chr20_sequence[start : start + rng.integers(1, 8)]
        ref, alt = [(unit, ""), ("", unit), ("", unit[::-1])][rng.integers(3)]
        left_flank = chr20_sequence[start - 300 : start]
        right_flank = chr20_sequence[start + len(ref) : start + 300]
        rows.append(("S", 20, start, left_flank[-1] + ref, left_flank[-1] + alt))
        expected.append(compute_expected_id83_label(left_flank, ref, alt, right_flank))
    mutations = build_mutations(tmp_path, grch37_genome, rows)

    actual = ChannelClassifier(grch37_genome).assign_channels(mutations, "ID83")

    assert list(actual) == expected
    assert len(set(expected)) > 70


def test_unmasked_length_of_chr20_excludes_n_bases(grch37_genome, chr20_sequence):
    contig_ends = grch37_genome.starts + grch37_genome.lengths

    lengths = find_unmasked_intervals(grch37_genome).count_overlap(
        grch37_genome.starts, contig_ends
    )

    assert lengths[0] == len(chr20_sequence) - chr20_sequence.count("N")


@pytest.mark.parametrize(
    ("alphabet_name", "path"),
    [
        ("SBS6", "known_answers/breast21/SBS6.tsv.gz"),
        ("SBS96", "known_answers/breast21/SBS96.tsv.gz"),
        ("SBS288", "known_answers/breast21/SBS288.tsv.gz"),
        ("SBS384", "known_answers/breast21/SBS384.tsv.gz"),
        ("SBS1536", "known_answers/breast21/SBS1536.tsv.gz"),
        ("DBS78", "known_answers/breast21/DBS78.tsv.gz"),
        ("ID83", "formats/catalogs/sigprofiler.ID83.txt"),
    ],
)
def test_label_order_matches_sigprofiler(data_directory, alphabet_name, path):
    expected = pd.read_csv(data_directory / path, sep="\t").iloc[:, 0]

    assert ALPHABETS[alphabet_name].labels == tuple(expected)


def test_id89_label_order_matches_publication(data_directory):
    expected = pd.read_csv(data_directory / "indels/channels_ID89.tsv.gz", sep="\t")["channel"]

    assert ALPHABETS["ID89"].labels == tuple(expected)


def test_id89_matches_msigspectra_on_real_indels(data_directory, tmp_path):
    table = pd.read_csv(data_directory / "indels/indels_in_context.tsv.gz", sep="\t")
    indels = []
    for context, label in zip(table["indel_in_context"], table["89-type"], strict=True):
        # The indel is in angle brackets. Other brackets are annotation.
        left_flank, sequence, right_flank = re.split("[<>]", re.sub(r"[][{}]", "", context))
        ref, alt = (sequence, "") if "Del" in label else ("", sequence)
        indels.append((left_flank, ref, alt, right_flank))

    actual = compute_id89_labels(tmp_path, indels)

    assert actual == [normalise_channel_label(label) for label in table["89-type"]]


def test_read_signatures_accepts_msigspectra_id89_labels(data_directory):
    path = data_directory / "signatures/liu_signatures.ID89.tsv.gz"
    raw_table = pd.read_csv(path, sep="\t", index_col=0)

    signatures = sw.read_signatures(path)

    expected = pytest.approx(raw_table.loc["A[Del(T):R(8,)]A", "InsDel1a"], rel=1e-3)
    assert tuple(signatures.index) == ALPHABETS["ID89"].labels
    assert signatures.loc["A[Del(T):R(8,9)]A", "InsDel1a"] == expected
