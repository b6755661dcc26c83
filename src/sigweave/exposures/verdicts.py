"""The verdict on a de novo signature (known, mixture, new or unresolved), and its reason."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from sigweave.exposures.carriers import CarrierRefit
from sigweave.exposures.matching import compute_best_blend_cosine, compute_cosines

MIN_STABLE_SILHOUETTE = 0.8
MIN_SIMILAR_COSINE = 0.9
MIN_REBUILT_COSINE = 0.95
MIN_DOMINANT_FRACTION = 0.8  # a decomposition with a part this large is not a mixture
_MAJORITY = 0.5


class MatchRow(NamedTuple):
    """A row of `matches.tsv`."""

    signature: str
    best_match: str
    cosine: float
    decomposition: str
    decomposition_cosine: float
    verdict: str
    reason: str
    artefact: bool


@dataclass(frozen=True)
class CohortEvidence:
    """What a cohort says about a signature. A field is None if it is unavailable."""

    silhouette: float | None = None
    refit_carriers: Callable[[], CarrierRefit] | None = None  # called only if a verdict needs it
    # Whether `new` can be given without the unavailable tests.
    is_optional: bool = False


def match_signature(
    signature: pd.Series, reference: pd.DataFrame, parts: pd.DataFrame, evidence: CohortEvidence
) -> MatchRow:
    """Classify `signature`. `parts` are its rows of `decompose_signatures`."""
    cosines = compute_cosines(signature, reference)
    fractions = parts.set_index("part")["share"]
    reconstruction = reference[fractions.index] @ fractions
    shape = _ShapeEvidence(
        best_match=cosines.idxmax(),
        cosine=cosines.max(),
        fractions=fractions,
        parts_cosine=compute_cosines(signature, reconstruction.to_frame()).item(),
        best_blend_cosine=compute_best_blend_cosine(signature, reference),
    )
    verdict, reason = _choose_verdict(shape, evidence)
    return MatchRow(
        signature=str(signature.name),
        best_match=shape.best_match,
        cosine=shape.cosine,
        decomposition=shape.decomposition,
        decomposition_cosine=shape.parts_cosine,
        verdict=verdict,
        reason=reason,
        artefact=bool(parts["share"] @ parts["artefact"] >= _MAJORITY),
    )


@dataclass(frozen=True, eq=False)
class _ShapeEvidence:
    """The comparison of one spectrum with the reference."""

    best_match: str
    cosine: float
    fractions: pd.Series  # of the parts, largest first
    parts_cosine: float
    best_blend_cosine: float  # an upper bound on both other cosines

    @property
    def decomposition(self) -> str:
        return " + ".join(f"{part} ({fraction:.0%})" for part, fraction in self.fractions.items())

    @property
    def best_match_fraction(self) -> float:
        return self.fractions.get(self.best_match, 0)

    @property
    def is_single(self) -> bool:
        """Whether the cosine and the parts name the same one signature."""
        if self.cosine >= MIN_REBUILT_COSINE:
            return self.best_match_fraction > _MAJORITY
        is_dominant = self.best_match_fraction >= MIN_DOMINANT_FRACTION
        return is_dominant and self.cosine >= MIN_SIMILAR_COSINE


def _choose_verdict(shape: _ShapeEvidence, evidence: CohortEvidence) -> tuple[str, str]:
    """Return the verdict and its reason."""
    if shape.best_blend_cosine < MIN_REBUILT_COSINE:
        verdict, reason = _test_novelty(shape, evidence)
        if verdict == "new" or not shape.is_single:
            return verdict, reason
    if shape.is_single:
        return _confirm_by_refit(
            "known",
            f"It matches {shape.best_match} with a cosine similarity of {shape.cosine:.2f}, and"
            f" {shape.best_match} is {shape.best_match_fraction:.0%} of its decomposition",
            shape,
            evidence,
        )

    text = (
        f"Its decomposition, {shape.decomposition or 'none'}, has a cosine similarity of"
        f" {shape.parts_cosine:.2f}, and the closest single signature, {shape.best_match}, has"
        f" {shape.cosine:.2f}"
    )
    if shape.parts_cosine >= MIN_SIMILAR_COSINE and shape.fractions.max() < MIN_DOMINANT_FRACTION:
        return _confirm_by_refit("mixture", text, shape, evidence)
    return "unresolved", (
        f"{text}. This does not identify it, but it is not new, because a combination of reference"
        f" signatures reaches {shape.best_blend_cosine:.2f}."
    )


def _confirm_by_refit(
    verdict: str, text: str, shape: _ShapeEvidence, evidence: CohortEvidence
) -> tuple[str, str]:
    """Return `verdict` with `text`, unless most carriers are refitted without its largest part."""
    if not evidence.refit_carriers:
        return verdict, f"{text}."
    name = shape.fractions.idxmax()
    found_fraction = evidence.refit_carriers().found_fractions[name]
    refit = f"the refit includes {name} in {found_fraction:.0%} of its main carriers"
    if found_fraction >= _MAJORITY:
        return verdict, f"{text}; {refit}."
    return "unresolved", f"{text}; but {refit}."


def _test_novelty(shape: _ShapeEvidence, evidence: CohortEvidence) -> tuple[str, str]:
    """Return `new` for a shape that no blend rebuilds, if it is stable and its carriers misfit."""
    text = (
        "The best combination of reference signatures has a cosine similarity of"
        f" {shape.best_blend_cosine:.2f} (closest single signature: {shape.best_match},"
        f" {shape.cosine:.2f})"
    )
    # Only badly fitted carriers outweigh a similar known signature.
    is_shape_sufficient = evidence.is_optional and shape.cosine < MIN_SIMILAR_COSINE
    untested_verdict = "new" if is_shape_sufficient else "unresolved"
    if evidence.silhouette is None:
        return untested_verdict, f"{text}; its stability and its carriers were not tested."
    if not evidence.silhouette >= MIN_STABLE_SILHOUETTE:
        return "unresolved", (
            f"{text}, but its spectrum is unstable (silhouette {evidence.silhouette:.2f}, below"
            f" {MIN_STABLE_SILHOUETTE})."
        )
    text += f", and its spectrum is stable (silhouette {evidence.silhouette:.2f})"
    if not evidence.refit_carriers:
        return untested_verdict, f"{text}; its carriers were not tested."
    refit = evidence.refit_carriers()
    residual = f"{refit.median_unexplained:.0%} of the median carrier's spectrum unexplained"
    limit = f"the {refit.usual_unexplained:.0%} that real tumours seldom exceed"
    if refit.misfit_fraction > _MAJORITY:
        return "new", f"{text}; reference signatures leave {residual}, above {limit}."
    return "unresolved", f"{text}, but the reference leaves {residual}, not clearly above {limit}."
