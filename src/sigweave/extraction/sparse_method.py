"""The steps of the sparse (default) method: searches, candidates, replicates and solutions."""

from collections.abc import Iterable, Sequence
from functools import partial

import numpy as np

from sigweave.extraction.bootstrap import resample_catalog
from sigweave.extraction.candidates import rank_candidates, select_members
from sigweave.extraction.consensus import match_rows
from sigweave.extraction.cross_validation import (
    TRAINING_FRACTION,
    draw_training_counts,
    score_held_out_counts,
)
from sigweave.extraction.evidence import MIN_PRESENCE, compute_evidence
from sigweave.extraction.factors import Factors, normalise_l2
from sigweave.extraction.gibbs import average_with_gibbs_mean
from sigweave.extraction.identifiability import resolve_mixing
from sigweave.extraction.method import ExtractionMethod, is_gibbs_applicable
from sigweave.extraction.partition import get_part_count, is_cohort_divided, partition_samples
from sigweave.extraction.rank_moves import resize_factors
from sigweave.extraction.results import Candidates, Replicates, SearchResult
from sigweave.extraction.search import estimate_pilot_nb_size, search_signatures
from sigweave.extraction.sparse import MIN_FIT_NB_SIZE, SparseNMF
from sigweave.parallel import run_tasks
from sigweave.randomness import create_rng

_MIN_PAIRING_COSINE = 0.8  # above it, two estimates count as the same signature
# Of a sample's mutations. Errors in the signatures alone can produce a smaller exposure.
_MIN_EXPOSURE_FRACTION = 0.01
_MIN_PEAK_FRACTION = 0.1  # of some sample's mutations, for a candidate from a divided cohort

type SearchTask = tuple[int, int]  # the index of a search, and of a part of its partition


