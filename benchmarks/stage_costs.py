"""The cost of each stage, through the workflow and through Python, on small and large inputs."""

import shutil
from contextlib import chdir
from functools import partial
from timeit import timeit

import pandas as pd
from cohorts import write_breast_cohort
from harness import print_row, profile_workflow, run_cli, run_workflow, time_call
from public_data import (
    BREAST_SIGNATURE_NAMES,
    get_catalog_path,
    get_cosmic_path,
    load_breast_signatures,
    load_catalog,
    load_cosmic,
    load_single_substitutions,
)

import sigweave as sw
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.io.result_tables import read_table

MAF_COLUMNS = {
    "sample": "Tumor_Sample_Barcode",
    "chrom": "Chromosome",
    "pos": "Start_Position",
    "ref": "Reference_Allele",
    "alt": "Tumor_Seq_Allele2",
}


def measure_rules(directory, config, *targets, rule_pattern=""):
    """Run the workflow, and return the formatted cost of each rule that matches the pattern."""
    _, jobs = profile_workflow(directory, config, *targets)
    jobs = jobs[jobs["rule"].str.match(rule_pattern)]
    return {
        f"`{rule}`": f"{rows['cpu_seconds'].sum():.1f} s, {rows['peak_memory_mb'].max():.0f} MB"
        for rule, rows in jobs.groupby("rule", sort=False)
    }


def measure_functions(directory):
    """Return the formatted CPU time of each public function on the study in `directory`."""
    with chdir(directory):
        catalogs, catalog_seconds = time_call(
            sw.catalog, samples="samples.tsv", fasta="genome.fa.gz"
        )
    _, load_seconds = time_call(lambda: sw.load(directory / "results").exposures)
    seconds_by_function = {
        "`sw.catalog`": catalog_seconds,
        "`sw.extract`": time_call(sw.extract, catalogs)[1],
        "`sw.refit`": time_call(sw.refit, catalogs, load_cosmic("3.4"))[1],
        "`sw.sigma`": time_call(sw.sigma, catalogs, load_breast_signatures())[1],
        "`sw.load`, and its matrices": load_seconds,
    }
    return {name: f"{seconds:.2f} s" for name, seconds in seconds_by_function.items()}


def measure_cohort(directory, sample_count):
    """Return the formatted costs of all rules and functions on a simulated cohort."""
    config = write_breast_cohort(directory, sample_count)
    config["reference"]["genes"] = "genes.bed"
    full_config = config | {
        "filters": {"min_depth": 10},
        "regions": {"exclude": "islands.bed"},
        "features": {
            "regions": {"islands": "islands.bed"},
            "tracks": {"timing": "timing.bedgraph"},
        },
    }
    costs = measure_rules(directory, full_config) | measure_functions(directory)
    costs["`sigweave check`"] = run_cli("check", directory / "config.yaml")

    mutations = read_table(directory / "results/sigma/mutations.tsv.gz")
    maf = mutations[list(MAF_COLUMNS)].rename(columns=MAF_COLUMNS)
    maf.to_csv(directory / "cohort.maf", sep="\t", index=False)
    alphabets = [name for name, alphabet in ALPHABETS.items() if alphabet.input_kind == "mutations"]
    alphabets_config = config | {"alphabets": alphabets}
    maf_config = config | {"samples": None, "mutations": "cohort.maf"}
    costs["`catalogs` in all alphabets"] = run_workflow(directory, alphabets_config, "catalogs")
    costs["`catalogs` from one MAF"] = run_workflow(directory, maf_config, "catalogs")
    shutil.rmtree(directory)
    return costs


def print_costs(costs_by_sample_count):
    """Print a row for each rule or function, with its cost at every cohort size."""
    sample_counts = "; ".join(map(str, costs_by_sample_count))
    for name, costs in pd.DataFrame(costs_by_sample_count).fillna("").iterrows():
        print_row(f"{name}, {sample_counts} genomes", "; ".join(map(str, costs)))


def measure_features(directory):
    print_costs({count: measure_cohort(directory / "cohort", count) for count in (56, 560)})


