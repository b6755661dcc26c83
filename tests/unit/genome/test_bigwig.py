"""Reading bigWig tracks with the optional pyBigWig package."""

import sys
from importlib.util import find_spec
from unittest.mock import Mock

import numpy as np
import pytest
from support.environment import require

from sigweave.errors import InputError
from sigweave.genome.annotation import read_replication_forks, read_track
from sigweave.genome.sequence import pack_fasta

CONTIG_LENGTHS = {"chr1": 100_000, "chr2": 50_000, "chr3": 1000}
# (contig, start, end, value). The values are exact in float32, and chr3 has no intervals.
RECORDS = [
    *(("chr1", start, start + 10, abs(start - 40_000) / 8) for start in range(0, 100_000, 20)),
    ("chr2", 0, 10, 1.5),
    ("chr2", 20, 30, float("nan")),
    ("chr2", 49_990, 50_000, -2.0),
]


@pytest.fixture
def pybigwig():
    require(find_spec("pyBigWig"), "pyBigWig, from the extra `bigwig`")
    import pyBigWig

    return pyBigWig


@pytest.fixture
def genome(tmp_path):
    fasta = tmp_path / "genome.fa"
    fasta.write_text("".join(f">{name}\n{'A' * size}\n" for name, size in CONTIG_LENGTHS.items()))
    return pack_fasta(fasta, tmp_path / "packed")


@pytest.fixture
def bigwig_path(tmp_path, pybigwig):
    return write_bigwig(pybigwig, tmp_path / "track.bw", CONTIG_LENGTHS)


@pytest.fixture
def bedgraph_path(tmp_path):
    path = tmp_path / "track.bedgraph"
    path.write_text("".join("\t".join(map(str, record)) + "\n" for record in RECORDS))
    return path


def write_bigwig(pybigwig, path, contig_lengths):
    contigs, starts, ends, values = map(list, zip(*RECORDS, strict=True))
    with pybigwig.open(str(path), "w") as bigwig:
        bigwig.addHeader(list(contig_lengths.items()), maxZooms=0)
        bigwig.addEntries(contigs, starts, ends=ends, values=values)
    return path


def assert_intervals_equal(actual, expected):
    np.testing.assert_array_equal(actual.starts, expected.starts)
    np.testing.assert_array_equal(actual.ends, expected.ends)


def test_bigwig_track_equals_bedgraph_track(genome, bigwig_path, bedgraph_path):
    actual = read_track(bigwig_path, genome)

    expected = read_track(bedgraph_path, genome)
    assert_intervals_equal(actual.ranges, expected.ranges)
    np.testing.assert_array_equal(actual.values, expected.values)
    assert list(actual.values[-2:]) == [1.5, -2]
    assert list(actual.ranges.ends[-2:] - genome.starts[1]) == [10, 50_000]


def test_bigwig_forks_equal_bedgraph_forks(genome, bigwig_path, bedgraph_path):
    actual = read_replication_forks(bigwig_path, genome)

    expected = read_replication_forks(bedgraph_path, genome)
    assert_intervals_equal(actual.forward, expected.forward)
    assert_intervals_equal(actual.reverse, expected.reverse)
    assert list(actual.get_directions(genome.starts[0] + np.array([20_000, 70_000]))) == [1, -1]


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: data[:20],
        lambda data: data[: len(data) // 2],
        lambda data: data[:1000] + bytes(100) + data[1100:],
    ],
    ids=["truncated header", "truncated data", "corrupt data block"],
)
def test_corrupt_bigwig_raises_input_error(genome, bigwig_path, corrupt):
    bigwig_path.write_bytes(corrupt(bigwig_path.read_bytes()))

    with pytest.raises(InputError, match=r"track\.bw: the bigWig file is truncated or corrupt"):
        read_track(bigwig_path, genome)


def test_bigwig_of_another_build_raises_input_error(tmp_path, genome, pybigwig):
    contig_lengths = {name: length + 1 for name, length in CONTIG_LENGTHS.items()}
    path = write_bigwig(pybigwig, tmp_path / "track.bw", contig_lengths)

    with pytest.raises(InputError, match="another genome build"):
        read_track(path, genome)


def test_pybigwig_receives_absolute_path_string(genome, bigwig_path, pybigwig, monkeypatch):
    """pyBigWig would fetch a relative path that resembles a URL."""
    monkeypatch.chdir(bigwig_path.parent)
    monkeypatch.setattr(pybigwig, "open", Mock(wraps=pybigwig.open))

    read_track(bigwig_path.name, genome)

    pybigwig.open.assert_called_once_with(str(bigwig_path))


def test_missing_pybigwig_error_gives_install_command(tmp_path, genome, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyBigWig", None)
    path = tmp_path / "track.bw"
    path.write_bytes(bytes.fromhex("26fc8f88"))  # the bigWig magic number

    with pytest.raises(InputError, match="pip install pyBigWig"):
        read_track(path, genome)
