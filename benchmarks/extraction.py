"""De novo extraction: accuracy of signatures and intervals, reproducibility, and speed."""

from contextlib import nullcontext
from itertools import product
from unittest.mock import patch

import numpy as np
import pandas as pd
from cohorts import simulate_dbs_catalog, simulate_sbs_catalog
from harness import print_row, profile_workflow, run_workflow
from installation import prepare_first_release
from public_data import (
    DATA_DIRECTORY,
    LIU_DIRECTORY,
    get_catalog_path,
    load_breast_signatures,
    load_catalog,
    load_cosmic,
)

import sigweave as sw
from sigweave.catalogs.matrices import read_catalog, read_signatures
from sigweave.extraction import extract, rank_moves, selection, sparse, sparse_method
from sigweave.extraction.extract import extract_signatures
from sigweave.extraction.factors import compute_cosines
from sigweave.extraction.method import ExtractionMethod
from sigweave.extraction.recovery import MIN_MATCH_COSINE, score_recovery

COHORT_KINDS = ["genomes"] * 20 + ["exomes"] * 6 + ["doublets"] * 6
# Successive cohorts cycle through these.
NB_SIZES = (np.inf, 100, 30)
TYPE_AND_SAMPLE_COUNTS = ((1, 50), (1, 200), (2, 300), (4, 500))
LARGE_COHORTS = {  # the catalog, and the target
    "pcawg2780": (get_catalog_path("pcawg2780.SBS96"), "36 of at most 50"),
    "tcga_exomes": (DATA_DIRECTORY / "labelled/tcga_exomes.SBS96.tsv.gz", "20"),
}
ABLATIONS = {  # the module, its replaced attributes, and whether they affect the searches
    "All steps": (None, {}, True),
    "Poisson counts": (sparse_method, {"estimate_pilot_nb_size": lambda *_: 1e4}, True),
    "No sparsity prior": (sparse, {"_PRIOR_WEIGHT": 0}, True),
    "No splits": (rank_moves, {"_SPLIT_PROBABILITY": 0}, True),
    "No mixing prior": (sparse_method, {"resolve_mixing": lambda _, factors: factors}, True),
    "No averaging of searches": (extract, {"average_spectra": lambda spectra: spectra[0]}, False),
    "No Gibbs sampler": (sparse_method, {"average_with_gibbs_mean": lambda _, s, __: s}, False),
    "No held-out test": (selection, {"MIN_HELD_OUT_GAIN": -np.inf}, False),
    "No silhouettes": (selection, {"MIN_SILHOUETTE": -1, "MIN_MEAN_SILHOUETTE": -1}, False),
}


def extract_default_signatures(counts, **method_options):
    """Return the default method's signatures, without their intervals."""
    return extract_signatures(
        counts, ExtractionMethod(**method_options)
    ).solution.factors.signatures


def score_liu_benchmark(_directory):
    for kind, noise in product(("sbs", "indel"), ("realistic", "moderate", "noiseless")):
        name = f"{kind}_{noise}"
        counts = read_catalog(LIU_DIRECTORY / name / "catalog.tsv.gz").to_numpy()
        expected = read_signatures(LIU_DIRECTORY / name / "true_signatures.tsv.gz").T.to_numpy()
        recovery = score_recovery(expected, extract_default_signatures(counts))
        print_row(
            f"F1 on {name}",
            f"**{recovery.f1:.3f}**"
            f" ({recovery.recovered_count} right of {recovery.reported_count})",
            "0.98" if name == "sbs_realistic" else "0.95",
        )


def simulate_cohort(kind, cohort_index, rng):
    nb_size = NB_SIZES[cohort_index % len(NB_SIZES)]
    type_count, sample_count = TYPE_AND_SAMPLE_COUNTS[cohort_index % len(TYPE_AND_SAMPLE_COUNTS)]
    if kind == "doublets":
        return simulate_dbs_catalog(rng, 2 * type_count, 500, nb_size)
    if kind == "exomes":
        return simulate_sbs_catalog(rng, type_count, 500, nb_size, scale=1 / 50)[0]
    return simulate_sbs_catalog(rng, type_count, sample_count, nb_size)[0]


