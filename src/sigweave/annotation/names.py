"""The names of the annotated files.

The Snakefile imports this module, so it must not import pandas, SciPy or numba.
"""

import re
from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath

OUTPUT_DIRECTORY_NAME = "annotated"


def assign_output_names(paths: Iterable[str]) -> dict[str, str]:
    """Return a distinct relative name for each of `paths`, also if case is ignored.

    It is the file name, preceded by as many parent directories as distinguish it.
    """
    parts_by_path = {path: _split_path(path) for path in sorted(paths)}
    names: dict[str, str] = {}
    for depth in range(1, max(map(len, parts_by_path.values()), default=0) + 1):
        candidates = {path: "/".join(parts[-depth:]) for path, parts in parts_by_path.items()}
        counts = Counter(map(str.casefold, candidates.values()))
        for path, name in candidates.items():
            if counts[name.casefold()] == 1:
                names.setdefault(path, name)
    # Paths that differ only in case, in `..` or in the compression are numbered.
    used_names = set(map(str.casefold, names.values()))
    number = 0
    for path, parts in parts_by_path.items():
        while path not in names:
            number += 1
            if (name := f"{number}/{parts[-1]}").casefold() not in used_names:
                names[path] = name
    return names


def _split_path(path: str) -> list[str]:
    """Return the parts of `path`, without hidden names and with the suffix of BGZF."""
    parts = PurePath(re.sub(r"(?i)\.(bz2|xz|zst)$", ".gz", path)).parts
    return [re.sub(r"^\.", "_", part) for part in parts if part not in ("/", "..")]
