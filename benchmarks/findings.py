"""The findings of Wojtowicz et al. (2019) beside ours: the figures of docs/findings.md."""

from itertools import combinations

import numpy as np
import pandas as pd
from harness import print_row, run_workflow
from public_data import (
    APOBEC_SIGNATURE_NAMES,
    BREAST_SIGNATURE_NAMES,
    DATA_DIRECTORY,
    GRCH37_FASTA_PATH,
    get_cosmic_path,
    get_substitutions_path,
    load_breast_signatures,
    load_cosmic,
    load_single_substitutions,
)

import sigweave as sw
from sigweave.associations.inference import SIGNIFICANCE_LEVEL

THRESHOLDS = [500, 1000, 2000, 4000, 10_000]
PAPER_CONFIG = {
    "preset": "paper",
    "mutations": str(get_substitutions_path("breast560.shifted")),
    "reference": {"signatures": str(get_cosmic_path("2"))},
    "sigma": {
        "signatures": "reference",
        "use": BREAST_SIGNATURE_NAMES,
        "restricted_to": APOBEC_SIGNATURE_NAMES,
        "cross_validation": THRESHOLDS,
        "starts_in_folds": 1,  # the preset's 31 would take hours at five thresholds
    },
}
PAPER_LOG_LIKELIHOODS = {
    "published": -13_714_498,
    "restricted": -13_718_394,
    "single_signature": -13_725_785,
}
MIN_PAPER_RESIDUAL = 10
MAX_PAPER_P_VALUE = 0.001  # of the correlations with clinical features
REGION_NAMES = ("cpg_islands", "encode_blacklist_v2")


def format_values(values, number_format):
    """Return `2: 0.5, 13: 0.7` for a Series whose index has names of signatures."""
    text = ", ".join(f"{name}: {value:{number_format}}" for name, value in values.items())
    return text.replace("Signature_", "")


def index_by_pair(transitions):
    return transitions.set_index(transitions["from"] + " > " + transitions["to"])


def print_clouds(samples):
    totals = samples.sum()
    print_row("Clouds a patient", f"{samples['clouds'].mean():.1f}", "208.2")
    print_row("Mutations in clouds", f"{totals['in_clouds']:,.0f}", "271,492")
    fractions = totals[["dependent", "dependent_by_chance"]] / totals["in_clouds"]
    print_row("... dependent", format_values(fractions, ".0%"), "71%")
    print_row("Agreement of starts", f"{samples['agreement'].mean():.1%}", "over 95%")
    print_row("Clusters", format_values(totals[["omikli", "kataegis"]], ",.0f"))


def print_cross_validation(table):
    totals = table.groupby(["model", "threshold"])[["gain", "log_likelihood"]].sum()
    for model_name, expected in PAPER_LOG_LIKELIHOODS.items():
        actual = totals.loc[(model_name, 2000), "log_likelihood"]
        print_row(f"Held-out log-likelihood, {model_name}", f"{actual:,.0f}", f"{expected:,}")
    for model_name, gains in totals["gain"].unstack().iterrows():
        print_row(f"Gain by threshold, {model_name}", format_values(gains, ",.0f"))


def print_transitions(transitions):
    residuals = transitions.pivot(index="from", columns="to", values="residual_no_self")
    smaller_residuals = pd.Series(
        {
            f"{first}-{second}": min(residuals.loc[first, second], residuals.loc[second, first])
            for first, second in combinations(BREAST_SIGNATURE_NAMES, 2)
        }
    )
    print_row(
        "Pairs with both residuals above 10",
        format_values(smaller_residuals[smaller_residuals > MIN_PAPER_RESIDUAL], ".0f"),
        "2-13, 3-8, 6-20, 6-26, 20-26, 18-20, 18-30, 1-6, 17-26, 8-30",
    )
    other_pairs = [
        "Signature_18-Signature_20",
        "Signature_18-Signature_30",
        "Signature_8-Signature_30",
    ]
    print_row("... of the paper's", format_values(smaller_residuals[other_pairs], ".1f"))
    significant = index_by_pair(transitions).query(f"q_value < {SIGNIFICANCE_LEVEL}")
    print_row("Enriched over permuted clouds", format_values(significant["enrichment"], ".2f"))


