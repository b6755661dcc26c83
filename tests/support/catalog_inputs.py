"""Builders of small genomes and mutation tables for tests of channel classification."""

import pandas as pd

import sigweave as sw
from sigweave.genome.sequence import pack_fasta
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.normalise import normalise_variants
from sigweave.variants.reading import read_calls


def build_genome(directory, sequence):
    """Return a packed genome with one contig, named 1."""
    fasta_path = directory / "genome.fa"
    fasta_path.write_text(f">1\n{sequence}\n")
    return pack_fasta(fasta_path, directory / "packed")


def write_mutation_table(directory, rows):
    """Write (sample, chrom, pos, ref, alt) `rows` as CSV, and return the path."""
    path = directory / "mutations.csv"
    pd.DataFrame(rows, columns=["sample", "chrom", "pos", "ref", "alt"]).to_csv(path, index=False)
    return path


def build_mutations(directory, genome, rows):
    """Return the normalised mutations of (sample, chrom, pos, ref, alt) `rows`."""
    calls = read_calls([SampleFile(str(write_mutation_table(directory, rows)))])
    return normalise_variants(calls, genome).mutations


def compute_id89_labels(directory, indels):
    """Return the ID89 label of each (left flank, ref, alt, right flank), or "" if not counted.

    Each indel gets a separate contig and sample.
    """
    fasta_records = []
    rows = []
    for index, (left_flank, ref, alt, right_flank) in enumerate(indels):
        anchor_base = left_flank[-1]
        fasta_records.append(f">c{index}\n{left_flank}{ref}{right_flank}\n")
        rows.append((index, f"c{index}", len(left_flank), anchor_base + ref, anchor_base + alt))
    fasta_path = directory / "genome.fa"
    fasta_path.write_text("".join(fasta_records))
    table_path = write_mutation_table(directory, rows)
    counts = sw.catalog(table_path, fasta=fasta_path, alphabets="ID89")["ID89"]
    return [" ".join(counts.index[counts[str(index)] > 0]) for index in range(len(indels))]
