"""Levels against their control: false findings, known answers, and the intervals' coverage."""

import numpy as np
import pandas as pd
from harness import print_row, time_call
from public_data import DATA_DIRECTORY, load_cosmic

from sigweave.associations.inference import compute_q_values
from sigweave.catalogs.matrices import read_catalog
from sigweave.stages.controls import compare_with_controls

ALPHABETS = ("SBS96", "ID83", "DBS78")
CONTROL = "control"
SPLIT_COUNT = 200
# The sample counts of the control, then of each level.
CLONE_SPLITS = ([33, 2], [2, 2], [3, 3], [18, 17], [15] + [2] * 10, [5] + [2] * 15)
TUMOR_SPLITS = ([2, 2], [3, 3], [10, 10], [50, 3], [3] * 10, *([20] + [n] * 10 for n in (5, 2, 1)))
TUMOR_PROJECTS = ("BLCA", "STAD", "LIHC", "GBM")  # none was used to choose the test
ZOU_EXPECTED_GENES = {"MSH2", "MSH6", "MLH1", "PMS2", "OGG1", "UNG", "EXO1"}


def load_labelled(name, alphabets=ALPHABETS):
    """Return the catalogs by alphabet, and the labels by sample."""
    directory = DATA_DIRECTORY / "labelled"
    catalogs = {key: read_catalog(directory / f"{name}.{key}.tsv.gz") for key in alphabets}
    return catalogs, pd.read_csv(directory / f"{name}.labels.tsv.gz", sep="\t", index_col=0)


def compare_levels(catalogs, levels, control=CONTROL, known_signatures=None):
    """Return the `ControlTests`, and its rows with q < 0.05."""
    empty = pd.Series(dtype="str")
    result = compare_with_controls(
        catalogs, "level", levels, control, empty, empty, known_signatures or {}, seed=1
    )
    return result, result.tests[compute_q_values(result.tests["p_value"]) < 0.05]


def assign_levels(samples, sample_counts):
    names = [CONTROL, *(f"level_{index}" for index in range(1, len(sample_counts)))]
    return pd.Series(np.repeat(names, sample_counts), samples[: sum(sample_counts)])


def compute_false_positive_rate(catalogs, samples, sample_counts):
    """Return the fraction of random splits of `samples` with any finding."""
    rng = np.random.default_rng(1)
    catalogs = {alphabet: catalog[samples] for alphabet, catalog in catalogs.items()}
    splits = (assign_levels(rng.permutation(samples), sample_counts) for _ in range(SPLIT_COUNT))
    return np.mean([len(compare_levels(catalogs, levels)[1]) > 0 for levels in splits])


def print_false_positive_rates(description, sample_counts, rate_by_name):
    control_count, *level_counts = sample_counts
    print_row(
        f"{description} at random, {len(level_counts)} x {level_counts[0]} against {control_count}",
        ", ".join(f"{name} {rate:.1%}" for name, rate in rate_by_name.items()),
        "at most 5% with a finding",
    )


def measure_clone_nulls(_directory):
    catalogs, labels = load_labelled("kucab2019")
    samples = labels.index[labels["group"] == "Control"]
    for sample_counts in CLONE_SPLITS:
        rates = {
            alphabet: compute_false_positive_rate({alphabet: catalog}, samples, sample_counts)
            for alphabet, catalog in catalogs.items()
        }
        print_false_positive_rates("Kucab's controls", sample_counts, rates)


def measure_tumor_nulls(_directory):
    catalogs, labels = load_labelled("tcga_exomes", ["SBS96"])
    for sample_counts in TUMOR_SPLITS:
        rates = {
            project: compute_false_positive_rate(
                catalogs, labels.index[labels["project"] == project], sample_counts
            )
            for project in TUMOR_PROJECTS
        }
        print_false_positive_rates("Exomes", sample_counts, rates)


