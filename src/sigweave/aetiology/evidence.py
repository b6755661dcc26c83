"""The `evidence` column: a sentence on what decided each call."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

from sigweave.aetiology.calls import MIN_LOG_BAYES_FACTOR, PRESENT, UNDETERMINED, compute_thresholds
from sigweave.aetiology.profiles import CHANNEL_GROUPS, CLASS_ALPHABETS, SBS_CHANNELS
from sigweave.aetiology.scores import ProcessScores
from sigweave.exposures.aetiologies import VALIDATED_PROCESSES

_UNCONFIRMED_EXPLANATION = (
    "unlike the refit, a call also uses the mutation burden and other classes of mutation"
)
_KEY_CHANNEL_COUNT = 3
# By process and class: the channel groups that are characteristic of it.
_KEY_GROUPS = {
    "HRD": {
        "indels": ["long deletions with microhomology"],
        "junctions": ["short duplications", "short deletions"],
    },
    "MMRD": {"indels": ["slips in long runs of T"]},
    "UV": {"doublets": ["CC>TT"]},
    "tobacco": {"doublets": ["CC>AA"]},
    "platinum": {"doublets": ["CT>AA or CT>AC"]},
}


def format_evidence(
    process: str, calls: pd.DataFrame, scores: ProcessScores, refits: Mapping[str, pd.DataFrame]
) -> list[str]:
    """Return a sentence for each row of `calls`, a result of `call_process`.

    `refits` has the `summarise_refit` of the process's signatures, by mutation class.
    """
    is_present = calls["verdict"] == PRESENT
    clauses: list[pd.Series] = []
    if process in scores.log_odds and scores.is_human:
        clauses += _iter_network_clauses(process, scores, is_present)
    for index, (mutation_class, refit) in enumerate(refits.items()):
        rows = refit if index == 0 else refit[refit["names"] != ""]
        texts = [_format_refit(row, mutation_class) for row in rows.itertuples()]
        clauses.append(pd.Series(texts, rows.index, dtype=object))
    if "substitutions" in refits:
        lacks_signatures = refits["substitutions"]["names"].reindex(calls.index) == ""
        clauses.append(
            pd.Series(_UNCONFIRMED_EXPLANATION, calls.index[is_present & lacks_signatures])
        )
    if process in scores.log_odds:
        is_open = (calls["verdict"] == UNDETERMINED) & (calls["reason"] == "")
        clauses.append(_explain_open_calls(process, scores, is_open))
    clauses.append(("undetermined because " + calls["reason"])[calls["reason"] != ""])

    table = pd.concat(clauses, axis=1).astype(object).reindex(calls.index).fillna("")
    sentences = ("; ".join(filter(None, row)) or "there is no data" for row in table.to_numpy())
    suffix = "" if process in VALIDATED_PROCESSES else " This call is not independently validated."
    return [f"{sentence[0].upper()}{sentence[1:]}.{suffix}" for sentence in sentences]


def _iter_network_clauses(
    process: str, scores: ProcessScores, is_present: pd.Series
) -> Iterator[pd.Series]:
    """Yield a clause for each class that bears on `process`, for the samples that have it."""

    def format_clause(mutation_class: str, template: str, *columns: Any) -> pd.Series:
        """Fill `template` with the class's total, its probability alone, and `columns`."""
        totals = scores.totals[mutation_class]
        probabilities = expit(scores.log_odds_by_class[mutation_class][process])
        rows = pd.DataFrame(dict(enumerate([totals, probabilities, *columns]))).dropna()
        texts = [
            template.format(total, _format_fraction(probability, ".2f"), *values)
            for total, probability, *values in rows.to_numpy().tolist()
        ]
        return pd.Series(texts, rows.index, dtype=object)

    yield format_clause(
        "substitutions",
        "the spectrum of {0:,.0f} substitutions ({2}) alone gives a probability of {1}{3}",
        scores.assay_kinds,
        _format_key_channels(process, scores, is_present),
    ).reindex(scores.samples, fill_value="there are no substitutions")
    for name, groups in _KEY_GROUPS.get(process, {}).items():
        is_key = np.isin([*CHANNEL_GROUPS[CLASS_ALPHABETS[name]]], groups)
        template = f"{{2:,.0f}} of {{0:,.0f}} {name} are {' or '.join(groups)}"
        template += " (probability {1} alone)"
        yield format_clause(name, template, scores.profiles[name][:, is_key].sum(axis=1))
    if process == "HRD":
        yield format_clause("scars", "the LOH score is {0:.0f} (probability {1} alone)")


def _format_key_channels(process: str, scores: ProcessScores, is_present: pd.Series) -> pd.Series:
    """Name the key channels of each `present` call that the spectrum supports, or else nothing."""
    log_odds = scores.log_odds_by_class["substitutions"][process]
    is_supported = log_odds - scores.network.prior_log_odds[process] >= MIN_LOG_BAYES_FACTOR
    is_selected = (is_present & is_supported).to_numpy()
    rankings = scores.rank_channels(process, is_selected)[:, :_KEY_CHANNEL_COUNT]
    texts = [
        ", supported mainly by "
        + ", ".join(f"{counts[i]:,.0f} {SBS_CHANNELS[i]}" for i in ranking if counts[i])
        for counts, ranking in zip(
            scores.profiles["substitutions"][is_selected], rankings, strict=True
        )
    ]
    samples = scores.samples
    return pd.Series(texts, samples[is_selected], dtype=object).reindex(samples, fill_value="")


def _format_refit(row: Any, mutation_class: str) -> str:
    """Describe one `row` (a named tuple) of `summarise_refit`."""
    if row.names:
        percentage = _format_fraction(row.fraction, ".0%")
        return f"the refit attributes {percentage} of the {mutation_class} to {row.names}"
    return (
        "the refit detects none of its signatures, with an upper bound of"
        f" {_format_fraction(row.upper_fraction, '.0%')} of the {mutation_class}"
    )


def _format_fraction(value: float, format_spec: str) -> str:
    """Apply a `format_spec` with a resolution of 0.01, but give a bound near 0 and near 1."""
    if 0 < value <= 0.005:
        return f"<{0.01:{format_spec}}"
    if 0.995 <= value < 1 - 1e-12:
        return f">{0.99:{format_spec}}"
    return format(value, format_spec)


def _explain_open_calls(process: str, scores: ProcessScores, is_open: pd.Series) -> pd.Series:
    """Give the thresholds for those of the samples `is_open` whose log odds lie between them."""
    max_absent, min_present = expit(compute_thresholds(scores.network.prior_log_odds[process]))
    probabilities = expit(scores.log_odds[process][is_open])
    template = (
        f"undetermined because the probability, {{:.2g}}, is between {max_absent:.2g} (absent) and"
        f" {min_present:.2g} (present)"
    )
    return probabilities[probabilities.between(max_absent, min_present)].map(template.format)
