"""Sample and signature names that are written to result tables: validation and defaults."""

import re
from pathlib import Path

from sigweave.errors import InputError
from sigweave.io.compression import FilePath

FORMULA_PREFIXES = ("=", "+", "-", "@")  # a spreadsheet runs a cell that starts with one


def validate_name(name: str, kind: str, path: FilePath, line: int | None = None) -> str:
    """Return `name`, or raise `InputError` if it cannot be written to a TSV file verbatim.

    `kind` (such as "sample"), `path` and `line` are used in the error message.
    """
    if not name:
        raise InputError(f"a {kind} has no name. Fill it in.", path, line)
    if name[0] in FORMULA_PREFIXES:
        problem = f"a spreadsheet would run the {kind} {name!r} as a formula"
        raise InputError(f"{problem}. Rename it so that it does not start with = + - @", path, line)
    if re.search(r"[\x00-\x1f\x7f]", name):
        problem = f"the {kind} {name[:60]!r} contains a tab, line break or control character"
        raise InputError(f"{problem}. Remove it, or close an unclosed quote.", path, line)
    return name


def escape_formula(text: str) -> str:
    """Return `text`, after an apostrophe if a spreadsheet would run it as a formula."""
    return f"'{text}" if text.startswith(FORMULA_PREFIXES) else text


def derive_sample_name(path: str, format_pattern: str) -> str:
    """Return the file name of `path` without `.gz`, `.bgz` and a suffix in `format_pattern`."""
    stem = re.sub(rf"(?i)(\.({format_pattern}))?(\.b?gz)?$", "", Path(path).name, count=1)
    return validate_name(stem, "sample", path)