def measure_knockouts(_directory):
    catalogs, labels = load_labelled("zou2021", ["SBS96"])
    genes = labels["gene"].drop(labels.index[labels["gene"] == "CMMRD"])
    result, findings = compare_levels(catalogs, genes, "ATP2B4", {"SBS96": load_cosmic("3.4")})
    actual_genes = set(findings["level"])
    print_row(
        f"Zou's {len(result.tests)} knockouts that differ from ATP2B4",
        f"{len(actual_genes & ZOU_EXPECTED_GENES)} of the {len(ZOU_EXPECTED_GENES)} expected;"
        f" also {', '.join(sorted(actual_genes - ZOU_EXPECTED_GENES)) or 'none'}",
        ", ".join(sorted(ZOU_EXPECTED_GENES)),
    )
    spectra, matches = result.estimate_added_spectra(findings)
    added = spectra.query("level == 'OGG1'").set_index("channel")["added"]
    match = matches.set_index("level").loc["OGG1"]
    print_row(
        "The spectrum that OGG1 adds",
        f"{added.filter(like='C>A').sum():.0%} C>A; {match['best_match']} at {match['cosine']:.2f}",
        "mainly C>A",
    )


def measure_mutagens(_directory):
    catalogs, labels = load_labelled("kucab2019")
    treatments = labels["treatment"].mask(labels["group"] == "Control", CONTROL)
    (_, findings), cpu_seconds = time_call(compare_levels, catalogs, treatments)
    counts = findings["source"].str.removeprefix("catalog ").value_counts()
    print_row(
        f"Kucab's {treatments.nunique() - 1} treatments that differ from the controls",
        ", ".join(f"{name} {count}" for name, count in counts.items())
        + f"; {cpu_seconds:.1f} CPU s",
        "about half in SBS96",
    )
    # These clones grew for equal times, so their burdens give an independent added fraction.
    burdens = catalogs["SBS96"].sum().groupby(treatments).mean()
    rows = findings.query("source == 'catalog SBS96'").set_index("level")
    expected = 1 - burdens[CONTROL] / burdens[rows.index]
    print_row(
        "Their added fraction, against that from the burdens",
        f"r = {rows['effect_size'].corr(expected):.2f}, median difference"
        f" {(rows['effect_size'] - expected).median():+.2f};"
        f" {expected.between(rows['lower'], rows['upper']).mean():.0%} within the interval",
    )


def simulate_added_spectrum(background, signature, fraction, burden, rng):
    """Add `signature` to three of six clones, and return how well it is recovered."""
    spectra = [background] * 3 + [(1 - fraction) * background + fraction * signature] * 3
    counts = [rng.multinomial(burden, rng.dirichlet(5000 * spectrum)) for spectrum in spectra]
    catalog = pd.DataFrame(counts, list("abcdef"), background.index).T
    result, findings = compare_levels({"SBS96": catalog}, assign_levels(catalog.columns, [3, 3]))
    if findings.empty:
        return {}
    table = result.estimate_added_spectra(findings)[0].set_index("channel")
    is_covered = signature.between(table["lower"], table["upper"])
    norms = np.linalg.norm(signature) * np.linalg.norm(table["added"])
    return {
        "channels": is_covered.mean(),
        "channels above 2%": is_covered[signature > 0.02].mean(),
        "fractions": float(findings["lower"].item() <= fraction <= findings["upper"].item()),
        "cosine": signature @ table["added"] / norms,
    }


def measure_coverage(_directory):
    catalogs, labels = load_labelled("kucab2019", ["SBS96"])
    background = catalogs["SBS96"].loc[:, labels["group"] == "Control"].sum(axis=1) + 0.5
    background /= background.sum()
    signatures = load_cosmic("3.4").loc[background.index].iloc[:, 1::2]  # the prior saw the others
    rng = np.random.default_rng(1)
    for burden in (250, 2000):
        means = pd.DataFrame(
            simulate_added_spectrum(background, signature / signature.sum(), fraction, burden, rng)
            for _, signature in signatures.items()
            for fraction in (0.3, 0.6, 0.9)
        ).mean()
        cosine = means.pop("cosine")
        print_row(
            f"Coverage of COSMIC signatures added to 3 of 6 clones of {burden:,} mutations",
            ", ".join(f"{name} {value:.0%}" for name, value in means.items())
            + f"; mean cosine {cosine:.2f}",
            "95%",
        )


BENCHMARKS = {
    "controls-clones": measure_clone_nulls,
    "controls-tumors": measure_tumor_nulls,
    "controls-knockouts": measure_knockouts,
    "controls-mutagens": measure_mutagens,
    "controls-coverage": measure_coverage,
}
