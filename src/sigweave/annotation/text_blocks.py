"""Vectorised edits of blocks of lines. Every byte outside an edit is kept."""

from collections.abc import Buffer, Iterator, Sequence
from typing import BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_BLOCK_BYTES = 1 << 20
_LF, _CR = b"\n\r"


class Edits(NamedTuple):
    """Replacements of the byte ranges `starts` to `ends` of a block by `texts`."""

    starts: np.ndarray
    ends: np.ndarray
    texts: pa.Array


class TextBlock:
    """Complete lines. As in the readers, a line ends at LF, CRLF or a lone CR.

    Attributes:
        first_line: the 1-based number of the first line in its file.
        starts, ends: the byte offsets of each line, without its line ending.
    """

    def __init__(self, text: bytes, first_line: int = 1) -> None:
        self.text = text
        self.first_line = first_line
        self._bytes = np.frombuffer(text, np.uint8)
        last_bytes = ends = self.find_byte(b"\n")
        if b"\r" in text:
            returns = self.find_byte(b"\r")
            is_lone = self._bytes.take(returns + 1, mode="clip") != _LF
            follows_return = self._bytes.take(last_bytes - 1, mode="clip") == _CR
            ends = np.sort(np.r_[returns, last_bytes[~follows_return]])
            last_bytes = np.sort(np.r_[returns[is_lone], last_bytes])
        self.ends = ends if text[-1:] in b"\r\n" else np.r_[ends, len(text)]
        self.starts = np.r_[0, last_bytes + 1][: len(self.ends)]

    def __len__(self) -> int:
        return len(self.starts)

    def get_line(self, line_index: int) -> bytes:
        return self.text[self.starts[line_index] : self.ends[line_index]]

    def find_byte(self, byte: bytes) -> np.ndarray:
        """Return the offsets at which `byte` occurs."""
        return np.flatnonzero(self._bytes == ord(byte))

    def slice_ranges(self, starts: np.ndarray, ends: np.ndarray) -> pa.Array:
        """Return the text of ascending, disjoint byte ranges."""
        offsets = np.r_[np.column_stack([starts, ends]).ravel(), len(self.text)]
        return self._view_pieces(offsets).take(np.arange(0, 2 * len(starts), 2))

    def apply_edits(self, edit_groups: Sequence[Edits]) -> Buffer:
        """Return the edited text. Each group is ascending, and ties follow the groups' order."""
        starts, ends, texts = edit_groups[0]
        if len(edit_groups) > 1:
            starts = np.concatenate([edits.starts for edits in edit_groups])
            order = np.argsort(starts, kind="stable")
            starts = starts[order]
            ends = np.concatenate([edits.ends for edits in edit_groups])[order]
            texts = pa.concat_arrays([edits.texts for edits in edit_groups]).take(order)
        kept_ends = np.r_[starts, len(self.text)]
        if np.array_equal(starts, ends):
            kept_pieces = self._view_pieces(np.r_[0, kept_ends])
        else:
            kept_pieces = self.slice_ranges(np.r_[0, ends], kept_ends)
        texts = pa.concat_arrays([texts, pa.array([""])])
        pieces = pc.binary_join_element_wise(kept_pieces, texts, "")
        _, offsets, data = pieces.buffers()
        return memoryview(data)[: np.frombuffer(offsets, np.int32)[len(pieces)]]

    def _view_pieces(self, offsets: np.ndarray) -> pa.Array:
        """Return the text between consecutive `offsets`, without a copy."""
        buffers = [None, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(self.text)]
        return pa.Array.from_buffers(pa.string(), len(offsets) - 1, buffers)


def iter_blocks(stream: BinaryIO, first_line: int) -> Iterator[TextBlock]:
    """Yield the rest of `stream`, whose next line has the number `first_line`."""
    while text := stream.read(_BLOCK_BYTES) + stream.readline():
        block = TextBlock(text, first_line)
        first_line += len(block)
        yield block
