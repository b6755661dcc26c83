"""Sample sheets for tests."""

from sigweave.io.sheet_matching import match_sheet
from sigweave.io.sheet_reader import read_sample_sheets


def read_sheet_texts(directory, *texts):
    """Write `texts` to `sheet1`, `sheet2` and so on, and read them as one list of sheets."""
    paths = [directory / f"sheet{number}" for number in range(1, len(texts) + 1)]
    for path, text in zip(paths, texts, strict=True):
        path.write_text(text)
    return read_sample_sheets(paths)


def match_sheet_texts(directory, texts, samples, known_patients=None):
    return match_sheet(read_sheet_texts(directory, *texts), samples, known_patients or {})
