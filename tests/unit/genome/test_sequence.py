"""Bases read from an indexed or a packed FASTA, compared with the FASTA's text."""

import re

import numpy as np
import pysam
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.text_files import get_directory_size

from sigweave.errors import InputError
from sigweave.genome.sequence import Genome, pack_fasta

CONTIGS = st.lists(st.from_regex(r"([ACGTacgt]{1,40}|[NnR]{1,9}){1,6}", fullmatch=True), min_size=1)
CONTIG_PADDING = "N" * 16
WINDOW_WIDTH = 21


def write_fasta(path, contigs, line_width=60, newline="\n"):
    lines = []
    for index, bases in enumerate(contigs):
        lines += [f">c{index} a title", *re.findall(f".{{1,{line_width}}}", bases)]
    path.write_text(newline.join(lines) + newline, newline="")
    return path


@given(CONTIGS, st.integers(1, 70), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_windows_and_reader_match_fasta_text(
    tmp_path_factory, contigs, line_width, newline, is_indexed
):
    directory = tmp_path_factory.mktemp("genome")
    fasta = write_fasta(directory / "genome.fa", contigs, line_width, newline)
    if is_indexed:
        pysam.faidx(str(fasta))
    sequence = "".join(CONTIG_PADDING + bases for bases in contigs).upper() + "N" * 40
    codes = np.array(["ACGT".find(base) % 5 for base in sequence])  # 4 for N and R
    starts = np.random.default_rng(1).permutation(len(sequence) - WINDOW_WIDTH)

    genome = pack_fasta(fasta, directory / "packed")

    assert (directory / "packed/bases").exists() != is_indexed
    assert list(genome.lengths) == [len(bases) for bases in contigs]
    expected_windows = codes[starts[:, None] + np.arange(WINDOW_WIDTH)]
    np.testing.assert_array_equal(
        genome.storage.get_windows(starts, WINDOW_WIDTH), expected_windows
    )
    with genome.open_reader() as read_bases:
        for start in starts[:50].tolist():
            expected_bases = re.sub("[NR]", "\0", sequence[start : start + WINDOW_WIDTH])
            assert read_bases(start, WINDOW_WIDTH) == expected_bases


def test_packed_genome_uses_two_bits_per_unmasked_base(tmp_path):
    bases = "".join(np.random.default_rng(1).choice(list("ACGT"), 900_001))
    fasta = write_fasta(tmp_path / "genome.fa", [bases + "N" * 700_000 + bases, bases])

    genome = pack_fasta(fasta, tmp_path / "packed")

    assert get_directory_size(tmp_path / "packed") < 3 * len(bases) / 4 + 1000
    with Genome.open(tmp_path / "packed").open_reader() as read_bases:
        assert read_bases(int(genome.starts[1]), len(bases)) == bases


@pytest.mark.parametrize(
    ("contigs", "line_width"),
    [(["ACGT" * 9, "TTGA" * 7], 7), (["ACGT" * 8, "TTGA" * 8], 10), (["ACGT" * 9] * 3, 10)],
    ids=["line width changed", "lengths changed", "contig added"],
)
def test_stale_fasta_index_is_ignored(tmp_path, contigs, line_width):
    fasta = write_fasta(tmp_path / "genome.fa", ["ACGT" * 9, "TTGA" * 7], line_width=10)
    pysam.faidx(str(fasta))
    write_fasta(fasta, contigs, line_width)

    genome = pack_fasta(fasta, tmp_path / "packed")

    with genome.open_reader() as read_bases:
        actual = list(map(read_bases, genome.starts.tolist(), genome.lengths.tolist(), strict=True))
    assert actual == contigs


def test_open_rejects_directory_from_first_release(tmp_path):
    (tmp_path / "contigs.json").write_text('[["1", 4, 16]]')

    with pytest.raises(InputError, match="Pack the FASTA again"):
        Genome.open(tmp_path)
