"""Opening a VCF or BCF, and parsing its header."""

import gzip
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

lazy import pysam

from sigweave.errors import InputError
from sigweave.io.columns import TRUNCATED_LINE_REMEDY, ColumnTable, read_blocks
from sigweave.io.compression import open_bytes, open_decompressed, read_lf_line
from sigweave.io.delimited import Header

# Indices of the fixed columns that are read.
_SITE_COLUMNS = {"chrom": 0, "pos": 1, "ref": 3, "alt": 4}
FIXED_COLUMN_NAMES = ("chrom", "pos", "id", "ref", "alt", "qual", "filter", "info", "format")
RECORD_COLUMNS = _SITE_COLUMNS | {"filter": 6, "info": 7, "format": 8}
_DETECTION_BYTES = 1 << 16  # read from the start of a file to detect its format
_READ_CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class VcfHeader:
    """The header of the VCF at `path`."""

    path: str
    meta_text: str  # all lines above #CHROM
    column_header: Header  # the #CHROM line
    # The index of each of `FIXED_COLUMN_NAMES`. A VCF that was saved as a table may have others.
    fixed_indices: Sequence[int] = range(len(FIXED_COLUMN_NAMES))

    @cached_property
    def sample_column_indices(self) -> list[int]:
        """The other named columns. They hold samples or, in some files, annotations."""
        return [
            index
            for index, name in enumerate(self.column_header.cells)
            if name and index not in self.fixed_indices
        ]

    @cached_property
    def sample_names(self) -> list[str]:
        return [self.column_header.cells[index] for index in self.sample_column_indices]

    @property
    def is_merged(self) -> bool:
        """Whether the file certainly merges VCFs that were called and filtered separately."""
        # `bcftools merge --force-samples` prefixes repeated names, as in 2:TUMOR.
        return "##bcftools_merge" in self.meta_text or any(
            re.match(r"\d+:", name) for name in self.sample_names
        )

    @cached_property
    def has_one_column_per_file(self) -> bool:
        """Whether the last `bcftools merge` had as many inputs as there are sample columns."""
        _, marker, history = self.meta_text.rpartition("##bcftools_mergeCommand=")
        command, _, later_lines = history.partition("\n")
        if not marker or re.search(r"##bcftools_viewCommand=.* (-[sS]|--samples)", later_lines):
            return False
        arguments = re.sub(r" (-o\s*|--output[ =])\S+", "", command)
        input_count = len(re.findall(r"\.(?:vcf(?:\.b?gz)?|bcf)(?=[ ;]|$)", arguments))
        return len(self.sample_names) == max(input_count, 2)  # a list file names at least two

    @cached_property
    def tumor_names(self) -> set[str]:
        """The samples that `##tumor_sample` declares."""
        return set(re.findall(r"(?m)^##tumor_sample=(.*?)\r?$", self.meta_text))

    @property
    def normal_names(self) -> set[str]:
        """The samples that `##normal_sample`, or `Original` in `##PEDIGREE`, declares."""
        pattern = r"(?m)^##(?:normal_sample=(.*?)\r?$|PEDIGREE=<.*Original=([^,>]*))"
        return set(map("".join, re.findall(pattern, self.meta_text)))

    def declares_field(self, column_name: str, key: str) -> bool:
        """Return whether a header line declares `key` for the column INFO or FORMAT."""
        return f"##{column_name}=<ID={key}," in self.meta_text

    def parse_contig_lengths(self) -> dict[str, int]:
        """Return the lengths that the `##contig` lines declare, keyed by contig name."""
        pattern = r"(?m)^##contig=<ID=([^,>]+).*?,length=(\d+)"
        return {name: int(length) for name, length in re.findall(pattern, self.meta_text)}


def is_vcf(path: str) -> bool:
    """Return whether the content of `path` starts as a VCF or BCF does."""
    pattern = rb"BCF\x02|(\xef\xbb\xbf)?\s*(##fileformat=VCF|(##.*\n\s*)*#CHROM\tPOS\tID\tREF\tALT)"
    with open_bytes(path) as stream:
        return re.match(pattern, stream.read(_DETECTION_BYTES), re.IGNORECASE) is not None


