"""Look-ups by signature name: COSMIC spelling, aetiology, cautions and candidate selection.

The Snakefile imports this module, so it must not import pandas, SciPy or numba.
"""

import re
from collections.abc import Collection, Iterable, Sequence

from sigweave.errors import InputError, validate_names
from sigweave.exposures.aetiologies import Aetiology, load_bundled_aetiologies

UNSCALED = "as given"  # the assay of signatures that are not rescaled
ALL_ARTEFACTS = "artefacts"  # in `exposures.exclude`, stands for every artefact signature
# Later COSMIC versions split these. A name without a letter maps to its most similar successor.
_DEFAULT_LETTERS = {"SBS7": "a", "SBS10": "a", "SBS17": "b", "SBS22": "a", "SBS40": "a"}


def normalise_cosmic_name(name: str) -> str | None:
    """Return the current COSMIC spelling (SBS3 for Signature_3), or None for any other name."""
    match = re.fullmatch(r"(?i)(SBS|DBS|ID|CN|SV|Signature)[ _.]?(\d+)([a-d]?)", name)
    if not match:
        return None
    prefix, digits, letter = match.groups()
    base_name = prefix.upper().replace("SIGNATURE", "SBS") + digits
    if base_name in _DEFAULT_LETTERS:
        return base_name + (letter.lower() or _DEFAULT_LETTERS[base_name])
    return base_name


def get_aetiologies(
    names: Iterable[str], user_aetiologies: Sequence[Aetiology] = ()
) -> list[Aetiology]:
    """Return the aetiologies of the signatures `names`, spelled as in `names`.

    A signature's entries in `user_aetiologies` replace its bundled ones.
    """
    aetiologies: list[Aetiology] = []
    for name in names:
        entries = [entry for entry in user_aetiologies if entry.signature == name]
        if not entries:
            cosmic_name = normalise_cosmic_name(name)
            entries = [
                entry for entry in load_bundled_aetiologies() if entry.signature == cosmic_name
            ]
        aetiologies += (entry._replace(signature=name) for entry in entries)
    return aetiologies


def is_artefact(name: str) -> bool:
    """Return whether the bundled table lists the signature `name` as a sequencing artefact."""
    return any(aetiology.kind == "artefact" for aetiology in get_aetiologies([name]))


def get_caution(name: str) -> str:
    """Return why the signature `name` may not indicate a called process, or ""."""
    if is_artefact(name):
        return "possible sequencing artefact"
    return next((entry.other_causes for entry in get_aetiologies([name]) if entry.is_callable), "")


def validate_candidate_names(
    names: Collection[str],
    use: Sequence[str],
    exclude: Sequence[str],
    always: Sequence[str],
    section: str = "",
) -> None:
    """Raise `InputError` if `use`, `exclude` or `always` has a signature that is not in `names`.

    `section` is the prefix of the config key in the message, such as `exposures.`.
    """
    excluded_names = [name for name in exclude if name != ALL_ARTEFACTS]
    validate_names(use, names, f"{section}use")
    validate_names(excluded_names, names, f"{section}exclude")
    validate_names(always, names, f"{section}always")


def select_candidate_names(
    names: Sequence[str], use: Sequence[str], exclude: Sequence[str], always: Sequence[str]
) -> list[str]:
    """Return those of one alphabet's signature `names` that the refit may use, in order.

    If `use` contains none of `names`, it applies to another alphabet and is ignored.
    """
    included = set(use) & set(names) or set(names)
    excluded = set(exclude)
    if ALL_ARTEFACTS in exclude:
        excluded.update(filter(is_artefact, names))
    selected = (included - excluded) | set(always)
    candidates = [name for name in names if name in selected]
    if not candidates:
        raise InputError("`exposures.exclude` leaves no signature to fit. Exclude fewer.")
    return candidates