def iter_interval_scores(true_signatures, de_novo, recovery):
    """Yield each recovered signature's true mass inside its intervals, and their total width."""
    matches = zip(true_signatures, recovery.matched_indices, recovery.cosines, strict=True)
    for expected, column_index, cosine in matches:
        if cosine >= MIN_MATCH_COSINE:
            lower = de_novo.signatures_lower.iloc[:, column_index]
            upper = de_novo.signatures_upper.iloc[:, column_index]
            is_covered = (lower <= expected) & (expected <= upper)
            yield {"covered_mass": expected @ is_covered, "width": (upper - lower).sum()}


def score_simulated_cohorts(_directory):
    """Score the extraction on draws that the method's constants were not tuned on."""
    rng = np.random.default_rng(20270111)
    cohort_rows = []
    interval_rows = []
    for cohort_index, kind in enumerate(COHORT_KINDS):
        cohort = simulate_cohort(kind, cohort_index, rng)
        de_novo = sw.extract(pd.DataFrame(cohort.counts).add_prefix("c", axis=0))
        recovery = score_recovery(cohort.signatures, de_novo.signatures.T.to_numpy())
        cohort_rows.append(
            {
                "kind": kind,
                "f1": recovery.f1,
                "precision": recovery.recovered_count / recovery.reported_count,
            }
        )
        for row in iter_interval_scores(cohort.signatures, de_novo, recovery):
            interval_rows.append({"kind": kind, **row})

    cohort_scores = pd.DataFrame(cohort_rows)
    intervals_by_kind = pd.DataFrame(interval_rows).groupby("kind")
    for kind, scores in cohort_scores.groupby("kind", sort=False):
        print_row(
            f"{len(scores)} simulated cohorts of {kind}",
            f"F1 **{scores['f1'].mean():.2f}**, precision {scores['precision'].mean():.2f}",
            "0.96" if kind == "genomes" else "0.80, 0.95",
        )
        intervals = intervals_by_kind.get_group(kind)
        print_row(
            "... true mass within the intervals; their width",
            f"{intervals['covered_mass'].mean():.0%}; {intervals['width'].median():.2f}",
            "90%; 1.0 on genomes",
        )


def score_ablations(_directory):
    """Score the default method without each of its steps, with four searches and replicates."""
    rng = np.random.default_rng(20270110)
    kinds = ["genomes"] * 8 + ["exomes"] * 6
    cohorts = [simulate_cohort(kind, index, rng) for index, kind in enumerate(kinds)]
    method = ExtractionMethod(search_count=4)
    full_candidates = {}
    for name, (module, replacements, repeats_searches) in ABLATIONS.items():
        rows = []
        for index, (kind, cohort) in enumerate(zip(kinds, cohorts, strict=True)):
            candidates = None if repeats_searches else full_candidates[index]
            with patch.multiple(module, **replacements) if module else nullcontext():
                scan = extract_signatures(cohort.counts, method, None, 4, candidates)
            full_candidates.setdefault(index, scan.candidates)
            recovery = score_recovery(cohort.signatures, scan.solution.factors.signatures)
            rows.append((kind, recovery.f1, recovery.recovered_count / recovery.reported_count))
        means = pd.DataFrame(rows).groupby(0, sort=False).mean()
        print_row(name, *(f"{f1:.3f}, {precision:.2f}" for f1, precision in means.to_numpy()))


def score_split_halves(_directory):
    """Compare the signatures of two random halves of each tumour's mutations."""
    catalog_names = (
        "tcga_breast_exomes.SBS96",
        "pcawg2780.SBS96",
        "pcawg2780.DBS78",
        "breast119.SBS96",
        "liver88.SBS192",
        "breast544.SV32",
    )
    catalogs = {name: load_catalog(name) for name in catalog_names}
    pcawg_catalog = load_catalog("pcawg2780.SBS96")
    for prefix in ("Prost-", "Ovary", "ColoRect", "Head-"):  # no constant was tuned on these
        catalogs[prefix.rstrip("-")] = pcawg_catalog.filter(like=prefix)
    for name, catalog in catalogs.items():
        first_half = np.random.default_rng(2027).binomial(catalog, 0.5)
        second_half = catalog.to_numpy() - first_half
        first_signatures, second_signatures = (
            extract_default_signatures(counts, has_correlated_counts=name.endswith("SV32"))
            for counts in (first_half, second_half)
        )
        recovery = score_recovery(first_signatures, second_signatures)
        print_row(
            f"Halves of {name}: F1",
            f"**{recovery.f1:.2f}** ({recovery.recovered_count} of {len(first_signatures)}"
            f" and {len(second_signatures)})",
            "0.85",
        )


