"""Evaluation of the refit by leave-one-tissue-out cross-validation."""

from functools import cache

import numpy as np
import pandas as pd
import pcawg
from fit_refit import fit_parameters

from sigweave.catalogs.matrices import read_catalog, read_signatures
from sigweave.exposures.tables import (
    HIGH_CONFIDENCE_DETECTION,
    build_cohort_tables,
    build_sample_tables,
)
from sigweave.exposures.tissues import normalise_tissue

_CLOCK_LIKE_SIGNATURES = ["SBS1", "SBS5", "SBS40a", "SBS40b", "SBS40c"]
_HOST_BURDEN_RANGE = (2000, 10_000)  # substitutions
# The signatures that are added as `WEAK_FRACTION`: those of mutagens and of repair defects.
WEAK_FRACTION = 0.05
WEAK_SIGNATURES = [
    *("SBS4", "SBS7a", "SBS7b", "SBS11", "SBS17b", "SBS22a", "SBS24", "SBS31", "SBS32", "SBS35"),
    *("SBS88", "SBS90", "SBS6", "SBS10a", "SBS15", "SBS26", "SBS30", "SBS36", "SBS44"),
]

fit_cached_parameters = cache(fit_parameters)


def refit_held_out(counts, alphabet="SBS96", signatures=None):
    """Return the refit's tables, each sample fitted with parameters learned without its tissue.

    Sample names start with the tissue, as in `Breast::PD4120a`. `signatures` default to COSMIC.
    """
    if signatures is None:
        signatures = pcawg.load_reference_signatures(alphabet)
    samples_by_tissue = counts.columns.groupby(counts.columns.map(normalise_tissue))
    parts = (
        build_sample_tables(
            counts[samples], signatures, parameters=fit_cached_parameters(alphabet, tissue)
        )
        for tissue, samples in samples_by_tissue.items()
    )
    return build_cohort_tables(parts, counts.columns, signatures)


def score_process_calls(is_called):
    """Compare the boolean table `is_called` (samples x signatures) with the PCAWG labels.

    Return the scores by process, and whether each sample has any false positive.
    """
    samples = is_called.index
    scores = {}
    has_false_positive = pd.Series(False, samples)
    for process, labels in pcawg.build_process_labels().items():
        is_predicted = is_called.filter(labels.signatures).any(axis=1)
        is_positive = labels.is_positive[samples]
        is_negative = labels.is_negative[samples]
        scores[process] = {
            "true_positives": (is_predicted & is_positive).sum(),
            "positives": is_positive.sum(),
            "false_positive_rate": is_predicted[is_negative].mean(),
        }
        has_false_positive |= is_predicted & is_negative
    return pd.DataFrame.from_dict(scores, orient="index"), has_false_positive


def get_confident_calls(tables):
    """Return whether each (sample, signature) of a refit is detected with high confidence."""
    detection = tables["intervals"].pivot(index="sample", columns="signature", values="detection")
    return detection > HIGH_CONFIDENCE_DETECTION


def run_spike_ins(hosts, fraction, repeat_count, seed=1):
    """Add each signature but the clock-like ones to `repeat_count` of the PCAWG samples `hosts`.

    Return the table of `score_spike_ins`.
    """
    names = pcawg.load_reference_signatures("SBS96").columns.difference(_CLOCK_LIKE_SIGNATURES)
    counts = pcawg.load_genome_catalog("SBS96")[hosts]
    spiked_counts, spike_ins = build_spike_ins(counts, names, fraction, repeat_count, seed)
    return score_spike_ins(spike_ins, refit_held_out(spiked_counts))


def build_spike_ins(counts, signature_names, fraction, repeat_count, seed=1):
    """Add each of `signature_names` to `repeat_count` samples of `counts` with a typical burden.

    The added mutations are `fraction` of the new total. Return the new counts, and a table of each
    new `sample`, its `signature` and the number of mutations `added`.
    """
    rng = np.random.default_rng(seed)
    signatures = pcawg.load_reference_signatures("SBS96")
    hosts = counts.columns[counts.sum().between(*_HOST_BURDEN_RANGE)]
    rows = []
    spiked_counts = {}
    for signature in signature_names:
        for host in rng.choice(hosts, repeat_count, replace=False):
            sample = f"{host} {signature}"
            added_count = round(counts[host].sum() * fraction / (1 - fraction))
            added_counts = rng.multinomial(added_count, signatures[signature])
            spiked_counts[sample] = counts[host] + added_counts
            rows.append((sample, signature, added_count))
    return pd.DataFrame(spiked_counts), pd.DataFrame(rows, columns=["sample", "signature", "added"])


def score_spike_ins(spike_ins, tables):
    """Join `spike_ins` from `build_spike_ins` to their rows of `intervals` in the refit's `tables`.

    Add `is_detected` (has an exposure), `is_found` (by its call) and `is_covered` (by interval).
    """
    table = spike_ins.merge(tables["intervals"], "left")
    return table.assign(
        is_detected=table["mutations"] > 0,
        is_found=table["call"] == "found",
        is_covered=table["added"].between(table["lower"], table["upper"]),
    )


def select_weak_signature_hosts():
    """Return the SBS96 counts of PCAWG's breast, pancreas and prostate genomes."""
    is_host = pcawg.load_tissues().isin(["breast", "pancreas", "prostate"])
    return pcawg.load_genome_catalog("SBS96").loc[:, is_host]


def score_jiang_benchmark(alphabet, sample_step=1):
    """Return the mean of precision + recall + 1 - relative L1 error on the data of Jiang et al."""
    directory = pcawg.DATA_DIRECTORY / "benchmarks/jiang2025" / alphabet.rstrip("0123456789")
    counts = read_catalog(directory / "catalog.tsv.gz").iloc[:, ::sample_step]
    signatures = read_signatures(directory / "true_signatures.tsv.gz")
    expected = pd.read_csv(directory / "true_exposures.tsv.gz", sep="\t", index_col=0)
    allowed_signatures = pd.read_csv(directory / "allowed_signatures.tsv.gz", sep="\t")
    exposure_tables = []
    for cancer_type, rows in allowed_signatures.groupby("cancer_type"):
        type_counts = counts.filter(like=f"{cancer_type}::")
        tables = refit_held_out(type_counts, alphabet, signatures[rows["signature"]])
        exposure_tables.append(tables["exposures"])
    actual, expected = pd.concat(exposure_tables).align(expected[counts.columns].T)
    actual = actual.fillna(0)
    expected = expected.fillna(0)

    true_positives = ((actual > 0) & (expected > 0)).sum(axis=1)
    precision = true_positives / (actual > 0).sum(axis=1).clip(1)
    recall = true_positives / (expected > 0).sum(axis=1)
    relative_error = (actual - expected).abs().sum(axis=1) / expected.sum(axis=1)
    return (precision + recall + 1 - relative_error).mean()
