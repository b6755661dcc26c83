"""`sigweave.load` reads each result file according to its extension."""

import gzip
import hashlib
import json

import pandas as pd
import pytest

import sigweave as sw

PDF_CONTENT = b"%PDF-1.4\n%\xac\xdc \xab\xba\n"  # matplotlib's header, which is not valid UTF-8
TABLE_CONTENT = b"sample\tmutations\n007\t12\n"


def load_results(directory, file_name, content):
    """Write a results directory of format 2 with one file, and open it."""
    path = directory / file_name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    manifest = {"files": {file_name: hashlib.sha256(content).hexdigest()}}
    provenance = {
        "format": 2,
        "directory": str(directory),
        "config": {},
        "versions": {},
        "sha256": {},
        "stages": {"report": manifest},
    }
    (directory / "provenance.json").write_text(json.dumps(provenance))
    return sw.load(directory)


@pytest.mark.parametrize(
    ("file_name", "content", "expected"),
    [
        ("figures/burden.pdf", PDF_CONTENT, PDF_CONTENT),
        ("figures/burden.svg", "<svg>≥</svg>".encode(), "<svg>≥</svg>"),
        ("report.html", b"<html>", "<html>"),
        ("findings.txt", b"No findings.", "No findings."),
        ("signatures/SBS96/choice.json", b'{"rank": 2}', {"rank": 2}),
        # Names can contain those of the user's features, such as "peaks.tsv".
        ("figures/regions.peaks.tsv.pdf", PDF_CONTENT, PDF_CONTENT),
        ("figures/regions.peaks.tsv.svg", b"<svg/>", "<svg/>"),
        ("figures/regions.peaks.json.svg", b"<svg/>", "<svg/>"),
        ("figures/regions.peaks.pdf.svg", b"<svg/>", "<svg/>"),
    ],
)
def test_file_type_follows_from_the_last_extension(tmp_path, file_name, content, expected):
    actual = load_results(tmp_path, file_name, content)[file_name]

    assert type(actual) is type(expected)
    assert actual == expected


@pytest.mark.parametrize("file_name", ["samples.tsv", "samples.tsv.gz", "peaks.json.tsv"])
def test_table_is_read_as_dataframe(tmp_path, file_name):
    content = gzip.compress(TABLE_CONTENT) if file_name.endswith(".gz") else TABLE_CONTENT

    actual = load_results(tmp_path, file_name, content)[file_name]

    pd.testing.assert_frame_equal(actual, pd.DataFrame({"sample": ["007"], "mutations": [12]}))


def test_edited_file_is_read_with_a_warning(tmp_path):
    results = load_results(tmp_path, "findings.txt", b"original")
    (tmp_path / "findings.txt").write_text("edited")

    with pytest.warns(UserWarning, match="findings.txt was changed"):
        assert results["findings.txt"] == "edited"
