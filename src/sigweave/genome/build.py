"""Detection of variant calls and intervals from another genome build than the FASTA."""

from collections.abc import Mapping

import numpy as np

from sigweave.errors import InputError, format_names
from sigweave.genome.sequence import Genome
from sigweave.io.compression import FilePath

# REF mismatches indicate another build if they reach the count and exceed the fraction of a pair.
_MISMATCH_LIMITS = ((4, 0.5), (20, 0.2))
_MIN_UNPLACED_ALLELES = 10  # alleles needed to reject a file of which none lies on the FASTA
_BUILD_REMEDY = "Use files of the same build, or lift this file over."


def validate_contig_lengths(path: FilePath, lengths: Mapping[str, int], genome: Genome) -> None:
    """Raise `InputError` if a header's `lengths` differ from `genome` for most shared contigs."""
    contig_indices = genome.get_contig_indices(lengths)
    mismatches = [
        (name, length, genome.lengths[index])
        for (name, length), index in zip(lengths.items(), contig_indices, strict=True)
        if index >= 0 and length != genome.lengths[index]
    ]
    shared_count = np.count_nonzero(contig_indices >= 0)
    if len(mismatches) > shared_count / 2:
        name, file_length, fasta_length = mismatches[0]
        raise InputError(
            f"contig {name} has {file_length:,} bases here and {fasta_length:,} in the FASTA:"
            f" the file is from another genome build. {_BUILD_REMEDY}",
            path,
        )


def validate_interval_starts(
    path: FilePath,
    line_numbers: np.ndarray,
    contig_indices: np.ndarray,
    starts: np.ndarray,
    genome: Genome,
) -> None:
    """Raise `InputError` if intervals start beyond the ends of two contigs, or of most contigs.

    One contig among several is tolerated, because the FASTA may hold only a part of it.
    """
    is_placed = contig_indices >= 0
    invalid_rows = np.flatnonzero(is_placed & (starts >= genome.lengths[contig_indices]))
    invalid_contig_count = len(np.unique(contig_indices[invalid_rows]))
    contig_count = len(np.unique(contig_indices[is_placed]))
    if invalid_contig_count > min(1, contig_count / 2):
        contig_index = contig_indices[invalid_rows[0]]
        raise InputError(
            f"this interval starts beyond the end of {genome.names[contig_index]}, which has"
            f" {genome.lengths[contig_index]:,} bases in the FASTA: the file is from another"
            f" genome build. {_BUILD_REMEDY}",
            path,
            line_numbers[invalid_rows[0]],
        )


def validate_reference_match(
    location: str,
    genome: Genome | None,
    checked_count: int,
    mismatch_count: int,
    unplaced_count: int,
) -> None:
    """Raise `InputError` if too many REF alleles of a file or sample disagree with `genome`.

    `checked_count` alleles lie on its contigs, and `unplaced_count` do not. In the wrong build,
    about 3 in 4 checked alleles mismatch. `location` prefixes the error message. Without a
    `genome`, the alleles were checked against their table's contexts.
    """
    is_mismatched = any(
        mismatch_count >= min_count and mismatch_count > checked_count * max_fraction
        for min_count, max_fraction in _MISMATCH_LIMITS
    )
    is_unplaced = unplaced_count >= _MIN_UNPLACED_ALLELES and not checked_count
    if genome is None:
        if is_mismatched:
            problem = f"the context contradicts {mismatch_count:,} of {checked_count:,} alleles"
            raise InputError(f"{problem}. It must be reference bases, centred on REF.", location)
        if is_unplaced:
            problem = f"none of its {unplaced_count:,} alleles lies on a chromosome of a usual name"
            raise InputError(f"{problem}. Give `reference.fasta`.", location)
    elif is_mismatched:
        raise InputError(
            f"REF differs from the FASTA in {mismatch_count:,} of {checked_count:,} alleles, or"
            " their given context does: the calls are likely from another genome build, or have"
            f" 0-based positions. {_BUILD_REMEDY}",
            location,
        )
    elif is_unplaced:
        raise InputError(
            f"none of its {unplaced_count:,} alleles lies on the FASTA's contigs"
            f" ({format_names(genome.names)}): the calls are from another genome build, or use"
            f" other contig names. {_BUILD_REMEDY}",
            location,
        )
