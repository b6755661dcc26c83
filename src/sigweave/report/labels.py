"""Display names of alphabets, signatures and processes, and formatting of values in sentences."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.exposures.aetiologies import VALIDATED_PROCESSES, Aetiology, format_signature_cause


class _ClassNames(NamedTuple):
    title: str = "Mutations"
    unit: str = "mutation"


RESEARCH_DISCLAIMER = "These calls are for research, not for diagnosis."
UNVALIDATED_LABEL = "not independently validated"
VALIDATION_NOTE = (
    f"Processes other than {', '.join(VALIDATED_PROCESSES[:-1])} and {VALIDATED_PROCESSES[-1]}"
    f" are {UNVALIDATED_LABEL}."
)
AGEING = "ageing"  # the process of the clock-like signatures
_MUTATION_CLASS_NAMES = {
    "substitutions": _ClassNames("Single-base substitutions", "substitution"),
    "doublets": _ClassNames("Doublet-base substitutions", "doublet"),
    "indels": _ClassNames("Insertions and deletions", "indel"),
    "segments": _ClassNames("Copy number", "segment"),
    "junctions": _ClassNames("Rearrangements", "rearrangement"),
}
CONTRAST_TITLES = {
    "early_late": "early to late clonal mutations",
    "clonal_subclonal": "clonal to subclonal mutations",
    "shared_private": "shared to private mutations",
    "parent_child": "parent to child clones",
}
_PROCESS_TITLES = {
    "HRD": "Homologous recombination deficiency (HRD)",
    "MMRD": "Mismatch repair deficiency (MMRD)",
    "POL": "Polymerase proofreading deficiency (POL)",
    "BER": "Base excision repair deficiency (BER)",
    "APOBEC": "APOBEC deamination",
    "AID": "AID hypermutation",
    "UV": "Ultraviolet light (UV)",
    AGEING: "Ageing (clock-like signatures)",
}
# Smaller q-values are shown as a bound: no test's tail is that accurate, and it may underflow to 0.
_MIN_DISPLAYED_Q_VALUE = 1e-15


def format_alphabet_title(alphabet: str) -> str:
    """Return a title such as `Copy number (CN48)`."""
    return f"{_get_class_names(alphabet).title} ({alphabet})"


def format_extraction_name(extraction: str) -> str:
    """Return `SBS96` or, for `SBS96/groups/a`, `SBS96 (group a)`."""
    alphabet, _, group = extraction.partition("/groups/")
    return f"{alphabet} (group {group})" if group else alphabet


def format_process_title(process: str) -> str:
    """Return the full name of an abbreviated `process`, or `process` with a capital initial."""
    return _PROCESS_TITLES.get(process, process[:1].upper() + process[1:])


def format_signature_label(
    name: str, components: Mapping[str, Sequence[Aetiology]], verdict: str = ""
) -> str:
    """Return `name` with its proposed aetiology: `SBS3 (HRD)`, `Denovo_A (APOBEC; SBS13+SBS2)`.

    `components` has the aetiologies of the reference signatures that `name` is, or that it matches.
    Without any, the label has the `verdict` of the comparison.
    """
    aetiologies = list(components.values())
    if len(components) > 1:
        aetiologies = list(filter(has_specific_process, aetiologies))
    cause = format_signature_cause([entry for entries in aetiologies for entry in entries])
    if cause and len(aetiologies) < len(components):
        cause += "+other"
    match = "+".join(component for component in components if component != name) or verdict
    details = "; ".join(filter(None, [cause, match]))
    return f"{name} ({details})" if details else name


def has_specific_process(aetiologies: Sequence[Aetiology]) -> bool:
    """Return whether one signature's `aetiologies` name a process, and no other causes."""
    return bool(aetiologies) and all(entry.process and entry.is_specific for entry in aetiologies)


def format_mutation_unit(alphabet: str) -> str:
    """Return the singular noun for what `alphabet` counts, such as `segment` for CN48."""
    return _get_class_names(alphabet).unit


def join_words(words: Iterable[object], conjunction: str = "and") -> str:
    """Join all `words` for a sentence: `a, b and c`."""
    texts = [str(word) for word in words]
    return f" {conjunction} ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def format_q_value(q_value: float, significant_digits: int = 1) -> str:
    """Return `q = 0.003`, or `q < 1e-15` for a smaller `q_value` than that."""
    if q_value < _MIN_DISPLAYED_Q_VALUE:
        return f"q < {_MIN_DISPLAYED_Q_VALUE:g}"
    return f"q = {q_value:.{significant_digits}g}"


def _get_class_names(alphabet: str) -> _ClassNames:
    mutation_class = ALPHABETS[alphabet].mutation_class if alphabet in ALPHABETS else ""
    return _MUTATION_CLASS_NAMES.get(mutation_class, _ClassNames())