def compare_seeds(_directory):
    for name, target in (("breast21", "the same"), ("breast560", "within one")):
        counts = load_catalog(f"{name}.SBS96").to_numpy()
        solutions = [extract_default_signatures(counts, seed=seed) for seed in range(1, 6)]
        ranks = [len(signatures) for signatures in solutions]
        print_row(f"Default N on {name}, seeds 1 to 5", ", ".join(map(str, ranks)), target)

    reference = load_breast_signatures()
    best_cosines = compute_cosines(reference.T.to_numpy(), solutions[0]).max(axis=1)
    labels = reference.columns.str.removeprefix("Signature_")
    print_row(
        "... best cosine to each COSMIC v2 breast signature, seed 1",
        ", ".join(
            f"{label}: {cosine:.2f}" for label, cosine in zip(labels, best_cosines, strict=True)
        ),
    )

    published_ranks = {
        "breast21.SBS96": 4,
        "breast21.SBS192": 4,
        "breast21.SBS1536": 3,
        "breast_exomes80.SBS96": 2,
    }
    for name, published_rank in published_ranks.items():
        counts = load_catalog(name).to_numpy()
        methods = [ExtractionMethod("kl", seed=seed) for seed in (1, 2, 3)]
        scans = [extract_signatures(counts, method, replicate_count=500) for method in methods]
        print_row(
            f"The paper's N on {name}, seeds 1 to 3",
            ", ".join(str(scan.choice.rank) for scan in scans),
            published_rank,
        )


def compare_with_first_release(directory):
    first_release = prepare_first_release()
    for name in ("breast21", "breast560"):  # the small catalog compiles the kernels
        config = {"catalog": str(get_catalog_path(f"{name}.SBS96"))}
        baseline = run_workflow(
            directory / name / "baseline", config, "signatures", interpreter=first_release
        )
        result = run_workflow(directory / name / "checkout", config, "signatures")
    speedup = baseline.cpu_seconds / result.cpu_seconds
    print_row("breast560; the first release", f"{result}; {baseline}: **{speedup:.1f}x**", "2.5x")


def score_large_cohorts(directory):
    """Count COSMIC's signatures among those of two pan-cancer cohorts, and time the jobs."""
    cosmic = load_cosmic("3.4")
    for name, (path, target) in LARGE_COHORTS.items():
        result, jobs = profile_workflow(directory / name, {"catalog": str(path)}, "signatures")
        signatures = sw.load(directory / name / "results").signatures["SBS96"]
        recovery = score_recovery(cosmic.T.to_numpy(), signatures.loc[cosmic.index].T.to_numpy())
        names = cosmic.columns[recovery.cosines >= MIN_MATCH_COSINE].str.removeprefix("SBS")
        print_row(
            name, f"**{len(names)}** of {recovery.reported_count}: {', '.join(names)}", target
        )
        chain_seconds = jobs.groupby("rule")["cpu_seconds"].max().sum()  # the rules are in series
        chain_fraction = chain_seconds / result.cpu_seconds
        print_row(
            "... the run; its longest chain of jobs", f"{result}; {chain_fraction:.0%}", "10%"
        )


def measure_large_cohort(directory):
    """The genomes are simulated, because copies of a real one would become a signature."""
    cosmic = load_cosmic("3.4")
    cohort, _ = simulate_sbs_catalog(np.random.default_rng(20270112), 20, 20_000, nb_size=50)
    counts = pd.DataFrame(cohort.counts, cosmic.index).add_prefix("T")
    counts.to_csv(directory / "counts.tsv", sep="\t")
    result = run_workflow(directory, {"catalog": "counts.tsv"}, "signatures")
    signatures = sw.load(directory / "results").signatures["SBS96"].loc[cosmic.index]
    recovery = score_recovery(cohort.signatures, signatures.T.to_numpy())
    print_row(
        "20,000 genomes simulated from 20 tumour types of PCAWG",
        f"{recovery.recovered_count} of {len(cohort.signatures)} signatures among"
        f" {recovery.reported_count}; {result}",
        "30 CPU minutes, 4 GB",
    )


BENCHMARKS = {
    "liu": score_liu_benchmark,
    "simulated": score_simulated_cohorts,
    "ablation": score_ablations,
    "halves": score_split_halves,
    "seeds": compare_seeds,
    "extraction-first-release": compare_with_first_release,
    "pan-cancer": score_large_cohorts,
    "extraction-scale": measure_large_cohort,
}
