"""Choose the rank (N, the number of signatures), explain the choice, and plan the replicates.

`counts` is (channels, samples), and `scores` maps each evaluated rank to its `RankScore`.
A rank includes the `fixed_count` fixed signatures. The explanations are written to the results.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from sigweave.errors import InputError, format_count
from sigweave.extraction.consensus import MIN_SILHOUETTE, ConsensusSolution
from sigweave.extraction.factors import compute_max_rank
from sigweave.extraction.partition import is_cohort_divided
from sigweave.extraction.results import Candidates

RANK_MARGIN = 2  # the ranks on either side of the chosen one that are evaluated
MIN_MEAN_SILHOUETTE = 0.8  # of a reproducible solution
_NARROW_SILHOUETTE_MARGIN = 0.05  # a pass or failure within it makes the choice uncertain

# Published method: the replicates at the chosen rank double while its drift exceeds `_MAX_DRIFT`.
INITIAL_REPLICATE_COUNT = 32
_MAX_REPLICATE_COUNT = 512
_MAX_DRIFT = 0.001  # cosine distance
_INITIAL_RANK_COUNT = 6  # free signatures in the first range of ranks

# Sparse method.
MIN_SPARSE_REPLICATE_COUNT = 8
RANKS_BELOW = 4  # the ranks below the proposed one that are evaluated
MIN_HELD_OUT_GAIN = 1  # in standard errors; a signature that fits only noise has a negative gain
MIN_TUMOR_COUNT = 5  # for any extraction
_MIN_MUTATION_COUNT = 200  # for any extraction

_REMEDY = "The de novo signatures may be unreliable. Use the refit, or add samples."


@dataclass(frozen=True, eq=False)
class RankScore:
    """The summary of a `ConsensusSolution`. The numbers are columns of selection.tsv."""

    mean_silhouette: float
    min_silhouette: float
    frobenius_error: float
    divergence: float  # generalised Kullback-Leibler, in nats
    drift: float  # the largest cosine distance of a centroid between half and all replicates
    replicates: int
    held_out_scores: np.ndarray  # by replicate; empty for the published method

    @classmethod
    def from_solution(cls, solution: ConsensusSolution) -> RankScore:
        return cls(
            mean_silhouette=float(solution.silhouettes.mean()),
            min_silhouette=float(solution.silhouettes.min()),
            frobenius_error=solution.frobenius_error,
            divergence=solution.divergence,
            drift=solution.drift,
            replicates=solution.replicate_count,
            held_out_scores=solution.members.held_out_scores,
        )


@dataclass(frozen=True)
class RankChoice:
    """The chosen rank and the reasons for it. The fields are keys of choice.json."""

    rank: int
    explanation: str
    # True only without any mutation. No test excludes a signature that is too weak to detect.
    firm: bool = False
    warnings: tuple[str, ...] = ()
    passed: bool = True  # false if no rank was reproducible
    forced: bool = False  # true if `extraction.rank` set the rank


def choose_rank(
    scores: Mapping[int, RankScore],
    counts: np.ndarray,
    candidates: Candidates | None = None,
    fixed_count: int = 0,
) -> RankChoice:
    """Choose the highest reproducible rank whose last signature explains more than noise."""
    failures = {rank: describe_failure(scores, counts, rank) for rank in scores}
    passing_ranks = [rank for rank, failure in failures.items() if not failure]
    rank = max(passing_ranks, default=min(scores))
    warnings = []
    if passing_ranks:
        criterion = "improves the prediction of held-out mutations"
        explanation = (
            f"N = {rank} is the largest number of signatures that meets the stability criteria"
            f" and {criterion if candidates else 'explains more than noise'}"
            f" ({_describe_stability(scores[rank])})."
        )
        if rank + 1 in scores:
            explanation += f" At N = {rank + 1}, {failures[rank + 1]}."
    else:
        explanation = (
            f"N = {rank} is the smallest that was tried. None passed; here, {failures[rank]}."
        )
        warnings.append(f"No N in the range met the criteria of stability and fit. {_REMEDY}")
    is_at_upper_edge = rank == max(scores) and rank < _get_max_rank(counts, candidates, fixed_count)
    is_at_lower_edge = rank == min(scores) and rank > max(1, fixed_count)
    if len(scores) > 1 and (is_at_upper_edge or is_at_lower_edge):
        warnings.append(
            f"N = {rank} lies at the edge of `extraction.ranks`, so a better N may lie outside it."
            " Widen the range."
        )

    caveats = _list_caveats(scores, rank)
    if rank >= compute_max_rank(counts, fixed_count):
        caveats.append("the catalog has too few samples or channels to show more")
    if caveats:
        explanation += f" The choice is uncertain: {'; '.join(caveats)}."
    return RankChoice(rank, explanation, warnings=tuple(warnings), passed=bool(passing_ranks))


def compute_held_out_gain(scores: Mapping[int, RankScore], rank: int) -> float:
    """Return the held-out log-likelihood of `rank` over the best lower rank's, in standard errors.

    Replicates are paired, as they hold out the same counts. It is NaN without a lower rank.
    """
    lower_scores = [scores[lower].held_out_scores for lower in scores if lower < rank]
    if not lower_scores:
        return np.nan
    gains = scores[rank].held_out_scores - max(lower_scores, key=np.mean)
    standard_error = gains.std() / np.sqrt(max(len(gains) - 1, 1))
    return float(gains.mean() / max(standard_error, 1))  # at least one nat, as with one replicate


def describe_failure(scores: Mapping[int, RankScore], counts: np.ndarray, rank: int) -> str:
    """Return why `rank` cannot be chosen, or an empty string if it can."""
    score = scores[rank]
    if score.mean_silhouette < MIN_MEAN_SILHOUETTE:
        return (
            f"the mean silhouette falls to {score.mean_silhouette:.2f}, below {MIN_MEAN_SILHOUETTE}"
        )
    if score.min_silhouette < MIN_SILHOUETTE:
        return (
            f"one signature's silhouette is only {score.min_silhouette:.2f}, below {MIN_SILHOUETTE}"
        )
    if len(score.held_out_scores):
        has_no_gain = compute_held_out_gain(scores, rank) < MIN_HELD_OUT_GAIN
        return "held-out mutations are predicted no better" if has_no_gain else ""
    # A signature that fits only noise gains about one nat for each of its free parameters.
    parameter_count = sum(counts.shape)
    if rank - 1 in scores and scores[rank - 1].divergence - score.divergence < parameter_count:
        return "the error falls by no more than noise would make it"
    return ""


def _list_caveats(scores: Mapping[int, RankScore], rank: int) -> list[str]:
    """Return the reasons to doubt the choice of `rank`."""
    caveats = []
    margin = _compute_silhouette_margin(scores[rank])
    if margin < 0:
        caveats.append("it fails the stability criteria")
    elif margin < _NARROW_SILHOUETTE_MARGIN:
        caveats.append("its silhouettes pass narrowly")
    next_score = scores.get(rank + 1)
    if next_score and -_NARROW_SILHOUETTE_MARGIN < _compute_silhouette_margin(next_score) < 0:
        caveats.append(f"those of N = {rank + 1} fail narrowly")
    return caveats


def _get_max_rank(counts: np.ndarray, candidates: Candidates | None, fixed_count: int) -> int:
    """Return the highest rank that is tried unless the user sets one."""
    max_rank = compute_max_rank(counts, fixed_count)
    if candidates and is_cohort_divided(counts.shape[1]):
        return min(max_rank, len(candidates.signatures))
    return max_rank


def _compute_silhouette_margin(score: RankScore) -> float:
    """Return the smaller margin over the two silhouette thresholds; negative if either fails."""
    return min(score.mean_silhouette - MIN_MEAN_SILHOUETTE, score.min_silhouette - MIN_SILHOUETTE)


def _describe_stability(score: RankScore) -> str:
    return (
        f"mean silhouette {score.mean_silhouette:.2f}, lowest {score.min_silhouette:.2f}, over"
        f" {score.replicates} replicates"
    )


def override_rank(automatic: RankChoice, rank: int, score: RankScore) -> RankChoice:
    """Replace the `automatic` choice with the user's `rank`."""
    explanation = (
        f"N = {rank} was set by `extraction.rank` ({_describe_stability(score)}). The automatic"
        f" choice is N = {automatic.rank}."
    )
    has_passed = score.mean_silhouette >= MIN_MEAN_SILHOUETTE
    warning = f"The solution at N = {rank} (`extraction.rank`) is unstable. {_REMEDY}"
    warnings = () if has_passed else (warning,)
    return RankChoice(rank, explanation, warnings=warnings, passed=has_passed, forced=True)


