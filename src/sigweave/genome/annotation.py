"""Readers for regions, genes, replication forks and signal tracks.

The formats are BED, Picard interval lists, bedGraph, bigWig, GTF and GFF3. Coordinates are
converted to loci, which are 0-based offsets into the concatenation of the genome's contigs.
"""

import re
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.errors import InputError, format_names
from sigweave.genome.build import validate_contig_lengths, validate_interval_starts
from sigweave.genome.forks import MIN_ZONE_LENGTH, infer_fork_directions
from sigweave.genome.gff import is_gff, read_gff
from sigweave.genome.intervals import Genes, Intervals, StrandedIntervals
from sigweave.genome.sequence import Genome
from sigweave.io.columns import ColumnTable, read_columns
from sigweave.io.compression import FilePath, open_bytes, open_text
from sigweave.io.delimited import Header, find_header
from sigweave.io.missing_values import is_missing

_BIGWIG_MAGIC = bytes.fromhex("26fc8f88")
_BED12_CODING_COLUMNS = {"thick_start": 6, "thick_end": 7}
_BED12_BLOCK_COLUMNS = {"sizes": 10, "offsets": 11}
# R writes a round coordinate as `1e+05`, and pandas may append `.0`.
_COORDINATE = re.compile(r"\d+(\.0)?|\d(\.\d+)?e\+\d\d")
_TRACK_VALUE = re.compile(r"[-+]?[.,]?\d[\d.,]*([eE][-+]?\d+)?|(?i:nan)")


@dataclass(frozen=True, eq=False)
class Track:
    """A piecewise constant signal: one of `values` for each interval of `ranges`."""

    ranges: Intervals
    values: np.ndarray


def read_regions(path: FilePath, genome: Genome) -> Intervals:
    """Read the loci covered by a BED file or a Picard interval list. For BED12, use the blocks."""
    with open_text(path) as text:
        sam_header = "".join(takewhile(lambda line: line.startswith("@"), text))
    lengths = re.findall(r"SN:(\S+).*?LN:(\d+)", sam_header)
    validate_contig_lengths(path, {name: int(length) for name, length in lengths}, genome)
    first_record = _find_first_record(path, min_columns=3, format_name="BED or interval list")
    is_bed12 = _is_bed12(first_record)
    table = _read_bed(path, first_record, _BED12_BLOCK_COLUMNS if is_bed12 else {})
    is_one_based = bool(sam_header) or _is_interval_list(first_record)
    starts, ends, row_indices = _convert_to_loci(table, genome, coordinate_base=int(is_one_based))
    if is_bed12:
        starts, ends = _expand_bed12_blocks(table, starts, ends, row_indices)
    return Intervals.from_ranges(starts, ends)


def read_callable_regions(
    genome: Genome, keep: FilePath | None, exclude: FilePath | None
) -> Intervals:
    """Return the regions in the file `keep` (default: the genome) minus those in `exclude`."""
    regions = read_regions(keep, genome) if keep else Intervals.from_genome(genome)
    return regions.subtract(read_regions(exclude, genome)) if exclude else regions


def read_track(path: FilePath, genome: Genome) -> Track:
    """Read a bedGraph or bigWig file. Intervals without a finite value are dropped."""
    if _is_bigwig(path):
        table = _read_bigwig(path, genome)
    else:
        first_record = _find_first_record(path, min_columns=4, format_name="bedGraph")
        table = _read_bed(path, first_record, {"value": 3})
    starts, ends, row_indices = _convert_to_loci(table, genome)
    values = table.parse_numbers("value")[row_indices]
    order = np.argsort(starts, kind="stable")
    order = order[np.isfinite(values[order])]
    overlaps = np.flatnonzero(starts[order][1:] < ends[order][:-1])
    if len(overlaps):
        line = int(table.line_numbers[row_indices[order[overlaps[0] + 1]]])
        raise InputError("this interval overlaps another. Give each base one value.", path, line)
    return Track(Intervals(starts[order], ends[order]), values[order])


