"""The reference bases around a substitution, as a table gives them in place of a FASTA.

*Flanks* are the two bases on each side of REF on the forward strand, as one index into
`FLANK_CODES`.
"""

from itertools import product

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sigweave.genome.storage import BASE_CODES, BASES, UNKNOWN_BASE
from sigweave.io.columns import ColumnTable, map_distinct

_CODE_COUNT = UNKNOWN_BASE + 1
FLANK_CODES = np.array([*product(range(_CODE_COUNT), repeat=4)], np.int8)  # (flanks, 4), 5' to 3'
UNKNOWN_FLANKS = len(FLANK_CODES) - 1
COMPLEMENT_CODES = np.array([3, 2, 1, 0, UNKNOWN_BASE], np.int8)
_LABEL_PATTERN = r"^([ACGTN]+)\[([ACGT])>([ACGT])\]([ACGTN]+)$"


def _encode_flanks(base_codes: np.ndarray) -> np.ndarray:
    return np.ravel_multi_index(tuple(base_codes.T), [_CODE_COUNT] * 4).astype(np.int16)


REVERSED_FLANKS = _encode_flanks(COMPLEMENT_CODES[FLANK_CODES[:, ::-1]])  # on the other strand


def parse_label_alleles(records: ColumnTable, column: str) -> dict[str, pa.Array]:
    """Return `ref` and `alt` of the labels in `column`, such as `A[C>T]G`, on their strand."""
    encoded = records[column].dictionary_encode()
    labels = pc.ascii_upper(encoded.dictionary)
    is_label = pc.match_substring_regex(labels, _LABEL_PATTERN).take(encoded.indices)
    message = "{} is not a label such as A[C>T]G. Correct it, or add the columns ref and alt."
    records.reject_rows(pc.invert(is_label), column, message)
    return {
        name: pc.replace_substring_regex(labels, _LABEL_PATTERN, group).take(encoded.indices)
        for name, group in (("ref", r"\2"), ("alt", r"\3"))
    }


def parse_flanks(
    contexts: pa.DictionaryArray, ref: pa.DictionaryArray, alt: pa.DictionaryArray
) -> tuple[np.ndarray, np.ndarray, int]:
    """Return each allele's flanks, whether its context contradicts it, and the longest flank.

    A context is a label, or REF with equally many bases on each side, on either strand. Any other
    text, and that of an indel, gives unknown flanks.
    """
    texts = pc.ascii_upper(contexts.dictionary)
    label_alts = pc.replace_substring_regex(texts, f"{_LABEL_PATTERN}|^.*$", r"\3")
    label_alt_codes = _get_codes(label_alts, np.zeros(len(texts), int))
    sequences = pc.replace_substring_regex(texts, _LABEL_PATTERN, r"\1\2\4")
    is_sequence = np.asarray(pc.match_substring_regex(sequences, "^[ACGTN]+$"))
    sequence_lengths = np.asarray(pc.binary_length(sequences)) * is_sequence

    def encode_first_base(allele: str) -> int:
        return BASES.find(allele[:1])

    ref_lengths = map_distinct(ref, len, np.int32)
    ref_lengths = ref_lengths * (ref_lengths == map_distinct(alt, len, np.int32))
    ref_codes = map_distinct(ref, encode_first_base, np.int8)
    alt_codes = map_distinct(alt, encode_first_base, np.int8)
    flanks = np.full(len(contexts), UNKNOWN_FLANKS, np.int16)
    is_contradicted = np.zeros(len(contexts), bool)
    for length in np.flatnonzero(np.bincount(ref_lengths)[1:]) + 1:
        starts, remainders = np.divmod(sequence_lengths - length, 2)
        starts[(remainders > 0) | (starts < 1)] = -length - 2  # all offsets lie outside
        offsets = (-2, -1, length, length + 1, 0, length - 1)
        codes = np.column_stack([_get_codes(sequences, starts + offset) for offset in offsets])
        rows = ref_lengths == length
        indices = contexts.indices.to_numpy()[rows]
        first_codes, label_codes = codes[:, 4][indices], label_alt_codes[indices]
        is_forward = first_codes == ref_codes[rows]
        is_reverse = ~is_forward & (COMPLEMENT_CODES[codes[:, 5]][indices] == ref_codes[rows])
        given_flanks = _encode_flanks(codes[:, :4])[indices]
        flanks[rows] = np.where(is_reverse, REVERSED_FLANKS[given_flanks], given_flanks)
        label_codes = np.where(is_reverse, COMPLEMENT_CODES[label_codes], label_codes)
        is_contradicted[rows] = ((first_codes != UNKNOWN_BASE) & ~is_forward & ~is_reverse) | (
            (label_codes != UNKNOWN_BASE) & (label_codes != alt_codes[rows])
        )
    if not ref_lengths.any():  # only indels, so nothing is missing
        return flanks, is_contradicted, 2
    used_codes = FLANK_CODES[np.flatnonzero(np.bincount(flanks))]
    return flanks, is_contradicted, int((used_codes[:, :2] != UNKNOWN_BASE).sum(axis=1).max())


def _get_codes(texts: pa.StringArray, indices: np.ndarray) -> np.ndarray:
    """Return the code of the base at each text's index, or `UNKNOWN_BASE` outside the text."""
    _, offset_buffer, byte_buffer = texts.buffers()
    offsets = np.frombuffer(offset_buffer, np.int32)[texts.offset :][: len(texts) + 1]
    text_bytes = np.append(np.frombuffer(byte_buffer or b"", np.uint8), np.uint8(0))
    is_inside = (indices >= 0) & (indices < np.diff(offsets))
    return BASE_CODES[text_bytes[np.where(is_inside, offsets[:-1] + indices, -1)]]