def check_cohort_size(counts: np.ndarray) -> RankChoice | None:
    """Return a choice of rank 0 if the cohort is too small for extraction, and otherwise None.

    From very few tumours, NMF returns their individual spectra rather than their processes.
    """
    tumor_count = counts.shape[1]
    mutation_count = counts.sum()
    if tumor_count >= MIN_TUMOR_COUNT and mutation_count >= _MIN_MUTATION_COUNT:
        return None
    explanation = (
        f"The cohort is too small to extract signatures from: it has"
        f" {format_count(mutation_count, 'mutation')} in {format_count(tumor_count, 'tumour')}, and"
        f" at least {_MIN_MUTATION_COUNT} mutations in {MIN_TUMOR_COUNT} tumours are needed."
        " Refit known signatures, or set `extraction.rank`."
    )
    return RankChoice(0, explanation, warnings=(explanation,), passed=False)


def validate_rank(rank: int, fixed_count: int) -> None:
    """Raise `InputError` if `rank` is less than `fixed_count`."""
    if rank < fixed_count:
        raise InputError(
            f"N = {rank} is too few signatures, because N includes the {fixed_count} fixed"
            " signatures of `extraction.fixed`. Increase `extraction.ranks` or `extraction.rank`."
        )


def get_default_replicate_count(candidates: Candidates | None) -> int:
    """Return the initial number of replicates per rank.

    The sparse method runs one per search, so that their starts differ, subject to a minimum.
    """
    if candidates:
        return max(len(candidates.search_results), MIN_SPARSE_REPLICATE_COUNT)
    return INITIAL_REPLICATE_COUNT


