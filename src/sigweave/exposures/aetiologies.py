"""Tables that assign each signature to a mutational process: the bundled one, or a user's.

The Snakefile imports this module, so it must not import pandas, SciPy or numba.
"""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sigweave.errors import InputError, match_choice
from sigweave.io.compression import FilePath
from sigweave.io.delimited import (
    align_header_with_rows,
    find_header,
    normalise_column_name,
    read_rows,
)
from sigweave.io.missing_values import is_missing
from sigweave.io.names import validate_name

STANDINGS = ("established", "proposed", "unknown")
KINDS = ("repair", "endogenous", "exposure", "therapy", "background", "artefact")
# The processes whose calls are scored against labels that do not derive from the mutations.
VALIDATED_PROCESSES = ("HRD", "MMRD", "POL", "UV", "tobacco", "platinum")
# Called on a proposed link: COSMIC hedges its only signature, SBS18, but experiments reproduce it.
_CALLABLE_PROPOSED_LINK = ("reactive oxygen", "proposed")
_BUNDLED_TABLE_PATH = Path(__file__).with_name("parameters") / "aetiologies.tsv"


class Aetiology(NamedTuple):
    """The link from one signature to one process. The fields are the table's columns."""

    signature: str
    process: str  # such as HRD or APOBEC; empty if there is none
    standing: str  # strength of the evidence for the link: one of STANDINGS
    kind: str  # one of KINDS, or empty
    cause: str  # free-text description
    other_causes: str = ""  # free text on what else gives the signature; empty if nothing does

    @property
    def is_callable(self) -> bool:
        """Whether the signature is evidence for a process that is called in each tumour."""
        is_established = bool(self.process) and self.standing == "established"
        is_accepted = is_established or (self.process, self.standing) == _CALLABLE_PROPOSED_LINK
        return is_accepted and self.kind not in ("background", "artefact")

    @property
    def is_specific(self) -> bool:
        """Whether the signature has no `other_causes`. If it has, it can only support a call."""
        return not self.other_causes


@cache
def load_bundled_aetiologies() -> tuple[Aetiology, ...]:
    """Return the aetiologies of COSMIC up to v3.6, with one entry per signature and process."""
    return tuple(
        Aetiology(signature, *cells[1:])
        for _, cells in read_rows(_BUNDLED_TABLE_PATH, "\t", 2)
        for signature in cells[0].split()  # a row can list several signatures
    )


def read_aetiologies(path: FilePath) -> list[Aetiology]:
    """Read a user's table of aetiologies. Only `signature` and `process` are required columns."""
    header = find_header(
        path,
        lambda row: {"signature", "process"} <= {*map(normalise_column_name, row.cells)},
        "header with the columns `signature` and `process`",
    )
    header = align_header_with_rows(header, path)
    column_indices = [header.find_column(path, field) for field in Aetiology._fields]
    # Process names are case-insensitive: the bundled spelling applies, or else the first in `path`.
    spellings = {entry.process.casefold(): entry.process for entry in load_bundled_aetiologies()}
    aetiologies = []
    for line_number, cells in read_rows(path, header.delimiter, header.line_number + 1):
        values = [cells[i] if i is not None and i < len(cells) else "" for i in column_indices]
        aetiology = _parse_aetiology(values, path, line_number)
        process = spellings.setdefault(aetiology.process.casefold(), aetiology.process)
        aetiologies.append(aetiology._replace(process=process))
    return aetiologies


def _parse_aetiology(values: Sequence[str], path: FilePath, line_number: int) -> Aetiology:
    """Validate one row, whose `values` are in the order of the fields of `Aetiology`."""
    signature = values[0]
    process, standing, kind, cause, other_causes = (
        "" if is_missing(value) else value for value in values[1:]
    )
    for label, text in (("process", process), ("cause", cause), ("cause", other_causes)):
        if text:
            validate_name(text, label, path, line_number)
    try:
        standing = match_choice(STANDINGS, standing or "established", "standing")
        kind = match_choice(KINDS, kind, "kind") if kind else ""
    except InputError as error:
        raise InputError(str(error), path, line_number) from None
    validate_name(signature, "signature", path, line_number)
    return Aetiology(signature, process, standing, kind, cause, other_causes)


def format_signature_cause(aetiologies: Sequence[Aetiology]) -> str:
    """Return the processes of `aetiologies` as a label, such as `MMRD+POL`; "" without a process.

    A process without an established link ends in `?`. None is named if there are `other_causes`.
    """
    if not all(entry.is_specific for entry in aetiologies):
        return "several causes"
    established = {entry.process for entry in aetiologies if entry.standing == "established"}
    processes = dict.fromkeys(entry.process for entry in aetiologies if entry.process)
    return "+".join(process if process in established else f"{process}?" for process in processes)