def measure_cross_validation(directory):
    costs = {}
    for sample_count in (6, 60):
        study_directory = directory / str(sample_count)
        config = write_breast_cohort(study_directory, sample_count)
        config["reference"]["signatures"] = str(get_cosmic_path("2"))
        config["sigma"] = {
            "signatures": "reference",
            "use": BREAST_SIGNATURE_NAMES,
            "cross_validation": 2000,
        }
        costs[sample_count] = measure_rules(
            study_directory, config, "sigma", rule_pattern="label|compute_prior|cross_validate"
        )
    print_costs(costs)


def measure_catalog_run(directory, catalog_name, target="", **extraction_config):
    """Run from a count matrix to the report. SBS96 is also refitted to COSMIC 3.4."""
    study_directory = directory / catalog_name
    config = {"catalog": str(get_catalog_path(catalog_name)), "extraction": extraction_config}
    if catalog_name.endswith("SBS96"):
        config["reference"] = {"signatures": str(get_cosmic_path("3.4"))}
    extraction_result = run_workflow(study_directory, config, "signatures")
    report_result = run_workflow(study_directory, config)
    (signatures,) = sw.load(study_directory / "results").signatures.values()
    print_row(
        f"{catalog_name}, {extraction_config or 'default'}: `signatures`; the rest",
        f"N = {signatures.shape[1]}; {extraction_result}; {report_result}",
        target,
    )


def measure_extraction(directory):
    measure_catalog_run(directory, "breast560.SBS96")
    for name in ("breast119.SBS96", "liver88.SBS192", "tcga_breast_exomes.SBS96"):
        measure_catalog_run(directory, name)
        _, seconds = time_call(sw.extract, load_catalog(name))
        print_row("... `sw.extract`", f"{seconds:.0f} CPU s")


def measure_pcawg(directory):
    measure_catalog_run(directory, "pcawg2780.SBS96", "2 GB")
    measure_catalog_run(directory, "pcawg2780.ID83", "2 GB")
    measure_catalog_run(directory, "pcawg2780.DBS78", "180 CPU s")
    # Fewer searches and replicates shorten the run, but hardly change a job's memory.
    measure_catalog_run(
        directory, "pcawg2780.SBS1536", "2 GB", ranks=[20, 20], searches=2, replicates=16
    )


def measure_threads(_directory):
    """Compare wall times on one and two cores. The first call also starts the workers."""
    catalog = load_catalog("breast560.SBS96")
    mutations = load_single_substitutions("breast560.shifted")
    calls = {
        "`sw.refit`, 2,780 genomes": (
            sw.refit,
            load_catalog("pcawg2780.SBS96"),
            load_cosmic("3.4"),
        ),
        "`sw.refit`, 560 genomes": (sw.refit, catalog, load_cosmic("3.4")),
        "`sw.extract`, 560 genomes": (sw.extract, catalog),
        "`sw.sigma`, 560 genomes": (sw.sigma, mutations, load_breast_signatures()),
    }
    sw.sigma(mutations[:20_000], load_breast_signatures())  # imports modules and loads kernels
    sw.refit(catalog.iloc[:, :5], load_cosmic("3.4"))
    sw.extract(catalog.iloc[:, :5])
    for description, call in calls.items():
        # The symmetric order cancels a drift in the machine's speed.
        seconds = [timeit(partial(*call, threads=threads), number=1) for threads in (2, 1, 1, 2)]
        parallel_seconds = (seconds[0] + seconds[3]) / 2
        serial_seconds = (seconds[1] + seconds[2]) / 2
        ratio = parallel_seconds / serial_seconds
        print_row(
            f"{description}: wall time with `threads=2`; with one",
            f"{parallel_seconds:.1f} s; {serial_seconds:.1f} s: **{ratio:.2f}**",
            "0.6",
        )


BENCHMARKS = {
    "threads": measure_threads,
    "features": measure_features,
    "cross-validation": measure_cross_validation,
    "extraction": measure_extraction,
    "pcawg": measure_pcawg,
}