@contextmanager
def open_vcf(
    path: str, sites_only: bool = False
) -> Iterator[tuple[VcfHeader, Iterator[ColumnTable]]]:
    """Yield the header and an iterator over blocks of records, which bounds the memory.

    With `sites_only`, only CHROM, POS, REF and ALT are read.
    """
    with provide_text_file(path) as text_path:
        with open_bytes(text_path) as stream:
            header = read_header(stream, path)
        fixed_columns = _SITE_COLUMNS if sites_only else RECORD_COLUMNS
        column_count = len(header.column_header.cells)
        present_columns = {
            name: index for name, index in fixed_columns.items() if index < column_count
        }
        with open_bytes(text_path) as stream:
            blocks = read_blocks(
                stream,
                path,
                header.column_header,
                present_columns,
                sample_columns=() if sites_only else header.sample_column_indices,
                require_final_newline=True,
            )
            yield header, blocks


@contextmanager
def open_records(path: str) -> Iterator[tuple[VcfHeader, Iterator[tuple[int, list[str]]]]]:
    """Yield the header and an iterator over (line number, cells). Suitable for small files."""
    with provide_text_file(path) as text_path, open_bytes(text_path) as stream:
        header = read_header(stream, path)
        yield header, _iter_records(stream, header)


def _iter_records(stream: BinaryIO, header: VcfHeader) -> Iterator[tuple[int, list[str]]]:
    expected_count = max(len(header.column_header.cells), RECORD_COLUMNS["info"] + 1)
    for line_number, raw_line in enumerate(stream, header.column_header.line_number + 1):
        if not raw_line.strip() or raw_line.startswith(b"#"):
            continue
        cells = raw_line.decode().rstrip("\r\n").split("\t")
        if len(cells) < expected_count:
            problem = f"{len(cells)} columns where {expected_count} are expected"
            raise InputError(f"{problem}. {TRUNCATED_LINE_REMEDY}", header.path, line_number)
        yield line_number, cells


@contextmanager
def provide_text_file(path: str) -> Iterator[str | Path]:
    """Yield `path` or, if it is a BCF, the path of a temporary copy as gzipped VCF."""
    with open_decompressed(path) as stream:
        is_bcf = stream.read(3) == b"BCF"
        # Decompress a BCF once, because not every build of htslib verifies the block checksums.
        while is_bcf and stream.read(_READ_CHUNK_BYTES):
            pass
    if not is_bcf:
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="sigweave-") as directory:
        text_path = Path(directory, f"{Path(path).name}.vcf.gz")  # named in a long line's error
        with gzip.open(text_path, "wt", compresslevel=1, encoding="utf-8") as text_file:
            text_file.writelines(_iter_bcf_lines(path))
        yield text_path


def _iter_bcf_lines(path: str) -> Iterator[str]:
    pysam.set_verbosity(0)
    try:
        with pysam.VariantFile(path) as bcf:
            yield str(bcf.header)
            yield from map(str, bcf)
    except (OSError, ValueError) as error:
        raise InputError(f"this BCF is damaged ({error}). Copy it again.", path) from None


def read_header(stream: BinaryIO, path: str) -> VcfHeader:
    """Read `stream` up to and including the #CHROM line."""
    meta_lines: list[str] = []
    for line_number, raw_line in enumerate(iter(lambda: read_lf_line(stream), b""), 1):
        line = raw_line.decode("utf-8-sig" if line_number == 1 else "utf-8", errors="replace")
        if line.upper().startswith("#CHROM"):
            cells = tuple(cell.strip() for cell in line.split("\t"))
            if len(cells) <= _SITE_COLUMNS["alt"] or not line.endswith("\n"):
                problem = "the #CHROM line is truncated, or not separated by tabs"
                remedy = "Copy the file again, or fix the line."
                raise InputError(f"{problem}. {remedy}", path, line_number)
            return VcfHeader(path, "".join(meta_lines), Header(cells, "\t", line_number))
        if line.strip() and not line.startswith("#"):
            break
        meta_lines.append(line)
    message = "no #CHROM line above the records. Copy the whole file."
    raise InputError(message, path, len(meta_lines) + 1)
