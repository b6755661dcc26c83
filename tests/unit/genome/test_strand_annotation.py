"""The genome's inputs to the test of strand asymmetry: base composition and fork directions."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.associations import build_skewed_genome

from sigweave.errors import InputError
from sigweave.genome.annotation import read_replication_forks
from sigweave.genome.intervals import Intervals
from sigweave.genome.opportunities import TILE_LENGTH, compute_opposite_strand_fractions
from sigweave.genome.sequence import reverse_complement


@pytest.fixture(scope="module")
def genome_and_sequence(tmp_path_factory):
    return build_skewed_genome(tmp_path_factory.mktemp("skewed"))


@given(position=st.integers(1, 199_998), radius=st.integers(1, 200))
def test_opposite_strand_fraction_matches_site_count(genome_and_sequence, position, radius):
    genome, sequence = genome_and_sequence
    contig_offset = genome.starts[0]
    locus = contig_offset + position
    tile_start = locus // TILE_LENGTH * TILE_LENGTH - contig_offset
    start = max(tile_start, position - radius, 1)
    stop = min(tile_start + TILE_LENGTH, position + radius, len(sequence) - 1)
    regions = Intervals(np.array([start + contig_offset]), np.array([stop + contig_offset]))
    contexts = [sequence[i - 1 : i + 2] for i in range(start, stop)]
    context = sequence[position - 1 : position + 2]
    same_count = contexts.count(context)
    opposite_count = contexts.count(reverse_complement(context))

    actual = compute_opposite_strand_fractions(genome, np.array([locus]), regions)

    assert actual == pytest.approx(opposite_count / (same_count + opposite_count))


def test_forks_run_from_early_to_late_timing(genome_and_sequence, tmp_path):
    genome, _ = genome_and_sequence
    timing_by_contig = {"one": [1, 2, 2, 3, 2, 1, 0], "two": [9, 8, 7]}
    timing_lines = [
        f"{contig}\t{index * 10_000}\t{(index + 1) * 10_000}\t{value}\n"
        for contig, values in timing_by_contig.items()
        for index, value in enumerate(values)
    ]
    (tmp_path / "timing.bedgraph").write_text("".join(timing_lines))
    (tmp_path / "forks.csv").write_text(
        "Chr,Start,Stop,Class\none,5000,35000,Left\none,35000,65000,RIGHT\n"
        "one,70000,90000,NA\ntwo,5000,25000,right\n"
    )

    inferred_forks = read_replication_forks(tmp_path / "timing.bedgraph", genome)
    explicit_forks = read_replication_forks(tmp_path / "forks.csv", genome)

    loci = np.arange(0, genome.starts[1] + 200_000, 100)
    assert (inferred_forks.get_directions(loci) == explicit_forks.get_directions(loci)).all()
    probe_loci = genome.starts[0] + np.array([20_000, 50_000])
    assert list(explicit_forks.get_directions(probe_loci)) == [-1, 1]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("one\t0\t9\tleft\none\t9\t20\t+\n", "line 2.*`left` or `right`"),
        ("one\t0\t9\t.\t0\t+\n", "line 1.*`left` or `right`"),
        ("".join(f"one\t{i}000\t{i + 1}000\t{i % 2}\n" for i in range(1, 90)), "smoothed"),
    ],
    ids=["strand_symbol", "no_direction", "noisy_timing"],
)
def test_ambiguous_forks_raise_input_error(genome_and_sequence, tmp_path, text, expected_message):
    genome, _ = genome_and_sequence
    (tmp_path / "forks.bed").write_text(text)

    with pytest.raises(InputError, match=expected_message):
        read_replication_forks(tmp_path / "forks.bed", genome)
