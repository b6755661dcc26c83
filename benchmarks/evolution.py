"""Signatures over evolution: the test's level and power, clones, known biology, and CPU time."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from harness import print_row, time_call
from public_data import DATA_DIRECTORY, load_cosmic
from support import evolving_tumors as simulator

import sigweave as sw

SEED = 2028  # not used while the method was developed
TUMOR_COUNT = 100  # per null scenario; twice as many have a change
EVOLUTION_DIRECTORY = DATA_DIRECTORY / "evolution"
NULL_SCENARIOS = {
    "a subclone": {},
    "overdispersion of 0.02": {"overdispersion": 0.02},
    "a tail and no subclone": {"subclones": (), "tail_fraction": 0.6},
    "a purity a fifth too high": {"purity_error": 1.2},
    "a purity a fifth too low": {"purity_error": 0.8},
    "another spectrum in gains": {"gained_shares": simulator.LUNG_SUBCLONAL},
    "oxidation": {
        "subclones": ((0.4, 0.3),),
        "artefact_fraction": 0.3,
        "artefact_shares": {"SBS45": 1},
    },
    "formalin": {
        "subclones": ((0.4, 0.3),),
        "artefact_fraction": 0.3,
        "artefact_shares": {"SBS30": 0.7, "SBS1": 0.3},
    },
}


def run_evolution(mutation_path, sheet_path, segment_path, assay):
    """Return the result of `sw.evolution`, and its CPU seconds a sample."""
    catalogs = sw.catalog(
        mutation_path, samples=sheet_path, copy_number=segment_path, alphabets="SBS96", assay=assay
    )
    fit = sw.refit(catalogs, load_cosmic("3.4"))
    result, seconds = time_call(sw.evolution, catalogs, fit)
    return result, seconds / len(result.samples)


def run_simulation(label, tumor_count, **overrides):
    """Return the result on simulated lung tumours, their truth, and the CPU seconds a tumour."""
    rng = np.random.default_rng([SEED, *label.encode()])
    designs = [simulator.draw_lung_design(rng, **overrides) for _ in range(tumor_count)]
    with tempfile.TemporaryDirectory() as name:
        truth = simulator.write_evolving_cohort(Path(name), designs, load_cosmic("3.4"), rng)
        paths = [Path(name, f"{stem}.tsv") for stem in ("mutations", "samples", "segments")]
        result, seconds = run_evolution(*paths, assay="genome")
    return result, truth, seconds


def format_rejections(samples):
    p_values = samples["p_value"].dropna()
    return f"{(p_values < 0.05).mean():.1%} of {len(p_values)}"


def score_null_simulations():
    for label, overrides in NULL_SCENARIOS.items():
        result, _, _ = run_simulation(label, TUMOR_COUNT, **overrides)
        print_row(
            f"p < 0.05 without a change, with {label}", format_rejections(result.samples), "5%"
        )


def score_subclonal_change():
    result, truth, seconds = run_simulation(
        "change", 2 * TUMOR_COUNT, subclonal_shares=simulator.LUNG_SUBCLONAL
    )
    mutations = result.mutations.merge(truth, on=["sample", "chrom", "pos"])
    is_right = (mutations["timing"] == "subclonal") == (mutations["true_timing"] == "subclonal")
    print_row("Power", format_rejections(result.samples), "40%")
    print_row("Mutations in the right clone", f"{is_right.mean():.1%}", "91%")
    print_row("Right number of clones", f"{(result.samples['clone_count'] == 2).mean():.1%}", "80%")
    rows = result.exposures.query("signature in ['SBS4', 'SBS2', 'SBS13']")
    expected = np.where(
        rows["timing"] == "subclonal",
        rows["signature"].map(simulator.LUNG_SUBCLONAL),
        rows["signature"].map(simulator.LUNG_CLONAL),
    )
    coverage = ((rows["lower"] <= expected) & (expected <= rows["upper"])).mean()
    print_row("Coverage of 95% intervals of SBS2, SBS4 and SBS13", f"{coverage:.1%}")
    print_row("CPU seconds for 300 mutations", f"{seconds:.3f}", "0.25")


def time_genomes():
    for mutation_count, tumor_count in ((30_000, 4), (300_000, 1)):
        _, _, seconds = run_simulation("genome", tumor_count, mutation_count=mutation_count)
        print_row(f"CPU seconds for {mutation_count:,} mutations", f"{seconds:.2f}")


def run_real_cohort(name, tissue=None, shuffles_channels=False):
    mutations = pd.read_table(EVOLUTION_DIRECTORY / f"{name}.mutations.tsv.gz", dtype=str)
    sheet_path = EVOLUTION_DIRECTORY / f"{name}.samples.tsv.gz"
    if tissue:
        sheet = pd.read_table(sheet_path)
        mutations = mutations[mutations["sample"].isin(sheet["sample"][sheet["tissue"] == tissue])]
    if shuffles_channels:
        rng = np.random.default_rng(SEED)
        labels = mutations.groupby("sample")["sbs96"].transform(lambda x: rng.permutation([*x]))
        mutations = mutations.drop(columns=["ref", "alt"]).assign(sbs96=labels)
    with tempfile.TemporaryDirectory() as directory:
        mutations.to_csv(path := Path(directory, "mutations.tsv"), sep="\t", index=False)
        segment_path = EVOLUTION_DIRECTORY / f"{name}.segments.tsv.gz"
        return run_evolution(path, sheet_path, segment_path, "exome" if tissue else "auto")


def print_changes(label, result, contrast, processes):
    for row in result.process_changes.itertuples():
        if row.contrast == contrast and row.process in processes:
            print_row(
                f"{label}, {contrast}, {row.process}",
                f"{row.share_before:.2f} to {row.share_after:.2f} in {row.patients} patients,"
                f" q = {row.q_value:.1g}",
            )


def score_tcga():
    for tissue, processes in (
        ("LUAD", ["tobacco", "APOBEC"]),
        ("SKCM", ["UV"]),
        ("BLCA", ["APOBEC"]),
    ):
        result, seconds = run_real_cohort("tcga", tissue)
        for contrast in ("early_late", "clonal_subclonal"):
            print_changes(tissue, result, contrast, processes)
        declined_count = result.samples["declined"].notna().sum()
        print_row(f"{tissue}, declined", f"{declined_count} of {len(result.samples)}")
        print_row(f"{tissue}, CPU seconds an exome", f"{seconds:.3f}", "0.25")


def score_shuffled_tcga():
    result, _ = run_real_cohort("tcga", "LUAD", shuffles_channels=True)
    print_row("LUAD shuffled, p < 0.05", format_rejections(result.samples), "5%")
    q_values = result.changes["q_value"].dropna()
    print_row("... changes at q < 0.05", f"{(q_values < 0.05).sum()} of {len(q_values)}")


def score_trees_and_livers():
    catalog = sw.read_catalog(EVOLUTION_DIRECTORY / "tracerx91.clones.SBS96.tsv.gz")
    fit = sw.refit(catalog, load_cosmic("3.4"), assay="exome")
    sheet_path = EVOLUTION_DIRECTORY / "tracerx91.trees.tsv.gz"
    result = sw.evolution(catalog, fit, sheet_path, parent_column="parent")
    for contrast in ("clonal_subclonal", "parent_child"):
        print_changes("TRACERx", result, contrast, ["tobacco", "APOBEC"])
    result, _ = run_real_cohort("liver44")
    rows = result.comparisons.query("contrast == 'clonal_subclonal' and signature == 'SBS24'")
    for row in rows[rows["sample"].isin(["CHC1704T", "CHC1754T"])].itertuples():
        print_row(
            f"{row.sample}, clonal_subclonal, aflatoxin",
            f"{row.share_before:.2f} to {row.share_after:.2f}, p = {row.p_value:.1g}",
        )


def score_simulations(_directory):
    score_subclonal_change()
    time_genomes()
    score_null_simulations()


def score_tumors(_directory):
    score_shuffled_tcga()
    score_tcga()
    score_trees_and_livers()


BENCHMARKS = {"evolution-simulations": score_simulations, "evolution-tumors": score_tumors}
