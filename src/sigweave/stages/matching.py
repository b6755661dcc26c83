"""The matching stage: compare de novo signatures with reference signatures."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import pandas as pd

from sigweave.exposures.carriers import refit_carriers
from sigweave.exposures.matching import decompose_signatures
from sigweave.exposures.verdicts import CohortEvidence, MatchRow, match_signature
from sigweave.results.tables import StageResult
from sigweave.stages.known import convert_to_common_alphabet
from sigweave.stages.signatures import ExtractionResult


@dataclass(frozen=True, eq=False, repr=False)
class MatchResult(StageResult):
    """The comparison of de novo signatures with known signatures.

    Attributes
    ----------
    matches : DataFrame
        Per de novo signature: best match, decomposition, verdict and its reason.
    parts : DataFrame
        One row per de novo signature and known signature (`part`) in its decomposition.
    part_signatures : DataFrame, shape (channels, signatures)
        The known signatures that occur in `parts`.
    tentative_matches : DataFrame or None
        As `matches`, for the tentative signatures.
    """

    matches: pd.DataFrame
    parts: pd.DataFrame
    part_signatures: pd.DataFrame
    tentative_matches: pd.DataFrame | None = None


def build_match_result(
    signatures: pd.DataFrame,
    reference_signatures: pd.DataFrame,
    evidence: Mapping[str, CohortEvidence] | None = None,
) -> MatchResult:
    """Decompose each of `signatures` into `reference_signatures`, and give it a verdict.

    `evidence` is by signature name. Without it, no signature is `new`.
    """
    signatures, reference = convert_to_common_alphabet(signatures, reference_signatures)
    evidence = evidence or dict.fromkeys(signatures, CohortEvidence())
    parts = decompose_signatures(signatures, reference)
    rows = [
        match_signature(signature, reference, parts[parts["signature"] == name], evidence[name])
        for name, signature in signatures.items()
    ]
    return MatchResult(
        matches=pd.DataFrame(rows, columns=MatchRow._fields),
        parts=parts,
        part_signatures=reference[parts["part"].unique()],
    )


def match_de_novo_signatures(
    de_novo: ExtractionResult, reference_signatures: pd.DataFrame, catalog: pd.DataFrame
) -> MatchResult:
    """Match the reported and the tentative signatures that `de_novo` extracted from `catalog`."""
    counts, reference = convert_to_common_alphabet(catalog, reference_signatures)
    evidence = {}
    for name, exposures in de_novo.exposures.items():
        refit = partial(refit_carriers, exposures, counts, reference) if exposures.any() else None
        evidence[name] = CohortEvidence(de_novo.stability.loc[name, "silhouette"], refit)
    result = build_match_result(de_novo.signatures, reference_signatures, evidence)
    tentative_result = build_match_result(de_novo.tentative_signatures, reference_signatures)
    return replace(result, tentative_matches=tentative_result.matches)