class SparseExtractor:
    """Applies the sparse method to `counts`, (channels, samples)."""

    def __init__(self, counts: np.ndarray, method: ExtractionMethod) -> None:
        self._counts = counts
        self._method = method
        if method.fixed_signatures is None:
            self._fixed_signatures = np.zeros((0, len(counts)))
        else:
            self._fixed_signatures = method.fixed_signatures
        self._is_divided = is_cohort_divided(counts.shape[1])

    def list_search_tasks(self) -> list[SearchTask]:
        return [
            (search_index, part_index)
            for search_index in range(self._method.search_count)
            for part_index in range(get_part_count(self._counts.shape[1], search_index))
        ]

    def run_searches(self, tasks: Sequence[SearchTask]) -> dict[SearchTask, SearchResult]:
        """Run an independent search for each of `tasks`, which seed the generators."""
        if not tasks:
            return {}
        seed = self._method.seed
        coarse_counts = self._collapse_channels(self._counts.T).T
        coarse_fixed = self._collapse_channels(self._fixed_signatures)
        nb_size = estimate_pilot_nb_size(coarse_counts, coarse_fixed, create_rng(seed, "pilot"))
        partitions = {
            index: partition_samples(
                coarse_counts,
                get_part_count(self._counts.shape[1], index),
                create_rng(seed, "partition", index),
            )
            for index in {search_index for search_index, _ in tasks}
        }

        def run_search(search_index: int, part_index: int) -> SearchResult:
            rng = create_rng(seed, "search", search_index, part_index)
            samples = partitions[search_index][part_index]
            model = self._create_model(coarse_counts[:, samples], nb_size)
            factors = search_signatures(model, coarse_fixed, rng)
            if self._method.coarse_indices is not None:
                model = self._create_model(self._counts[:, samples], nb_size)
                factors = model.fit_from_signatures(self._expand_channels(factors.signatures))
            signatures = resolve_mixing(model, factors).signatures
            bootstrap_signatures = signatures[:0]
            if self._is_divided:
                bootstrap_signatures = self._refit_bootstrap(model.counts, signatures, nb_size, rng)
            cost = compute_evidence(model.counts, factors, model.nb_size).cost
            return SearchResult(signatures, bootstrap_signatures, cost, nb_size)

        results = run_tasks([partial(run_search, *task) for task in tasks], "Searches")
        return dict(zip(tasks, results, strict=True))

    def pool_searches(self, results_by_task: dict[SearchTask, SearchResult]) -> Candidates:
        """Return the best search's signatures or, for a divided cohort, the merged ones."""
        parts_by_search: dict[int, list[SearchResult]] = {}
        for (search_index, _), result in sorted(results_by_task.items()):
            parts_by_search.setdefault(search_index, []).append(result)
        results = [
            SearchResult.from_parts(parts, self._method.fixed_count)
            for parts in parts_by_search.values()
        ]
        if self._is_divided:
            ranked = Candidates(*rank_candidates(results, self._fixed_signatures), results)
            return self._drop_minor_candidates(ranked)
        signatures = min(results, key=lambda result: result.cost).signatures
        return Candidates(signatures, len(signatures), results)

    def run_replicates(
        self, rank: int, replicate_indices: Iterable[int], candidates: Candidates
    ) -> Replicates:
        """Estimate `rank` signatures from each replicate's search, resample them, and score them.

        The training counts depend on the index alone, so that the scores of two ranks are paired.
        """
        seed, nb_size = self._method.seed, candidates.nb_size
        results = candidates.search_results
        targets = self._resize_candidates(candidates, rank)
        # A fit to the whole of a divided cohort would blend the signatures again.
        keeps_shapes = self._is_divided and rank <= len(candidates.signatures)

        def run_replicate(index: int) -> tuple[np.ndarray, np.ndarray, float]:
            if keeps_shapes:
                estimate, bootstrap = select_members(targets, results, index)
                estimate = _replace_unpaired(estimate, targets)
            else:
                estimate = self._resize_search(results[index % len(results)], targets)
                rng = create_rng(seed, "replicate", rank, index)
                bootstrap = self._refit_bootstrap(self._counts, estimate, nb_size, rng)
            rng = create_rng(seed, "training counts", index)
            training_counts = draw_training_counts(self._counts, nb_size, rng)
            model = SparseNMF(
                training_counts,
                max(nb_size, MIN_FIT_NB_SIZE) * TRAINING_FRACTION,
                fixed_count=rank if keeps_shapes else self._method.fixed_count,
            )
            factors = model.fit_from_signatures(estimate)
            score = score_held_out_counts(factors, self._counts - training_counts, nb_size)
            return bootstrap, estimate, score

        tasks = [partial(run_replicate, index) for index in replicate_indices]
        rows = run_tasks(tasks, f"N = {rank}")
        bootstraps, estimates, scores = map(np.array, zip(*rows, strict=True))
        no_exposures = np.zeros((len(rows), rank, 0), np.float32)
        return Replicates(bootstraps.astype(np.float32), no_exposures, estimates, scores)

    def fit_exposures(self, signatures: np.ndarray, candidates: Candidates) -> Factors:
        """Return `signatures` with sparse exposures for every sample.

        An exposure is zero if its signature is more likely absent than present, or if it is below
        `_MIN_EXPOSURE_FRACTION`. A sample's largest exposure is always kept.
        """
        model = self._create_model(self._counts, candidates.nb_size)
        model.fixed_count = len(signatures)
        factors = model.fit_from_signatures(signatures)
        is_present = compute_evidence(model.counts, factors, model.nb_size).presence >= MIN_PRESENCE
        is_present &= factors.exposures >= _MIN_EXPOSURE_FRACTION * model.sample_totals
        is_present |= factors.exposures == factors.exposures.max(axis=0)
        return Factors(signatures, model.fit_exposures(signatures, is_present))

    def refine_solution(self, factors: Factors, candidates: Candidates) -> Factors:
        """Return the chosen `factors`, improved by Gibbs sampling if most samples are small."""
        method = self._method
        if not is_gibbs_applicable(
            self._counts, method.has_correlated_counts, has_fixed=method.fixed_count > 0
        ):
            return factors
        model = self._create_model(self._counts, candidates.nb_size)
        rng = create_rng(self._method.seed, "gibbs")
        return self.fit_exposures(
            average_with_gibbs_mean(model, factors.signatures, rng), candidates
        )

    def _drop_minor_candidates(self, candidates: Candidates) -> Candidates:
        """Drop those that are minor in every sample: they fit the residuals of hypermutators."""
        exposures = self.fit_exposures(candidates.signatures, candidates).exposures
        is_kept = (exposures >= _MIN_PEAK_FRACTION * exposures.sum(axis=0)).any(axis=1)
        is_kept[: self._method.fixed_count] = True
        proposed_rank = max(int(is_kept[: candidates.proposed_rank].sum()), 1)
        return Candidates(candidates.signatures[is_kept], proposed_rank, candidates.search_results)

    def _resize_candidates(self, candidates: Candidates, rank: int) -> np.ndarray:
        """Return the `rank` signatures that every replicate's are paired with."""
        if rank == len(candidates.signatures) or (
            self._is_divided and rank < len(candidates.signatures)
        ):
            return candidates.signatures[:rank]
        model = self._create_model(self._counts, candidates.nb_size)
        start = model.initialise_exposures(candidates.signatures)
        rng = create_rng(self._method.seed, "resize", rank)
        return resolve_mixing(model, model.fit(resize_factors(model, start, rank, rng))).signatures

    def _resize_search(self, result: SearchResult, targets: np.ndarray) -> np.ndarray:
        """Return the search's version of each of `targets`, refitted if its rank was higher."""
        signatures = np.zeros_like(targets)
        rows, matches = match_rows(targets, result.signatures)
        signatures[rows] = result.signatures[matches]
        signatures = _replace_unpaired(signatures, targets)
        signatures[: self._method.fixed_count] = self._fixed_signatures
        if len(result.signatures) <= len(targets):
            return signatures
        model = self._create_model(self._counts, result.nb_size)
        return resolve_mixing(model, model.fit_from_signatures(signatures)).signatures

    def _refit_bootstrap(
        self, counts: np.ndarray, signatures: np.ndarray, nb_size: float, rng: np.random.Generator
    ) -> np.ndarray:
        model = self._create_model(resample_catalog(counts, rng), nb_size)
        return resolve_mixing(model, model.fit_from_signatures(signatures)).signatures

    def _expand_channels(self, signatures: np.ndarray) -> np.ndarray:
        """Divide each coarse channel of `signatures` in the cohort's proportions."""
        coarse_indices = self._method.coarse_indices
        assert coarse_indices is not None
        channel_totals = self._counts.sum(axis=1) + 1
        coarse_totals = np.bincount(coarse_indices, weights=channel_totals)
        signatures = signatures[:, coarse_indices] * channel_totals / coarse_totals[coarse_indices]
        return np.vstack([self._fixed_signatures, signatures[self._method.fixed_count :]])

    def _collapse_channels(self, spectra: np.ndarray) -> np.ndarray:
        """Sum the columns of `spectra`, (rows, channels), into the coarse channels, if any."""
        coarse_indices = self._method.coarse_indices
        if coarse_indices is None:
            return spectra
        return spectra @ np.eye(coarse_indices.max() + 1, dtype=spectra.dtype)[coarse_indices]

    def _create_model(self, counts: np.ndarray, nb_size: float) -> SparseNMF:
        return SparseNMF(counts, max(nb_size, MIN_FIT_NB_SIZE), self._method.fixed_count)


def _replace_unpaired(signatures: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Return `signatures`, with the row of `targets` for each that is not a version of it."""
    cosines = np.vecdot(normalise_l2(signatures), normalise_l2(targets))
    return np.where(cosines[:, None] > _MIN_PAIRING_COSINE, signatures, targets)