def plan_replicate_counts(
    scores: Mapping[int, RankScore],
    counts: np.ndarray,
    candidates: Candidates | None = None,
    ranks: Sequence[int] | None = None,
    replicate_count: int | None = None,
    fixed_count: int = 0,
) -> dict[int, int]:
    """Return the number of replicates that each rank needs, given the `scores` so far.

    The extraction is complete when `scores` has exactly these numbers. `ranks` (first, last)
    and `replicate_count` override the automatic values.
    """
    min_rank = max(1, fixed_count)
    chosen_rank = choose_rank(scores, counts, candidates, fixed_count).rank if scores else 0
    if candidates:
        centre = chosen_rank or candidates.proposed_rank
        first_rank = min(candidates.proposed_rank - RANKS_BELOW, centre - RANK_MARGIN, *scores)
        first_rank = max(first_rank, min_rank)
        last_rank = max([centre + RANK_MARGIN, *scores])
    else:
        first_rank = min_rank
        last_rank = max(fixed_count + _INITIAL_RANK_COUNT, chosen_rank + RANK_MARGIN, *scores)
    last_rank = min(last_rank, _get_max_rank(counts, candidates, fixed_count))
    if ranks:
        first_rank, last_rank = ranks
    validate_rank(first_rank, fixed_count)

    initial_count = replicate_count or get_default_replicate_count(candidates)
    planned_counts = {
        rank: scores[rank].replicates if rank in scores else initial_count
        for rank in range(first_rank, last_rank + 1)
    }
    is_adaptive = not (replicate_count or candidates)
    if is_adaptive and scores and scores[chosen_rank].drift > _MAX_DRIFT:
        planned_counts[chosen_rank] = min(2 * planned_counts[chosen_rank], _MAX_REPLICATE_COUNT)
    return planned_counts