def read_genes(path: FilePath, genome: Genome) -> Genes:
    """Read gene bodies: all from BED6, and the protein-coding ones from BED12, GTF or GFF3."""
    first_record = find_header(
        path, lambda row: is_gff(row) or _is_bed(row, min_columns=6), "GTF, GFF3 or BED6 record"
    )
    is_bed12 = _is_bed12(first_record)
    if is_gff(first_record):
        table = read_gff(path, genome)
    else:
        coding_columns = _BED12_CODING_COLUMNS if is_bed12 else {}
        table = _read_bed(path, first_record, {"strand": 5} | coding_columns)
    is_invalid = pc.invert(pc.is_in(table["strand"], pa.array(["+", "-"])))
    table.reject_rows(is_invalid, "strand", "the strand is {}. It must be + or -.")
    starts, ends, row_indices = _convert_to_loci(table, genome)
    is_forward = np.asarray(pc.equal(table["strand"], "+"))[row_indices]
    is_coding = np.ones(len(row_indices), bool)
    if is_bed12:
        has_cds = np.asarray(pc.not_equal(table["thick_start"], table["thick_end"]))[row_indices]
        if has_cds.any():  # otherwise the file does not annotate coding regions
            is_coding = has_cds
    return Genes.from_ranges(starts, ends, is_forward & is_coding, ~is_forward & is_coding)


def read_replication_forks(path: FilePath, genome: Genome) -> StrandedIntervals:
    """Read fork directions from a BED file of `left` and `right` regions, or from a timing track.

    In the result, `forward` holds the loci where forks move right.
    """
    if not _is_bigwig(path):
        first_record = _find_first_record(
            path, min_columns=4, format_name="bedGraph or BED (with a direction)"
        )
        if not _TRACK_VALUE.fullmatch(first_record.cells[3]):
            return _parse_fork_directions(_read_bed(path, first_record, {"direction": 3}), genome)
    track = read_track(path, genome)
    forks = infer_fork_directions(track.ranges, track.values, genome)
    oriented_length = forks.forward.total_length + forks.reverse.total_length
    if oriented_length < track.ranges.total_length / 10:
        raise InputError(
            "cannot infer fork directions: less than 10% of the track rises or falls monotonically"
            f" over {MIN_ZONE_LENGTH:,} bases. Give a smoothed timing track, or regions with"
            " `left` or `right` in column 4.",
            path,
        )
    return forks


def _parse_fork_directions(table: ColumnTable, genome: Genome) -> StrandedIntervals:
    """Orient the rows of `table` by its column `direction`, ignoring missing values."""
    directions = pc.utf8_lower(table["direction"]).to_numpy(zero_copy_only=False)
    distinct_values = set(directions)
    invalid_values = [text for text in distinct_values - {"left", "right"} if not is_missing(text)]
    message = "the direction is {}. Write `left` or `right` in the fourth column."
    table.reject_rows(np.isin(directions, invalid_values), "direction", message)
    if distinct_values.isdisjoint({"left", "right"}):  # all are missing: report the first row
        table.reject_rows([True], "direction", message)
    starts, ends, row_indices = _convert_to_loci(table, genome)
    directions = directions[row_indices]
    return StrandedIntervals.from_ranges(starts, ends, directions == "right", directions == "left")


def _is_bigwig(path: FilePath) -> bool:
    with open_bytes(path) as stream:
        return stream.read(len(_BIGWIG_MAGIC)) == _BIGWIG_MAGIC


def _is_bed(row: Header, min_columns: int) -> bool:
    """Return whether `row` has `min_columns` cells and starts with a contig and two coordinates."""
    if len(row.cells) < min_columns or not re.fullmatch(r"[^#@\s]\S*", row.cells[0]):
        return False
    return all(_COORDINATE.fullmatch(cell) for cell in row.cells[1:3])


def _is_bed12(row: Header) -> bool:
    """Return whether columns 10 to 12 of `row` are a block count and two lists of that length."""
    if len(row.cells) < 12 or not row.cells[9].isdecimal():
        return False
    block_count = int(row.cells[9])
    list_pattern = rf"(\d+,){{{block_count - 1}}}\d+,?"
    return block_count > 0 and all(re.fullmatch(list_pattern, cell) for cell in row.cells[10:12])


def _is_interval_list(row: Header) -> bool:
    """Return whether `row` is a Picard interval, which has the strand where BED has the name."""
    return len(row.cells) == 5 and row.cells[3] in ("+", "-") and not row.cells[4].isdigit()


def _find_first_record(path: FilePath, min_columns: int, format_name: str) -> Header:
    return find_header(path, lambda row: _is_bed(row, min_columns), f"{format_name} record")


