"""Opening plain or compressed input files, with a limit on the length of a line.

The Snakefile imports this module, so it must not import pandas, SciPy or numba.
"""

import csv
import io
import os
from bz2 import BZ2File
from collections.abc import Buffer, Iterator
from compression.zstd import ZstdError
from contextlib import contextmanager, suppress
from gzip import BadGzipFile
from lzma import LZMAError
from pathlib import Path
from typing import Any, BinaryIO, TextIO, override

from xopen import xopen
from zlib_ng.zlib_ng import error as ZlibError

from sigweave.errors import InputError

FilePath = str | os.PathLike[str]

MAX_LINE_BYTES = 64_000_000  # without the line ending; 640 bytes for each of 100,000 samples
_READ_CHUNK_BYTES = 1 << 18
_GZIP_MAGIC = b"\x1f\x8b"
_BGZF_EXTRA_FIELD = b"\x06\x00BC\x02\x00"  # bytes 10 to 15 of a BGZF block's gzip header
BGZF_EOF_BLOCK = bytes.fromhex("1f8b08040000000000ff0600424302001b0003000000000000000000")
_COMPRESSION_MAGICS = (
    _GZIP_MAGIC,
    b"BZh",
    b"\xfd7zXZ\x00",
    b"\x28\xb5\x2f\xfd",
)  # the last is zstd's
_SIZE_SAMPLE_BYTES = 1 << 20  # prefix of a file from which its compression ratio is estimated

_CORRUPTION_ERRORS: list[Any] = [EOFError, BadGzipFile, ZlibError, LZMAError, ZstdError, csv.Error]
with suppress(ImportError):  # xopen reads gzip with ISA-L where it is available, else with zlib-ng
    from isal.igzip_lib import IsalError

    _CORRUPTION_ERRORS.append(IsalError)


@contextmanager
def open_decompressed(path: FilePath) -> Iterator[BinaryIO]:
    """Open a plain, gzip, bzip2, xz or zstd file for binary reading.

    Errors in opening, decompressing or decoding it are raised as `InputError`, including those
    that occur in the body of the `with` statement.
    """
    stream = None
    try:
        _check_bgzf_eof(path)
        with Path(path).open("rb") as file, xopen(file, "rb", threads=0) as stream:
            yield stream
    except FileNotFoundError:
        raise InputError("no such file. Check the path.", path) from None
    except (PermissionError, IsADirectoryError) as error:
        raise InputError(f"cannot be read: {error.strerror}.", path) from None
    except UnicodeDecodeError:
        raise InputError("the file is not UTF-8. Save it as UTF-8 text or CSV.", path) from None
    except Exception as error:
        if _is_corruption_error(error, stream):
            problem = f"the file is truncated or corrupt ({error})"
            raise InputError(f"{problem}. Copy or download it again.", path) from None
        raise


def is_compressed(path: FilePath) -> bool:
    """Return whether `open_decompressed` decompresses `path`."""
    with Path(path).open("rb") as file:
        return file.read(8).startswith(_COMPRESSION_MAGICS)


def _is_corruption_error(error: Exception, stream: object) -> bool:
    if isinstance(stream, BZ2File) and isinstance(error, OSError):
        return error.errno is None  # bz2 has no exception class, and system errors have an errno
    return isinstance(error, tuple(_CORRUPTION_ERRORS))


def _check_bgzf_eof(path: FilePath) -> None:
    """Raise `EOFError` if `path` is a BGZF (bgzip) file without its end-of-file block.

    A BGZF file truncated at a block boundary is valid gzip, so decompression does not detect it.
    """
    with Path(path).open("rb") as file:
        header = file.read(16)
        if header.startswith(_GZIP_MAGIC) and header[10:] == _BGZF_EXTRA_FIELD:
            file.seek(max(0, Path(path).stat().st_size - len(BGZF_EOF_BLOCK)))
            if file.read() != BGZF_EOF_BLOCK:
                raise EOFError("bgzip's end-of-file block is missing")


@contextmanager
def open_bytes(path: FilePath) -> Iterator[BinaryIO]:
    """Like `open_decompressed`, but reading a line over `MAX_LINE_BYTES` raises `InputError`."""
    with open_decompressed(path) as stream:
        yield io.BufferedReader(_LineLimitedReader(stream, path))


class _LineLimitedReader(io.RawIOBase):
    """Passes `stream` through, and checks the distance between line endings (LF or CR)."""

    def __init__(self, stream: BinaryIO, path: FilePath) -> None:
        self._stream = stream
        self._path = path
        self._offset = 0
        self._line_offset = 0  # of the first byte of the current line

    @override
    def readable(self) -> bool:
        return True

    @override
    def readinto(self, buffer: Buffer) -> int:
        view = memoryview(buffer)
        # A chunk ends at most one byte past the limit, so only its last line can be too long.
        remaining_bytes = self._line_offset + MAX_LINE_BYTES + 1 - self._offset
        chunk = self._stream.read(min(len(view), remaining_bytes, _READ_CHUNK_BYTES))
        line_start = chunk.rfind(b"\n") + 1
        line_start = max(line_start, chunk.rfind(b"\r", line_start) + 1)
        if line_start:
            self._line_offset = self._offset + line_start
        self._offset += len(chunk)
        if self._offset - self._line_offset > MAX_LINE_BYTES:
            raise create_long_line_error(self._path, self._line_offset)
        view[: len(chunk)] = chunk
        return len(chunk)


def create_long_line_error(path: FilePath, line_offset: int) -> InputError:
    """Return the error for the overlong line that starts at the uncompressed byte `line_offset`."""
    # Lines are counted in a second pass, so that reading a valid file does not pay for it.
    line_number = 1
    with open_decompressed(path) as stream:
        text = io.TextIOWrapper(stream, encoding="latin-1", newline="")
        while line := text.readline(line_offset):
            line_offset -= len(line)
            line_number += 1
    problem = f"the line exceeds the limit of {MAX_LINE_BYTES:,} bytes"
    remedy = "Check the file's format and line endings or, if the line is valid, split the file."
    return InputError(f"{problem}. {remedy}", path, line_number)


def read_lf_line(stream: BinaryIO) -> bytes:
    """Read up to the next LF, but no more than the longest valid line if the endings are CR."""
    return stream.readline(MAX_LINE_BYTES + len(b"\r\n"))


@contextmanager
def open_text(path: FilePath) -> Iterator[TextIO]:
    """Like `open_bytes`, but decode UTF-8. A byte order mark is dropped; line endings are kept."""
    with open_bytes(path) as stream:
        yield io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")


def estimate_uncompressed_size(path: FilePath, max_bytes_per_line: int | None = None) -> int:
    """Estimate a file's uncompressed size in bytes by extrapolating from its first megabyte.

    With `max_bytes_per_line`, the mean line length is capped at that value.
    """
    file_size = Path(path).stat().st_size
    with Path(path).open("rb") as file:
        prefix = file.read(_SIZE_SAMPLE_BYTES)
    byte_count = line_count = 0
    # The prefix ends mid-stream, so errors are expected. The file's reader reports real corruption.
    with suppress(Exception), xopen(io.BytesIO(prefix), "rb", threads=0) as stream:
        while block := stream.read(1 << 16):
            byte_count += len(block)
            line_count += block.count(b"\n")
    byte_count = max(byte_count, len(prefix))
    if max_bytes_per_line is not None:
        byte_count = min(byte_count, line_count * max_bytes_per_line)
    return file_size * byte_count // max(len(prefix), 1)
