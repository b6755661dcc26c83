"""Accuracy of the refit on simulated catalogs, whose true exposures are known."""

import numpy as np
import pandas as pd
from cohorts import FIRST_PART_BY_SIGNATURE, simulate_sbs_catalog
from harness import print_row
from public_data import LIU_DIRECTORY, load_cosmic
from refit_tumors import run_peer_refit
from score_refit import score_jiang_benchmark

import sigweave as sw
from sigweave.catalogs.matrices import read_catalog


def merge_signature_parts(exposures):
    """Sum the columns of SBS22's parts, and those of SBS40's."""

    def get_merged_name(name):
        return name[:5] if name[:5] in FIRST_PART_BY_SIGNATURE else name

    return exposures.T.groupby(get_merged_name).sum().T


def format_accuracy(actual, expected):
    """Return the F1 of presence, and the mean fraction of mutations that is misattributed.

    Both tables are samples x signatures, with the samples in the same order.
    """
    actual = merge_signature_parts(actual).reset_index(drop=True)
    actual, expected = actual.align(expected.reset_index(drop=True), fill_value=0)
    true_positives = ((actual > 0) & (expected > 0)).sum(axis=None)
    f1 = 2 * true_positives / ((actual > 0).sum(axis=None) + (expected > 0).sum(axis=None))
    actual_fractions = actual.div(actual.sum(axis=1), axis=0)
    expected_fractions = expected.div(expected.sum(axis=1), axis=0)
    misattributed_fraction = (actual_fractions - expected_fractions).abs().sum(axis=1).mean() / 2
    return f"F1 {f1:.3f}, {misattributed_fraction:.1%} misattributed"


def refit_to_cosmic(counts):
    """Return the tables `mutations`, `lower` and `upper` (samples x signatures), by name."""
    reference = load_cosmic("3.4")
    refit = sw.refit(pd.DataFrame(np.asarray(counts), reference.index), reference, assay="genome")
    intervals = refit.intervals.pivot(index="sample", columns="signature")
    intervals = intervals.loc[refit.exposures.index]
    return {
        name: intervals[name].reindex(columns=reference.columns).fillna(0)
        for name in ("mutations", "lower", "upper")
    }


def score_liu_refit(directory, rng):
    catalog = read_catalog(LIU_DIRECTORY / "sbs_realistic/catalog.tsv.gz")
    exposures_path = LIU_DIRECTORY / "sbs_realistic/true_exposures.tsv.gz"
    expected = pd.read_csv(exposures_path, sep="\t", index_col=0).T
    accuracy = format_accuracy(refit_to_cosmic(catalog)["mutations"], expected)
    print_row("Refit of sbs_realistic to COSMIC 3.4", f"**{accuracy}**", "0.93, 8%")

    spectra = (catalog / catalog.sum()).T
    for mutation_count in (100, 1000):
        counts = rng.multinomial(mutation_count, spectra).T
        downsampled = pd.DataFrame(counts, catalog.index, catalog.columns).iloc[:, ::2]
        peer_exposures, _ = run_peer_refit(directory, downsampled)
        print_row(
            f"... half its samples at {mutation_count:,} mutations",
            format_accuracy(refit_to_cosmic(downsampled)["mutations"], expected[::2]),
            f"SigProfilerAssignment: {format_accuracy(peer_exposures, expected[::2])}",
        )


def score_simulated_refit(rng, noise_name, nb_size, cohort_count=4):
    cohorts = [simulate_sbs_catalog(rng, 2, 200, nb_size) for _ in range(cohort_count)]
    expected = pd.concat([exposures for _, exposures in cohorts], ignore_index=True).fillna(0)
    refits = [refit_to_cosmic(catalog.counts) for catalog, _ in cohorts]
    actual, lower, upper = (
        pd.concat([refit[name] for refit in refits], ignore_index=True)
        for name in ("mutations", "lower", "upper")
    )
    expected_parts = expected.rename(columns=FIRST_PART_BY_SIGNATURE)
    names = expected_parts.columns
    is_covered = (lower[names] <= expected_parts) & (expected_parts <= upper[names])
    coverage = is_covered.to_numpy()[expected_parts > 0].mean()
    print_row(
        f"... {cohort_count} simulated cohorts, {noise_name}",
        f"{format_accuracy(actual, expected)}; intervals cover {coverage:.0%}",
        "0.93, 8%; 90 to 98%",
    )


def score_refits(directory):
    rng = np.random.default_rng(2027)
    score_liu_refit(directory, rng)
    score_simulated_refit(rng, "Poisson", nb_size=np.inf)
    score_simulated_refit(rng, "negative binomial", nb_size=30)


def score_jiang_refit(_directory):
    for alphabet, target in (("SBS96", "2.77"), ("DBS78", "2.780"), ("ID83", "2.815")):
        print_row(f"jiang2025, {alphabet}", f"{score_jiang_benchmark(alphabet):.3f}", target)


BENCHMARKS = {"refit": score_refits, "jiang": score_jiang_refit}