def _read_bed(path: FilePath, first_record: Header, extra_columns: dict[str, int]) -> ColumnTable:
    """Read the columns `chrom`, `start` and `end`, and those at the indices in `extra_columns`."""
    column_indices = {"chrom": 0, "start": 1, "end": 2} | extra_columns
    with open_bytes(path) as stream:
        return read_columns(stream, path, first_record, column_indices, headerless=True)


def _expand_bed12_blocks(
    table: ColumnTable, starts: np.ndarray, ends: np.ndarray, row_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the start and end loci of the blocks, clipped to their records.

    `starts`, `ends` and `row_indices` are the result of `_convert_to_loci` for `table`.
    """
    sizes = pc.split_pattern(pc.ascii_rtrim(table["sizes"], ","), ",")
    offsets = pc.split_pattern(pc.ascii_rtrim(table["offsets"], ","), ",")
    is_mismatched = pc.not_equal(pc.list_value_length(sizes), pc.list_value_length(offsets))
    message = "the block sizes {} and the block starts differ in number. Fix the line."
    table.reject_rows(is_mismatched, "sizes", message)
    sizes = sizes.take(row_indices)
    offsets = offsets.take(row_indices)
    record_indices = pc.list_parent_indices(sizes).to_numpy()
    blocks = ColumnTable(
        path=table.path,
        text={"size": sizes.flatten(), "offset": offsets.flatten()},
        line_numbers=table.line_numbers[row_indices][record_indices],
    )
    record_ends = ends[record_indices]
    block_starts = np.minimum(
        starts[record_indices] + blocks.parse_positions("offset"), record_ends
    )
    block_ends = np.minimum(block_starts + blocks.parse_positions("size"), record_ends)
    return block_starts, block_ends


def _read_bigwig(path: FilePath, genome: Genome) -> ColumnTable:
    """Read a bigWig file into the columns of a bedGraph. Line numbers count the intervals."""
    try:
        import pyBigWig
    except ImportError:
        remedy = "Run `pip install pyBigWig`, or convert the file to bedGraph."
        raise InputError(f"reading bigWig requires an optional package. {remedy}", path) from None
    try:
        # pyBigWig needs a string, and fetches one that starts like a URL. An absolute path cannot.
        with pyBigWig.open(str(Path(path).absolute())) as bigwig:
            lengths = bigwig.chroms()
            # Rows are (start, end, value). `intervals` returns None for a contig without data.
            records = {
                name: np.array(bigwig.intervals(name) or ()).reshape(-1, 3) for name in lengths
            }
    except Exception as error:
        problem = f"the bigWig file is truncated or corrupt ({error})"
        raise InputError(f"{problem}. Copy or download it again.", path) from None
    validate_contig_lengths(path, lengths, genome)
    starts, ends, values = np.concatenate(list(records.values())).T
    contig_names = np.repeat(list(records), [len(rows) for rows in records.values()])
    columns = {
        "chrom": contig_names,
        "start": starts.astype(int),
        "end": ends.astype(int),
        "value": values,
    }
    text = {name: pa.array(column).cast(pa.string()) for name, column in columns.items()}
    return ColumnTable(path, text, np.arange(len(contig_names)) + 1)


def _convert_to_loci(
    table: ColumnTable, genome: Genome, coordinate_base: int = 0
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the start loci, end loci and row indices of the intervals that lie on `genome`.

    `coordinate_base` is 1 if the column `start` is 1-based. Intervals are clipped to their contig.
    """
    encoded_contigs = table["chrom"].dictionary_encode()
    contig_names = encoded_contigs.dictionary.to_pylist()
    contig_indices = genome.get_contig_indices(contig_names)[encoded_contigs.indices.to_numpy()]
    starts = (table.parse_positions("start") - coordinate_base).clip(0)
    ends = table.parse_positions("end")
    message = "the interval ends at {}, before it starts. Fix the line."
    table.reject_rows(ends < starts, "end", message)
    validate_interval_starts(table.path, table.line_numbers, contig_indices, starts, genome)
    ends = np.minimum(ends, genome.lengths[contig_indices])
    row_indices = np.flatnonzero((contig_indices >= 0) & (starts < ends))
    if not len(row_indices):
        raise InputError(
            f"none of its intervals (on {format_names(contig_names)}) lies on the FASTA's contigs"
            f" ({format_names(genome.names)}). Rename its contigs to match the FASTA, or give a"
            " file of the same assembly.",
            table.path,
        )
    contig_starts = genome.starts[contig_indices[row_indices]]
    return contig_starts + starts[row_indices], contig_starts + ends[row_indices], row_indices
