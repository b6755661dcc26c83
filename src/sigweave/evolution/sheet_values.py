"""Purity, sex and parents as people type them in a sample sheet.

The Snakefile imports this module, so it must not import pandas, SciPy or numba.
"""

import re
from collections.abc import Collection, Mapping

from sigweave.errors import InputError, format_names

_PURITY_PATTERN = re.compile(r"((?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?) *(%?)", re.IGNORECASE)
_MIN_BARE_PERCENTAGE = 5  # between 1 and this, a number may be a fraction that a caller overshot
_SEX_IS_MALE = dict.fromkeys(["male", "m", "man", "xy"], True) | dict.fromkeys(
    ["female", "f", "woman", "xx"], False
)
_ROOT_MARKERS = ("", "root", "germline", "normal", "none", "0", "-1")


class UntimedError(Exception):
    """A sample's mutations cannot be timed. The message is the reason, for `samples.tsv`."""


def parse_purity(text: str | None) -> float:
    """Return `0.65`, `0,65`, `65` or `65%` as 0.65, or raise `UntimedError`."""
    if text is None:
        raise UntimedError("no purity")
    if match := _PURITY_PATTERN.fullmatch(text.strip()):
        value = float(match[1].replace(",", "."))
        purity = value / 100 if match[2] or value >= _MIN_BARE_PERCENTAGE else value
        if 0 < purity <= 1:
            return purity
    raise UntimedError(f"invalid purity: {text!r} is neither a fraction nor a percentage above 0")


def parse_is_male(text: str | None) -> bool | None:
    """Return None for an unknown sex, and for a numeric code, whose meaning varies."""
    return _SEX_IS_MALE.get((text or "").strip().lower())


def list_ancestors(parents: Mapping[str, str], samples: Collection[str]) -> dict[str, list[str]]:
    """Return the ancestors, nearest first, of each of `samples` that is a node of a tree.

    `parents` has every row of the sheet, with "" for none. An ancestor need not be in `samples`.
    Raise `InputError` for an unknown parent or a cycle.
    """
    edges = {}
    for child, parent in parents.items():
        if parent in parents or parent in samples:
            if parent != child:
                edges[child] = parent
        elif parent.lower() not in _ROOT_MARKERS:
            raise InputError(
                f"`evolution.parent_column`: the parent of {child} is {parent!r}, which is neither"
                " a sample nor a row of the sheet. Spell them alike, and leave a root's cell empty."
            )
    nodes = {*edges, *edges.values()}
    ancestors = {}
    for sample in filter(nodes.__contains__, samples):
        path = {sample: None}
        node = sample
        while node := edges.get(node, ""):
            if node in path:
                raise InputError(
                    f"`evolution.parent_column`: the parents of {format_names(path)} form a cycle."
                    " Leave the root's cell empty."
                )
            path[node] = None
        ancestors[sample] = [*path][1:]
    return ancestors


def group_by_patient(
    samples: Collection[str], patients: Mapping[str, str], ancestors: Mapping[str, list[str]]
) -> dict[str, list[str]]:
    """Return the sorted samples of each patient. A tree without a patient is named by its root."""
    roots = {sample: [sample, *path][-1] for sample, path in ancestors.items()}
    root_patients: dict[str, str] = {}
    for sample, root in roots.items():
        patient = patients.get(sample)
        if patient and root_patients.setdefault(root, patient) != patient:
            raise InputError(
                f"`evolution.parent_column`: the tree of {root} has samples of the patients"
                f" {root_patients[root]} and {patient}. Give each clone a name of its own."
            )
    groups: dict[str, list[str]] = {}
    for sample in sorted(samples):
        root = roots.get(sample, sample)
        groups.setdefault(patients.get(sample) or root_patients.get(root, root), []).append(sample)
    return dict(sorted(groups.items()))
