"""The de novo signature stage: convert a catalog to arrays, and the extraction to labelled tables.

The rank, N in the manual, is the number of signatures. `stages.factorisation` has the steps that
run between these two conversions.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from sigweave.associations.responses import Response, ResponseSource
from sigweave.catalogs.alphabets import detect_alphabet
from sigweave.catalogs.matrices import CHANNEL_INDEX_NAME
from sigweave.errors import format_names
from sigweave.extraction.consensus import MIN_SILHOUETTE
from sigweave.extraction.extract import (
    RankScan,
    extract_signatures,
    make_de_novo_names,
)
from sigweave.extraction.factors import Factors
from sigweave.extraction.intervals import Uncertainty, estimate_uncertainty
from sigweave.extraction.method import ExtractionMethod
from sigweave.extraction.results import Candidates, ExtractionInput
from sigweave.extraction.selection import (
    MIN_HELD_OUT_GAIN,
    RANK_MARGIN,
    RankChoice,
    RankScore,
    check_cohort_size,
    get_default_replicate_count,
    override_rank,
)
from sigweave.extraction.tentative import AddedSignature, iter_added_signatures
from sigweave.results.tables import ResultFile, SignatureSet
from sigweave.stages.known import align_channels
lazy from sigweave.associations import contrasts

_MAX_LISTED_CARRIERS = 20  # sample names per tentative signature
_CANDIDATE_COLUMNS = ["rank", "held_out_gain", "needed_gain", "recurrence", "settled", "reported"]
_TENTATIVE_COLUMNS = [
    "signature",
    "reason",
    "held_out_gain",
    "recurrence",
    "mutations",
    "samples",
    "carriers",
]
_SELECTION_COLUMNS = [
    "rank",
    "mean_silhouette",
    "min_silhouette",
    "frobenius_error",
    "selected",
    "divergence",
    "replicates",
    "drift",
]


@dataclass(frozen=True, eq=False, repr=False)
class ExtractionResult(SignatureSet, ResponseSource):
    """De novo signatures, their uncertainty, and the choice of their number (the rank).

    Attributes
    ----------
    signatures, exposures : DataFrame
        The solution, (channels, signatures) and (samples, signatures).
    signatures_sd, exposures_sd : DataFrame
        Its bootstrap standard deviations.
    signatures_lower, signatures_upper, exposures_lower, exposures_upper : DataFrame
        Its 95% intervals.
    stability : DataFrame
        Per signature: silhouette and mutation count.
    selection : DataFrame
        Per rank: silhouettes and reconstruction errors.
    candidates : DataFrame
        Per evaluated rank: its held-out test. Empty for the KL and Frobenius losses.
    tentative, tentative_signatures : DataFrame
        The rejected candidates with their reasons and carriers, and their spectra.
    choice : dict
        The chosen `rank`, its `explanation`, and whether it is `forced` by the user.
    neighbours : Mapping[int, SignatureSet]
        The solutions for the ranks within two of the chosen one.
    matches, parts, part_signatures, tentative_matches : DataFrame or None
        With known signatures: as in `MatchResult`.
    contrasts : DataFrame or None
        Tests of strand bias for stranded alphabets, or of the outer context for SBS1536.
    """

    signatures_sd: pd.DataFrame
    exposures_sd: pd.DataFrame
    signatures_lower: pd.DataFrame
    signatures_upper: pd.DataFrame
    exposures_lower: pd.DataFrame
    exposures_upper: pd.DataFrame
    stability: pd.DataFrame
    selection: pd.DataFrame
    candidates: pd.DataFrame
    tentative: pd.DataFrame
    tentative_signatures: pd.DataFrame
    choice: dict[str, Any]
    neighbours: Mapping[int, SignatureSet] = field(default_factory=dict)
    matches: pd.DataFrame | None = None
    parts: pd.DataFrame | None = None
    part_signatures: pd.DataFrame | None = None
    tentative_matches: pd.DataFrame | None = None
    contrasts: pd.DataFrame | None = None

    def iter_files(self) -> Iterator[ResultFile]:
        yield from super().iter_files()
        yield "choice.json", self.choice
        for rank, solution in self.neighbours.items():
            for name, table in solution.iter_files():
                yield f"neighbours/rank{rank}.{name}", table

    def build_responses(self, counts: Mapping[str, pd.DataFrame]) -> dict[str, Response]:
        response = Response(self.exposures, counts[self.alphabet], self.signatures)
        return {f"denovo {self.alphabet}": response}


def prepare_extraction(
    catalog: pd.DataFrame,
    loss: str,
    cut: float,
    searches: int,
    seed: int,
    fixed: Sequence[str] = (),
    reference_signatures: pd.DataFrame | None = None,
    samples: Collection[str] | None = None,
) -> ExtractionInput:
    """Return the counts and settings for an extraction from `catalog` (channels, samples).

    `samples` restricts the catalog to a group. `fixed` names the `reference_signatures` to hold
    constant; names that this alphabet's reference lacks are ignored.
    """
    if samples is not None:
        catalog = catalog.loc[:, catalog.columns.isin(list(samples))]
    nonempty_catalog = catalog.loc[:, catalog.any()]
    if reference_signatures is None:
        fixed_signatures = pd.DataFrame(index=catalog.index)
    else:
        fixed_names = [name for name in fixed if name in reference_signatures]
        fixed_signatures = align_channels(reference_signatures, catalog.index)[fixed_names]
    fixed_matrix = fixed_signatures.T.to_numpy(float)

    alphabet = detect_alphabet(catalog.index)
    parent_indices = None
    if alphabet.parent and alphabet.parent.is_proxy:  # search in the parent: SBS96 for SBS1536
        parent_indices, _ = pd.factorize(catalog.index.map(alphabet.parent.get_label))
    is_structural = alphabet.input_kind != "mutations"  # one event can add many counts
    method = ExtractionMethod(
        loss, cut, searches, seed, fixed_matrix, parent_indices, is_structural
    )
    return ExtractionInput(
        counts=np.ascontiguousarray(nonempty_catalog, np.int64),
        method=method,
        channels=list(catalog.index),
        samples=list(catalog.columns),
        nonempty_samples=list(nonempty_catalog.columns),
        fixed_names=list(fixed_signatures.columns),
    )


def build_extraction_result(
    extraction_input: ExtractionInput,
    rank: int | None,
    ranks: Sequence[int] | None,
    replicates: int | None,
    rank_scan: RankScan | None = None,
) -> ExtractionResult:
    """Return the tables for the user's `rank`, or else for the automatically chosen rank.

    Without `rank_scan`, run the extraction first, over `ranks` (first, last) if given. If the
    cohort is empty or too small, the result has no signatures and its `choice` explains why.
    """
    counts = extraction_input.counts
    method = extraction_input.method
    if not counts.size:
        explanation = "There are no mutations of this kind to extract signatures from."
        return _build_empty_result(extraction_input, RankChoice(0, explanation, firm=True))
    if method.is_sparse and not (rank or ranks or extraction_input.fixed_names):
        small_cohort_choice = check_cohort_size(counts)
        if small_cohort_choice:
            return _build_empty_result(extraction_input, small_cohort_choice)

    rank_scan = rank_scan or extract_signatures(counts, method, ranks, replicates)
    choice = rank_scan.choice
    solutions = rank_scan.solutions
    candidates = rank_scan.candidates
    if rank:
        if rank not in solutions:
            replicate_count = replicates or get_default_replicate_count(candidates)
            extra_scan = extract_signatures(
                counts, method, (rank, rank), replicate_count, candidates
            )
            solutions = solutions | extra_scan.solutions
        choice = override_rank(choice, rank, RankScore.from_solution(solutions[rank]))

    chosen = solutions[choice.rank]
    uncertainty = estimate_uncertainty(counts, method, chosen)
    added = list(iter_added_signatures(solutions, counts)) if candidates else []
    result = _build_result(
        extraction_input, choice, chosen.factors, chosen.silhouettes, uncertainty, candidates, added
    )
    scores = {
        solution_rank: RankScore.from_solution(solution)
        for solution_rank, solution in solutions.items()
    }
    neighbours = {
        solution_rank: _label_factors(solution.factors, extraction_input)
        for solution_rank, solution in sorted(solutions.items())
        if 0 < abs(solution_rank - choice.rank) <= RANK_MARGIN
    }
    return replace(result, selection=_build_selection_table(scores, choice), neighbours=neighbours)


def _build_empty_result(extraction_input: ExtractionInput, choice: RankChoice) -> ExtractionResult:
    """Return a result with zero signatures."""
    channel_count = len(extraction_input.channels)
    sample_count = len(extraction_input.nonempty_samples)
    empty = Factors(np.zeros((0, channel_count)), np.zeros((0, sample_count)))
    uncertainty = Uncertainty(
        standard_deviation=empty,
        lower=empty,
        upper=empty,
        signature_draws=np.zeros((0, 0, channel_count)),
    )
    return _build_result(extraction_input, choice, empty, np.zeros(0), uncertainty, None, [])


def _build_result(
    extraction_input: ExtractionInput,
    choice: RankChoice,
    factors: Factors,
    silhouettes: np.ndarray,
    uncertainty: Uncertainty,
    candidates: Candidates | None,
    added: Sequence[AddedSignature],
) -> ExtractionResult:
    """Return the tables of the chosen solution, with empty `selection` and `neighbours`."""
    estimate = _label_factors(factors, extraction_input)
    standard_deviation = _label_factors(uncertainty.standard_deviation, extraction_input)
    lower = _label_factors(uncertainty.lower, extraction_input)
    upper = _label_factors(uncertainty.upper, extraction_input)
    stability = pd.DataFrame(
        {"silhouette": silhouettes, "mutations": factors.exposures.sum(axis=1)},
        index=estimate.signatures.columns.rename("signature"),
    )
    proposed_rank = candidates.proposed_rank if candidates else 0
    rejected = [
        signature
        for signature in added
        if signature.rank > choice.rank
        and (signature.rank <= proposed_rank or signature.held_out_gain >= MIN_HELD_OUT_GAIN)
    ]
    tentative, tentative_signatures = _build_tentative_tables(extraction_input, rejected)
    return ExtractionResult(
        signatures=estimate.signatures,
        exposures=estimate.exposures,
        signatures_sd=standard_deviation.signatures,
        exposures_sd=standard_deviation.exposures,
        signatures_lower=lower.signatures,
        signatures_upper=upper.signatures,
        exposures_lower=lower.exposures,
        exposures_upper=upper.exposures,
        stability=stability,
        selection=_build_selection_table({}, choice),
        candidates=_build_candidate_table(added, choice),
        tentative=tentative,
        tentative_signatures=tentative_signatures,
        choice=_build_choice_record(choice, candidates, added),
        contrasts=_build_contrast_table(
            uncertainty.signature_draws, stability["mutations"], extraction_input.channels
        ),
    )


def _label_factors(factors: Factors, extraction_input: ExtractionInput) -> SignatureSet:
    """Convert `factors` to tables. Fixed signatures come first; empty samples get exposure 0."""
    rank = len(factors)
    names = pd.Index((extraction_input.fixed_names + make_de_novo_names(rank))[:rank], dtype="str")
    channels = pd.Index(extraction_input.channels, name=CHANNEL_INDEX_NAME)
    signatures = pd.DataFrame(factors.signatures.T, channels, names)
    exposures = pd.DataFrame(factors.exposures.T, extraction_input.nonempty_samples, names)
    exposures = exposures.reindex(extraction_input.samples, fill_value=0).rename_axis("Samples")
    return SignatureSet(signatures, exposures)


def _build_choice_record(
    choice: RankChoice, candidates: Candidates | None, added: Sequence[AddedSignature]
) -> dict[str, Any]:
    """Return the content of choice.json."""
    record = asdict(choice) | {"warnings": list(choice.warnings)}
    if candidates:
        record["searches"] = len(candidates.search_results)
        record["dispersion_size"] = candidates.nb_size
        record["support"] = [signature.recurrence for signature in added]
    return record


def _build_candidate_table(added: Sequence[AddedSignature], choice: RankChoice) -> pd.DataFrame:
    """Return the held-out test of each rank."""
    rows = [
        (
            signature.rank,
            signature.held_out_gain,
            float(MIN_HELD_OUT_GAIN),
            signature.recurrence,
            signature.silhouette >= MIN_SILHOUETTE,
            signature.rank <= choice.rank,
        )
        for signature in added
    ]
    return pd.DataFrame(rows, columns=_CANDIDATE_COLUMNS)


def _build_tentative_tables(
    extraction_input: ExtractionInput, rejected: Sequence[AddedSignature]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the reasons and carriers of the `rejected` signatures, and their spectra."""
    names = make_de_novo_names(len(rejected), "Tentative")
    rows = []
    spectra = {}
    for name, candidate in zip(names, rejected, strict=True):
        reason = f"at N = {candidate.rank}, {candidate.failure}"
        if not candidate.failure:
            reason = "lies beyond the N that was set"
        carrier_count = np.count_nonzero(candidate.exposures)
        carrier_indices = np.argsort(-candidate.exposures, kind="stable")[:carrier_count]
        carriers = [extraction_input.nonempty_samples[index] for index in carrier_indices]
        rows.append(
            (
                name,
                reason,
                candidate.held_out_gain,
                candidate.recurrence,
                round(candidate.exposures.sum()),
                len(carriers),
                format_names(carriers, _MAX_LISTED_CARRIERS),
            )
        )
        spectra[name] = candidate.signature
    channels = pd.Index(extraction_input.channels, name=CHANNEL_INDEX_NAME)
    return pd.DataFrame(rows, columns=_TENTATIVE_COLUMNS), pd.DataFrame(spectra, index=channels)


def _build_selection_table(scores: Mapping[int, RankScore], choice: RankChoice) -> pd.DataFrame:
    """Return the silhouettes and reconstruction errors of each rank in `scores`."""
    rows = [
        {"rank": rank, **asdict(score), "selected": rank == choice.rank}
        for rank, score in sorted(scores.items())
    ]
    return pd.DataFrame(rows, columns=_SELECTION_COLUMNS)


def _build_contrast_table(
    signature_draws: np.ndarray, mutation_counts: pd.Series, channels: Sequence[str]
) -> pd.DataFrame | None:
    """Test each signature for the alphabet's contrast, such as strand bias, if it defines one.

    `signature_draws` is (bootstrap draws, signatures, channels).
    """
    contrast_name = detect_alphabet(channels).contrast
    if not contrast_name:
        return None
    test_functions = {
        "strand_bias": contrasts.compare_strands,
        "outer_context": contrasts.compare_outer_contexts,
    }
    return test_functions[contrast_name](signature_draws, mutation_counts, channels)
