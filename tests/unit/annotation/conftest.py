"""Fixtures that count and annotate small files in the working directory."""

from pathlib import Path

import pytest
from support.flat_refits import build_fit
from support.variant_files import CONTIG_1

import sigweave as sw

SIGNATURE_NAMES = {"SBS96": ["SBS2", "SBS12"], "DBS78": ["DBS1", "DBS4"], "ID83": ["ID6", "ID5"]}


@pytest.fixture
def count_files(tmp_path, monkeypatch):
    """A function that writes files, by path, and returns their `sw.catalog`."""
    monkeypatch.chdir(tmp_path)
    Path("genome.fa").write_text(f">1\n{CONTIG_1}\n")

    def write_and_count(contents, sheet=None, **options):
        for path, content in contents.items():
            Path(path).parent.mkdir(exist_ok=True)
            Path(path).write_bytes(content if isinstance(content, bytes) else content.encode())
        if sheet:
            Path("sheet.tsv").write_text(sheet)
        options |= {"samples": "sheet.tsv"} if sheet else {"mutations": [*contents]}
        return sw.catalog(
            fasta="genome.fa", alphabets=[*SIGNATURE_NAMES], assay="genome", **options
        )

    return write_and_count


@pytest.fixture
def annotate_files(count_files, tmp_path_factory):
    """A function from files to their annotated paths. Sample B has 90% of the second signature."""

    def count_and_annotate(contents, names=SIGNATURE_NAMES, **options):
        catalogs = count_files(contents, **options)
        fits = [build_fit(catalogs, alphabet, names[alphabet], {"B": (1, 9)}) for alphabet in names]
        return sw.annotate(catalogs, *fits, output=tmp_path_factory.mktemp("annotated"))

    return count_and_annotate
