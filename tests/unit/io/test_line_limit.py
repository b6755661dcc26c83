"""The limit on the length of a line, in the stream and in each reader."""

import gzip
import tracemalloc

import pytest
from support.text_files import write_input_file

from sigweave.errors import InputError
from sigweave.genome.fasta import read_fasta_index, write_packed_bases
from sigweave.io import compression
from sigweave.io.columns import read_columns
from sigweave.io.compression import MAX_LINE_BYTES, open_bytes, open_text
from sigweave.io.delimited import Header
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.reading import read_calls

LOW_LIMIT = 200
VCF_HEADER = "##fileformat=VCFv4.2\n#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\n"


@pytest.fixture
def low_limit(monkeypatch):
    monkeypatch.setattr(compression, "MAX_LINE_BYTES", LOW_LIMIT)
    monkeypatch.setattr("sigweave.genome.fasta.MAX_LINE_BYTES", LOW_LIMIT)
    monkeypatch.setattr("sigweave.genome.fasta._BLOCK_BYTES", 64)


def read_text(path):
    with open_text(path) as stream:
        return stream.read()


@pytest.mark.usefixtures("low_limit")
@pytest.mark.parametrize("chunk_bytes", [1, 7, 1000])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_limit_is_exact_for_each_line_ending(tmp_path, monkeypatch, newline, chunk_bytes):
    monkeypatch.setattr(compression, "_READ_CHUNK_BYTES", chunk_bytes)
    text = newline.join(["é", "", "x" * LOW_LIMIT, "x" * LOW_LIMIT])

    assert read_text(write_input_file(tmp_path, text)) == text
    for suffix in ("x", f"x{newline}y{newline}"):
        with pytest.raises(InputError, match="input, line 4: the line exceeds the limit of 200"):
            read_text(write_input_file(tmp_path, text + suffix))


@pytest.mark.usefixtures("low_limit")
def test_headerless_table_with_cr_endings_may_exceed_line_limit(tmp_path):
    path = write_input_file(tmp_path, "chr1\t10\t20\r" * 100)
    first_row = Header(("chr1", "10", "20"), "\t", 1)

    with open_bytes(path) as stream:
        table = read_columns(stream, path, first_row, {"end": 2}, headerless=True)

    assert table["end"].to_pylist() == ["20"] * 100


@pytest.mark.usefixtures("low_limit")
@pytest.mark.parametrize(
    "prefix", [VCF_HEADER, "sample\tchrom\tpos\tref\talt\nT1\t1\t5\tA\tC\n"], ids=["vcf", "table"]
)
def test_variant_file_with_long_line_raises_input_error(tmp_path, prefix):
    path = write_input_file(tmp_path, prefix + "A" * 1000 + "\n")

    with pytest.raises(InputError, match="line 3: the line exceeds"):
        read_calls([SampleFile(str(path))])


def test_table_with_long_insertion_is_read(tmp_path):
    path = write_input_file(tmp_path, f"sample,chrom,pos,ref,alt\nT1,1,5,A,A{'C' * 200_000}\n")

    (calls,) = read_calls([SampleFile(str(path))])

    assert calls.samples == ("T1",)


def test_gzipped_gigabyte_line_is_rejected_in_bounded_memory(tmp_path):
    path = tmp_path / "input.vcf.gz"
    path.write_bytes(gzip.compress(VCF_HEADER.encode()) + gzip.compress(b"A" * 10**6) * 1000)

    tracemalloc.start()
    try:
        with pytest.raises(InputError, match=r"line 3: .* 64,000,000 bytes"):
            read_calls([SampleFile(str(path))])
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert peak_bytes < 3 * MAX_LINE_BYTES


@pytest.mark.usefixtures("low_limit")
def test_unwrapped_fasta_is_packed_like_wrapped_fasta(tmp_path):
    def pack_fasta(newline):
        bases = ("ACGTNNACGGT" + newline) * 100
        text = "".join(f">chr{index} {'a > b ' * 15}\n{bases}\n" for index in range(20))
        contigs, runs = write_packed_bases(write_input_file(tmp_path, text), tmp_path / "packed")
        return contigs, runs.tolist(), (tmp_path / "packed").read_bytes()

    contigs, runs, packed_bases = pack_fasta("")

    assert [length for length, _ in contigs.values()] == [1100] * 20
    assert (contigs, runs, packed_bases) == pack_fasta("\n")


@pytest.mark.usefixtures("low_limit")
def test_long_fasta_header_raises_input_error(tmp_path):
    path = write_input_file(tmp_path, f">chr1\n{'A' * 1000}\n>{'x' * 1000}\nACGT\n")

    with pytest.raises(InputError, match="line 3: the line exceeds"):
        write_packed_bases(path, tmp_path / "packed")


@pytest.mark.usefixtures("low_limit")
def test_fasta_index_with_long_line_is_ignored(tmp_path):
    path = write_input_file(tmp_path, ">chr1\nACGT\n")
    index_path = tmp_path / "input.fai"

    index_path.write_text("chr1\t4\t6\t4\t5\n")
    assert read_fasta_index(path) is not None
    index_path.write_text(f"chr1\t4\t6\t4\t5{' ' * LOW_LIMIT}\n")
    assert read_fasta_index(path) is None
