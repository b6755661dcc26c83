"""Reading intact, truncated and corrupt compressed files."""

import bz2
import gzip
import lzma
from compression import zstd
from functools import partial

import numpy as np
import pytest

from sigweave.errors import InputError
from sigweave.io.compression import estimate_uncompressed_size, open_bytes

CONTENT = "\n".join(map(str, np.random.default_rng(1).integers(10**6, size=5000))).encode()
COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    # With a checksum, as the zstd command writes by default.
    "zst": partial(zstd.compress, options={zstd.CompressionParameter.checksum_flag: 1}),
}
CORRUPTION_MESSAGE = r"the file is truncated or corrupt \(.+\)\. Copy or download it again"


def overwrite_bytes(data, offset):
    return data[:offset] + b"\xff" * 8 + data[offset + 8 :]


CORRUPTIONS = {
    "truncated": lambda data: data[: len(data) // 2],
    "corrupt start": lambda data: overwrite_bytes(data, 10),
    "corrupt middle": lambda data: overwrite_bytes(data, len(data) // 2),
}


def read_file(path):
    with open_bytes(path) as stream:
        return stream.read()


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_open_bytes_decompresses(tmp_path, suffix):
    path = tmp_path / f"input.{suffix}"
    path.write_bytes(COMPRESSORS[suffix](CONTENT))

    assert read_file(path) == CONTENT


@pytest.mark.parametrize("corruption", CORRUPTIONS)
@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_corrupt_file_raises_input_error(tmp_path, suffix, corruption):
    path = tmp_path / f"input.{suffix}"
    path.write_bytes(CORRUPTIONS[corruption](COMPRESSORS[suffix](CONTENT)))

    with pytest.raises(InputError, match=rf"input\.{suffix}: {CORRUPTION_MESSAGE}"):
        read_file(path)


@pytest.mark.parametrize("corruption", CORRUPTIONS)
def test_corrupt_gzip_raises_input_error_without_isal(tmp_path, monkeypatch, corruption):
    monkeypatch.setattr("xopen.igzip", None)  # as on CPUs for which ISA-L is not installed
    path = tmp_path / "input.gz"
    path.write_bytes(CORRUPTIONS[corruption](gzip.compress(CONTENT)))

    with pytest.raises(InputError, match=CORRUPTION_MESSAGE):
        read_file(path)


@pytest.mark.parametrize(
    ("suffix", "error"),
    [
        ("bz2", OSError(28, "No space left on device")),
        ("gz", OSError("raised by another library")),
        ("gz", type("error", (Exception,), {})()),  # the class name of zlib.error and struct.error
    ],
)
def test_unrelated_exception_is_not_reported_as_corruption(tmp_path, suffix, error):
    path = tmp_path / f"input.{suffix}"
    path.write_bytes(COMPRESSORS[suffix](CONTENT))

    with pytest.raises(type(error)), open_bytes(path):
        raise error


@pytest.mark.parametrize(
    "compress", [partial(gzip.compress, compresslevel=1), partial(lzma.compress, preset=0), bytes]
)
def test_uncompressed_size_is_estimated_for_highly_compressible_file(tmp_path, compress):
    genotypes = "\t./.:." * 60
    positions = (index * 7919 % 10**8 for index in range(120_000))
    lines = (f"1\t{position}\t.\tA\tC\t.\t.\t.\tGT:AD{genotypes}\n" for position in positions)
    content = "".join(lines).encode()
    path = tmp_path / "cohort.vcf"
    path.write_bytes(compress(content))

    assert estimate_uncompressed_size(path) == pytest.approx(len(content), rel=0.1)
