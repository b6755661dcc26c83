"""Compiled 2-bit packing of a FASTA's letters. The loops have no branches, so they vectorise."""

import numpy as np

from sigweave.compiled.jit import jit


@jit
def mark_known_bases(letters: np.ndarray, is_known: np.ndarray) -> None:
    """Set `is_known` to whether each of the ASCII `letters` is A, C, G or T, in either case."""
    for index in range(len(letters)):
        letter = letters[index] | 0x20
        is_known[index] = (
            (letter == ord("a"))
            | (letter == ord("c"))
            | (letter == ord("g"))
            | (letter == ord("t"))
        )


@jit
def pack_bases(words: np.ndarray, packed: np.ndarray) -> None:
    """Pack each of `words`, a uint32 of four known letters, into a byte, lowest bits first."""
    for index in range(len(words)):
        # Bits 1 to 3 of a letter determine its index in ACGT.
        codes = ((words[index] >> 1) ^ (words[index] >> 2)) & 0x03030303
        packed[index] = (codes * 0x01041040) >> 24  # moves the four codes into the fourth byte
