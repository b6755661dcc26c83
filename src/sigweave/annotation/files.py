"""Writing an annotated copy of a variant file, in the format of the original."""

import tempfile
from collections.abc import Buffer, Iterable, Sequence
from pathlib import Path

lazy import pysam.bcftools

from sigweave.annotation.labels import AlleleLabels
from sigweave.annotation.tables import iter_annotated_table
from sigweave.annotation.vcf import iter_annotated_vcf
from sigweave.io.bgzf import compress_bgzf
from sigweave.io.compression import is_compressed, open_decompressed
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.table_layout import detect_table_layout
from sigweave.variants.vcf.header import is_vcf, provide_text_file, read_header


def write_annotated_file(
    path: str, sources: Sequence[SampleFile], labels: AlleleLabels, destination: Path
) -> None:
    """Copy the file at `path`, which `sources` name, to `destination` with `labels` added.

    A BCF is written as BCF, and any other compressed file as BGZF.
    """
    destination.parent.mkdir(parents=True, exist_ok=True)
    if not is_vcf(path):
        layout = detect_table_layout(path, sources[0].column_names)
        with open_decompressed(path) as stream:
            _write_text(
                iter_annotated_table(stream, layout, labels), destination, is_compressed(path)
            )
        return
    with provide_text_file(path) as text_path:
        with open_decompressed(text_path) as stream:
            header = read_header(stream, path)
        with open_decompressed(text_path) as stream:
            chunks = iter_annotated_vcf(stream, header, sources, labels)
            if text_path == path:
                _write_text(chunks, destination, is_compressed(path))
            else:
                _write_bcf(chunks, destination)


def _write_text(chunks: Iterable[Buffer], destination: Path, compresses: bool = False) -> None:
    with destination.open("wb") as file:
        file.writelines(compress_bgzf(chunks) if compresses else chunks)


def _write_bcf(chunks: Iterable[Buffer], destination: Path) -> None:
    with tempfile.TemporaryDirectory(prefix="sigweave-") as directory:
        text_path = Path(directory, "annotated.vcf")
        _write_text(chunks, text_path)
        # Not `VariantFile.write`, which adds END to a record with a symbolic allele.
        arguments = "--no-version", "-Ob1", f"--output={destination}", str(text_path)
        pysam.bcftools.view(*arguments, catch_stdout=False)
