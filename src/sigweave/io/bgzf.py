"""Compression to BGZF, the gzip of `bgzip`, whose files tabix and bcftools can index."""

import struct
from collections.abc import Buffer, Iterable, Iterator

from zlib_ng import zlib_ng

from sigweave.io.compression import BGZF_EOF_BLOCK

_BLOCK_BYTES = 0xFF00  # as in htslib: a block must fit in 64 KiB even if it is incompressible
_BLOCK_HEADER = BGZF_EOF_BLOCK[:16]  # followed by the block's size minus one
_OVERHEAD_BYTES = 26  # of the header, the size and the trailer
_LEVEL = 1
_RAW_DEFLATE_WBITS = -15


def compress_bgzf(chunks: Iterable[Buffer]) -> Iterator[bytes]:
    """Yield the blocks of a BGZF file whose content is the concatenation of `chunks`."""
    for chunk in chunks:
        view = memoryview(chunk)
        for start in range(0, len(view), _BLOCK_BYTES):
            text = view[start : start + _BLOCK_BYTES]
            data = zlib_ng.compress(text, level=_LEVEL, wbits=_RAW_DEFLATE_WBITS)
            size = struct.pack("<H", len(data) + _OVERHEAD_BYTES - 1)
            yield _BLOCK_HEADER + size + data + struct.pack("<II", zlib_ng.crc32(text), len(text))
    yield BGZF_EOF_BLOCK