def print_sky_and_clouds(sky_vs_clouds, cooccurrence):
    fold_changes = sky_vs_clouds.set_index("signature")["log2_fold_change"]
    print_row("Clouds over sky, log2", format_values(fold_changes, ".1f"), "up: 2, 13, 18, 30")
    pair = cooccurrence.query("signature_a == 'Signature_18' and signature_b == 'Signature_30'")
    p_values = pair.set_index("region")["p_value"]
    print_row("Co-occurrence of 18 and 30, p", format_values(p_values, ".1g"), "in clouds only")


def print_clinical_tests(results):
    sheet = pd.read_csv(DATA_DIRECTORY / "clinical/breast560.tsv.gz", sep="\t", index_col="sample")
    tests = sw.covariates(results, sheet[["age", "HER2"]]).tests.query("measure == 'count'")
    for (covariate, source), rows in tests.groupby(["covariate", "source"]):
        effect_sizes = rows.query(f"p_value < {MAX_PAPER_P_VALUE}").set_index("signature")
        print_row(f"{covariate}, {source}", format_values(effect_sizes["effect_size"], ".2f"))


def print_paper_preset(directory):
    print_row("The 560 with `preset: paper`", run_workflow(directory, PAPER_CONFIG, "sigma"))
    results = sw.load(directory / "results")

    def read_table(name):
        return pd.read_csv(directory / f"results/sigma/{name}.tsv", sep="\t")

    print_clouds(read_table("samples").set_index("sample"))
    print_cross_validation(read_table("cross_validation"))
    print_transitions(read_table("transitions"))
    print_sky_and_clouds(read_table("sky_vs_clouds"), read_table("cooccurrence"))
    print_clinical_tests(results)


def print_without_doublets():
    mutations = load_single_substitutions("breast560.shifted")
    for model_name in ("published", "extended"):
        print_row(f"The 560 without doublets, {model_name}", "")
        labels = sw.sigma(mutations, load_breast_signatures(), model=model_name)
        print_clouds(labels.samples)
        print_transitions(labels.transitions)
    print_sky_and_clouds(labels.sky_vs_clouds, labels.cooccurrence)
    class_counts = labels.class_signatures.pivot(index="signature", columns="class")["mutations"]
    for name, counts in class_counts.items():
        print_row(f"Signatures of {name}", format_values(counts.nlargest(5) / counts.sum(), ".0%"))
    cloud_signatures = labels.signatures.drop(columns=BREAST_SIGNATURE_NAMES)
    for match in sw.match(cloud_signatures, load_cosmic("3.4")).itertuples():
        channels = format_values(cloud_signatures[match.signature].nlargest(8), ".0%")
        print_row(match.signature, f"{match.verdict}: {match.reason} {channels}")


def print_genomic_features():
    """Use the 113 genomes of PCAWG, because the positions of the 560 are shifted."""
    labels = sw.sigma(load_single_substitutions("pcawg_breast113"), load_breast_signatures())
    features = sw.features(
        labels,
        fasta=GRCH37_FASTA_PATH,
        regions={name: DATA_DIRECTORY / f"annotation/{name}.bed.gz" for name in REGION_NAMES},
        tracks={"timing": DATA_DIRECTORY / "annotation/replication_timing.mcf7.bedgraph.gz"},
        correct_for_n=False,
    )
    islands = features.regions.query("feature == 'cpg_islands' and signature == 'Signature_1'")
    for row in islands.itertuples():
        print_row(f"Signature 1 in CpG islands, {row.region}", f"{row.inside}; {row.expected:.0f}")
    blacklist = features.regions.query("feature == 'encode_blacklist_v2'")
    blacklist_fraction = blacklist["inside"].sum() / blacklist["mutations"].sum()
    print_row("In the blacklist", f"{blacklist_fraction:.1%}", "0.1%")
    sky_counts = features.tracks.query("signature == 'all'")["sky"].to_numpy()
    print_row(
        "Sky by decile of timing, over the earliest", np.round(sky_counts / sky_counts[-1], 2)
    )
    shifts = features.tracks.drop_duplicates("signature").query(f"q_value < {SIGNIFICANCE_LEVEL}")
    shifts = shifts.set_index("signature")["shift"]
    print_row("Clouds earlier than sky, in deciles", format_values(shifts, ".1f"))


def print_findings(directory):
    print_paper_preset(directory)
    print_without_doublets()
    print_genomic_features()


BENCHMARKS = {"findings": print_findings}
