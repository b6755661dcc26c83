"""Reading the protein-coding genes of a GTF or GFF3 file."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from sigweave.errors import InputError
from sigweave.genome.build import validate_contig_lengths
from sigweave.genome.sequence import Genome
from sigweave.io.columns import ColumnTable
from sigweave.io.compression import FilePath, open_text
from sigweave.io.delimited import Header

# Attributes in column 9, in both GTF and GFF3 syntax.
_BIOTYPE = re.compile(r'(?:^|;)\s*(?:gene_type|gene_biotype|biotype)[ =]"?([^";\s]+)')
_TRANSCRIPT_ID = re.compile(r'(?:^|;)\s*(?:transcript_id "?|ID=)([^";]+)')
_PARENT_ID = re.compile(r'(?:^|;)\s*(?:transcript_id "?|Parent=)([^";]+)')


class _GffFeature(NamedTuple):
    """One record, with 0-based half-open coordinates."""

    chrom: str
    start: int
    end: int
    strand: str
    line_number: int
    feature_type: str
    attributes: str


@dataclass
class _GeneSpan:
    """The extent of a gene, or of all records of a transcript."""

    first_feature: _GffFeature
    start: int
    end: int
    is_coding: bool = False


def is_gff(row: Header) -> bool:
    """Return whether `row` has the nine columns of a GTF or GFF3 record."""
    cells = row.cells
    return len(cells) == 9 and cells[3].isdigit() and not cells[2].isdigit()


def read_gff(path: FilePath, genome: Genome) -> ColumnTable:
    """Return the protein-coding genes as the BED columns `chrom`, `start`, `end` and `strand`.

    Genes are selected by biotype. If no gene has one, the coding transcripts are returned.
    """
    genes: list[tuple[_GeneSpan, str | None]] = []  # with their biotypes
    transcripts: dict[tuple[str, str], _GeneSpan] = {}  # by contig and ID
    contig_lengths: dict[str, int] = {}
    chromosome_by_accession: dict[str, str] = {}
    has_biotypes = False
    for feature in _iter_features(path, contig_lengths):
        feature_type = feature.feature_type
        if feature_type == "region" and re.search("genome=(chromosome|mitoch)", feature.attributes):
            # RefSeq names contigs by accession, and gives the chromosome in a `region` record.
            name_match = re.search("(?:chromosome|Name)=([^;]+)", feature.attributes)
            chromosome_by_accession[feature.chrom] = name_match[1] if name_match else "MT"
            contig_lengths[feature.chrom] = feature.end
        elif feature_type == "gene":
            biotype = _parse_biotype(feature)
            genes.append((_GeneSpan(feature, feature.start, feature.end), biotype))
            has_biotypes |= biotype is not None
        elif feature_type in ("transcript", "mRNA", "exon", "CDS") and not has_biotypes:
            _extend_transcripts(transcripts, feature)

    spans = [span for span in transcripts.values() if span.is_coding]
    if has_biotypes or (genes and not spans):
        spans = [span for span, biotype in genes if biotype in (None, "protein_coding")]
    elif not spans:
        spans = [span for span in transcripts.values() if not _parse_biotype(span.first_feature)]
    if not spans:
        problem = "the file has no protein-coding genes or transcripts"
        raise InputError(f"{problem}. Give an annotation that includes them.", path)

    # Replace only the accessions that the FASTA does not have.
    contig_indices = genome.get_contig_indices(chromosome_by_accession)
    aliases = {
        accession: chromosome_by_accession[accession]
        for accession, index in zip(chromosome_by_accession, contig_indices, strict=True)
        if index < 0
    }
    contig_lengths = {aliases.get(name, name): length for name, length in contig_lengths.items()}
    validate_contig_lengths(path, contig_lengths, genome)
    first_features = [span.first_feature for span in spans]
    columns = {
        "chrom": [aliases.get(feature.chrom, feature.chrom) for feature in first_features],
        "start": [str(span.start) for span in spans],
        "end": [str(span.end) for span in spans],
        "strand": [feature.strand for feature in first_features],
    }
    text = {name: pa.array(values) for name, values in columns.items()}
    return ColumnTable(path, text, np.array([feature.line_number for feature in first_features]))


def _iter_features(path: FilePath, contig_lengths: dict[str, int]) -> Iterator[_GffFeature]:
    """Yield the file's records, and add its `##sequence-region` lines to `contig_lengths`."""
    with open_text(path) as text:
        for line_number, line in enumerate(text, 1):
            if line.startswith("##FASTA"):
                break
            if line.startswith(("#", "track", "browser")) or not line.strip():
                if region_match := re.match(r"##sequence-region\s+(\S+)\s+1\s+(\d+)", line):
                    contig_lengths[region_match[1]] = int(region_match[2])
                continue
            cells = line.rstrip("\r\n").split("\t")
            if len(cells) < 9 or not (cells[3].isdecimal() and cells[4].isdecimal()):
                message = "this is not a valid GTF or GFF3 record. Fix the line."
                raise InputError(message, path, line_number)
            chrom, _, feature_type, start, end, _, strand, _, attributes = cells[:9]
            yield _GffFeature(
                chrom, int(start) - 1, int(end), strand, line_number, feature_type, attributes
            )


def _parse_biotype(feature: _GffFeature) -> str | None:
    match = _BIOTYPE.search(feature.attributes)
    return match[1] if match else None


def _extend_transcripts(
    transcripts: dict[tuple[str, str], _GeneSpan], feature: _GffFeature
) -> None:
    """Create or extend the span of each transcript to which `feature` belongs.

    UCSC's GTF files have no record for a transcript, only for its exons and CDS.
    """
    id_pattern = _PARENT_ID if feature.feature_type in ("exon", "CDS") else _TRANSCRIPT_ID
    id_match = id_pattern.search(feature.attributes)
    transcript_ids = id_match[1].split(",") if id_match else [str(feature.line_number)]
    biotype = _parse_biotype(feature)
    is_coding = biotype == "protein_coding" if biotype else feature.feature_type in ("mRNA", "CDS")
    for transcript_id in transcript_ids:
        new_span = _GeneSpan(feature, feature.start, feature.end)
        span = transcripts.setdefault((feature.chrom, transcript_id), new_span)
        span.start = min(span.start, feature.start)
        span.end = max(span.end, feature.end)
        span.is_coding |= is_coding
