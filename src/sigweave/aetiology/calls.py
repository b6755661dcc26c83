"""The rule that turns log odds into a call, and the reasons for withholding one."""

from collections.abc import Mapping
from itertools import permutations

import numpy as np
import pandas as pd
from scipy.special import expit

from sigweave.aetiology.network import ARTEFACT, GERMLINE, MIN_PROCESS_FRACTION
from sigweave.aetiology.scores import ProcessScores
from sigweave.catalogs.flags import MIN_INFORMATIVE_MUTATIONS
from sigweave.exposures.aetiologies import load_bundled_aetiologies

# Verdicts. Their order lets a maximum combine two sets of signatures.
ABSENT = -1
UNDETERMINED = 0
PRESENT = 1
CALL_NAMES = {ABSENT: "absent", UNDETERMINED: "undetermined", PRESENT: "present"}
MIN_LOG_BAYES_FACTOR = np.log(10)
_CONTAMINATION_REASONS = {
    GERMLINE: "most substitutions look like germline variants",
    ARTEFACT: "most substitutions look like artefacts, such as formalin or oxidation damage",
}


def compute_thresholds(prior_log_odds: float) -> tuple[float, float]:
    """Return the log odds up to which a process is absent, and from which it is present.

    The data must move the odds tenfold, and a present process must be likelier than not.
    """
    return prior_log_odds - MIN_LOG_BAYES_FACTOR, max(prior_log_odds + MIN_LOG_BAYES_FACTOR, 0)


def classify_log_odds(log_odds: pd.Series, prior_log_odds: float) -> pd.Series:
    """Return the verdict for each of `log_odds`."""
    max_absent, min_present = compute_thresholds(prior_log_odds)
    return (log_odds >= min_present) * PRESENT + (log_odds <= max_absent) * ABSENT


def call_process(
    process: str,
    scores: ProcessScores,
    refit: pd.DataFrame | None,
    user_refit: pd.DataFrame | None,
) -> pd.DataFrame:
    """Return each sample's `verdict` and `probability`, and the `reason` if a call is withheld.

    `refit` is the `summarise_refit` of the process's substitution signatures. `user_refit` is that
    of the signatures that the user has assigned to it, which the network does not know.
    """
    verdicts = [pd.Series(index=scores.samples, dtype=float)]
    probabilities = verdicts.copy()
    reason_masks = {
        reason: scores.find_contaminated_samples(label)
        for label, reason in _CONTAMINATION_REASONS.items()
    }
    if process in scores.log_odds:
        log_odds = scores.log_odds[process]
        verdicts.append(classify_log_odds(log_odds, scores.network.prior_log_odds[process]))
        probabilities.append(expit(log_odds))
        reason_masks |= _find_class_conflicts(process, scores)
        reason_masks["the model was trained on human cancers"] = log_odds.isna() & (
            not scores.is_human
        )
    if user_refit is not None:
        is_present = (user_refit["names"] != "") & (user_refit["probability"] >= 0.5)
        verdicts.append(is_present * PRESENT + user_refit["is_ruled_out"] * ABSENT)
        probabilities.append(user_refit["probability"])
    verdict = pd.concat(verdicts, axis=1).max(axis=1).fillna(UNDETERMINED)
    probability = pd.concat(probabilities, axis=1).max(axis=1)

    reason_masks |= _find_weak_verdicts(process, verdict, scores, refit)
    reason = np.select(list(reason_masks.values()), list(reason_masks), "")
    return pd.DataFrame(
        {"verdict": verdict.where(reason == "", UNDETERMINED), "probability": probability}
    ).assign(reason=reason)


def _find_class_conflicts(process: str, scores: ProcessScores) -> Mapping[str, pd.Series]:
    """Return masks, by reason, of the samples in which two classes give opposite evidence."""
    log_bayes_factors = {
        name: log_odds[process] - scores.network.prior_log_odds[process]
        for name, log_odds in scores.log_odds_by_class.items()
    }
    return {
        f"the {first} alone indicate it, but the {second} alone exclude it": (
            (log_bayes_factors[first] >= MIN_LOG_BAYES_FACTOR)
            & (log_bayes_factors[second] <= -MIN_LOG_BAYES_FACTOR)
        )
        for first, second in permutations(log_bayes_factors, 2)
    }


def _find_weak_verdicts(
    process: str, verdict: pd.Series, scores: ProcessScores, refit: pd.DataFrame | None
) -> Mapping[str, pd.Series]:
    """Return masks, by reason, of the verdicts that the substitutions do not bear out."""
    substitution_totals = scores.totals["substitutions"].fillna(0)
    masks = {
        f"excluding a process requires {MIN_INFORMATIVE_MUTATIONS} substitutions": (
            (verdict == ABSENT) & (substitution_totals < MIN_INFORMATIVE_MUTATIONS)
        )
    }
    if refit is not None:
        is_found = refit["fraction"].reindex(scores.samples) >= MIN_PROCESS_FRACTION
        masks["the model excludes it, which contradicts the refit"] = (verdict == ABSENT) & is_found
    if any(
        entry.process == process and not (entry.is_specific or entry.signature.startswith("SBS"))
        for entry in load_bundled_aetiologies()
    ):
        reason = "its doublets and indels have other causes too, and only support a call"
        masks[reason] = (verdict == PRESENT) & (substitution_totals == 0)
    return masks
