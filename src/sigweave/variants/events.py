"""Alleles as events, each with the reference bases around it: from a FASTA, or from its table.

An event is a single-base substitution, or one trimmed indel, which a FASTA also left-aligns.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from sigweave.genome.sequence import UNSEQUENCED_GENOME, Genome
from sigweave.genome.storage import BASES, UNKNOWN_BASE
from sigweave.variants.alleles import normalise_allele
from sigweave.variants.contexts import (
    COMPLEMENT_CODES,
    FLANK_CODES,
    REVERSED_FLANKS,
    UNKNOWN_FLANKS,
)

# Parallel arrays with one row per event: `allele_index`; `locus`; `ref` and `alt`, as indices into
# a list of sequences that starts with `BASES` and ""; and `context`, of shape (events, 5).
type Events = dict[str, np.ndarray]

_FIXED_SEQUENCES = [*BASES, ""]
_CENTRE = 2  # of a context
_FLANK_OFFSETS = [0, 1, 3, 4]


class _Alleles(NamedTuple):
    """Parallel arrays. `ref` and `alt` are sequence codes."""

    allele_index: np.ndarray
    locus: np.ndarray
    ref: np.ndarray
    alt: np.ndarray
    flanks: np.ndarray

    def select_rows(self, mask: np.ndarray) -> _Alleles:
        return _Alleles(*(values[mask] for values in self))


class _SequenceCodes(dict[str, int]):
    """Gives each new sequence the next code."""

    def __missing__(self, sequence: str) -> int:
        return self.setdefault(sequence, len(self))

    def encode_column(self, column: pd.Series) -> np.ndarray:
        return np.array([self[text] for text in column.cat.categories], np.int32)[
            column.array.codes
        ]


def build_events(
    alleles: pd.DataFrame,
    loci: np.ndarray,
    is_usable: np.ndarray,
    lacks_strand: np.ndarray,
    genome: Genome | None,
) -> tuple[Events, pd.Index, dict[str, np.ndarray]]:
    """Return the usable alleles' events, the sequences that they index, and the excluded alleles.

    Those are indices by reason: they change nothing, or their REF or flanks differ from `genome`.
    An allele that `lacks_strand` is turned to the forward strand of `genome`.
    """
    sequence_codes = _SequenceCodes({text: code for code, text in enumerate(_FIXED_SEQUENCES)})
    ref_codes = sequence_codes.encode_column(alleles["ref"])
    alt_codes = sequence_codes.encode_column(alleles["alt"])
    unchanged_indices = np.flatnonzero(ref_codes == alt_codes)
    is_usable = is_usable & (ref_codes != alt_codes)
    is_snv = (ref_codes < len(BASES)) & (alt_codes < len(BASES))
    rows = _Alleles(
        np.arange(len(alleles)), loci, ref_codes, alt_codes, alleles["flanks"].to_numpy()
    )
    snvs, others = rows.select_rows(is_usable & is_snv), rows.select_rows(is_usable & ~is_snv)
    del rows, ref_codes, alt_codes

    snv_events, snv_mismatches = _build_snv_events(snvs, lacks_strand, genome)
    del snvs
    other_events, other_mismatches = _build_other_events(others, sequence_codes, genome)
    events = {
        name: np.concatenate([snv_events.pop(name), values], dtype=dtype)
        for (name, values), dtype in zip(
            other_events.items(), (int, int, np.int32, np.int32, np.int8), strict=True
        )
    }

    # With codes in alphabetical order, the events at one locus sort identically in any batch.
    sequences = list(sequence_codes)
    sorted_sequences = pd.Index(_FIXED_SEQUENCES + sorted(sequences[len(_FIXED_SEQUENCES) :]))
    sorted_codes = sorted_sequences.get_indexer(sequences).astype(np.int32)
    events["ref"] = sorted_codes[events["ref"]]
    events["alt"] = sorted_codes[events["alt"]]
    mismatches = np.concatenate([snv_mismatches, other_mismatches])
    return events, sorted_sequences, {"no_change": unchanged_indices, "ref_mismatch": mismatches}


def _build_snv_events(
    snvs: _Alleles, lacks_strand: np.ndarray, genome: Genome | None
) -> tuple[Events, np.ndarray]:
    """Single-base substitutions are most of the alleles, and are processed as arrays."""
    if genome is None:
        contexts = np.insert(FLANK_CODES[snvs.flanks], _CENTRE, snvs.ref, axis=1)
    else:
        contexts = genome.get_contexts(snvs.locus)
    is_reversed = lacks_strand[snvs.allele_index] & (contexts[:, _CENTRE] != snvs.ref)
    snvs.ref[is_reversed] = COMPLEMENT_CODES[snvs.ref[is_reversed]]
    snvs.alt[is_reversed] = COMPLEMENT_CODES[snvs.alt[is_reversed]]
    snvs.flanks[is_reversed] = REVERSED_FLANKS[snvs.flanks[is_reversed]]

    is_match = contexts[:, _CENTRE] == snvs.ref
    has_flanks = snvs.flanks != UNKNOWN_FLANKS
    given, actual = FLANK_CODES[snvs.flanks[has_flanks]], contexts[has_flanks][:, _FLANK_OFFSETS]
    is_match[has_flanks] &= ((given == actual) | (np.maximum(given, actual) == UNKNOWN_BASE)).all(1)
    events = snvs.select_rows(is_match)._asdict()
    del events["flanks"]
    return events | {"context": contexts[is_match]}, snvs.allele_index[~is_match]


def _build_other_events(
    alleles: _Alleles, sequence_codes: _SequenceCodes, genome: Genome | None
) -> tuple[Events, np.ndarray]:
    """Indels and multi-base substitutions are normalised one by one."""
    sequences = list(sequence_codes)
    rows = []
    given_contexts = []
    mismatched_indices = []
    with (genome or UNSEQUENCED_GENOME).open_reader() as fetch:
        for allele_index, locus, ref_code, alt_code, flanks in np.column_stack(alleles).tolist():
            ref, alt = sequences[ref_code], sequences[alt_code]
            if genome and fetch(locus, len(ref)) != ref:
                mismatched_indices.append(allele_index)
                continue
            for event_locus, event_ref, event_alt in normalise_allele(locus, ref, alt, fetch):
                codes = sequence_codes[event_ref], sequence_codes[event_alt]
                rows.append((allele_index, event_locus, *codes))
                if genome is None:
                    given_contexts.append(_get_context(ref, flanks, event_locus - locus))
    columns = np.array(rows, int).reshape(-1, 4).T
    events = dict(zip(("allele_index", "locus", "ref", "alt"), columns, strict=True))
    if genome is None:
        events["context"] = np.array(given_contexts, np.int8).reshape(-1, 5)
    else:
        events["context"] = genome.get_contexts(events["locus"])
    return events, np.array(mismatched_indices, int)


def _get_context(ref: str, flanks: int, offset: int) -> list[int]:
    """Return the codes of the five bases around `offset` in `ref`, or just behind it."""
    flank_codes = FLANK_CODES[flanks].tolist()
    codes = [*flank_codes[:2], *map(BASES.index, ref), *flank_codes[2:], UNKNOWN_BASE]
    return codes[offset : offset + 5]
