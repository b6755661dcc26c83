"""Whole runs of the workflow: overhead, scaling, and the accuracy of `sigweave check`."""

import re
import shutil

import pandas as pd
import pysam
from cohorts import build_cohort_config, write_breast_cohort, write_plain_cohort
from harness import (
    CHECKOUT,
    print_row,
    profile_workflow,
    run_cli,
    run_command,
    run_workflow,
    write_config,
)
from installation import prepare_first_release
from kernels import split_by_sample, time_hmmlearn_start
from public_data import (
    BREAST_SIGNATURE_NAMES,
    DATA_DIRECTORY,
    get_cosmic_path,
    load_breast_signatures,
    load_catalog,
)
from xopen import xopen

from sigweave.io.result_tables import read_table
from sigweave.sigma.fitting import RandomStarts
from sigweave.simulation.cohort import write_cohort


def measure_cold_and_warm_runs(description, directory, config, *targets):
    """Run `targets` in turn from scratch, with an empty and then a filled kernel cache.

    Return the total CPU seconds of both passes.
    """
    interpreter = CHECKOUT.with_variables(NUMBA_CACHE_DIR=str(directory / "kernels"))
    totals = []
    for pass_name in ("first run", "later run"):
        shutil.rmtree(directory / "results", ignore_errors=True)
        profiles = [
            profile_workflow(directory, config, target, interpreter=interpreter)
            for target in targets
        ]
        results, job_tables = zip(*profiles, strict=True)
        jobs = pd.concat(job_tables)
        cpu_seconds = sum(result.cpu_seconds for result in results)
        wall_seconds = sum(result.wall_seconds for result in results)
        peak_memory_mb = max(result.peak_memory_mb for result in results)
        overhead_fraction = 1 - jobs["work_seconds"].sum() / cpu_seconds
        print_row(
            f"{description}, {pass_name}",
            f"{cpu_seconds:.0f} CPU s, {wall_seconds:.0f} s wall, {peak_memory_mb:.0f} MB;"
            f" overhead **{overhead_fraction:.0%}**,"
            f" of which {jobs['compilation_seconds'].sum():.1f} s for kernels",
            "25%",
        )
        totals.append(cpu_seconds)
    return totals


def compare_sigma_with_hmmlearn(directory):
    signatures = load_breast_signatures().T.to_numpy()
    config = build_cohort_config(signatures=str(get_cosmic_path("2")))
    config["preset"] = "paper"
    config["sigma"] = {"signatures": "reference", "use": BREAST_SIGNATURE_NAMES}
    writers = {"plain": write_plain_cohort, "breast-like": write_breast_cohort}
    for cohort_name, write_files in writers.items():
        study_directory = directory / cohort_name
        write_files(study_directory, 560)
        description = f"560 {cohort_name} VCFs, `catalogs` and then `sigma` as published"
        totals = measure_cold_and_warm_runs(
            description, study_directory, config, "catalogs", "sigma"
        )

        mutations = read_table(study_directory / "results/sigma/mutations.tsv.gz")
        hmmlearn_seconds = RandomStarts.count * sum(
            time_hmmlearn_start(substitutions, RandomStarts(signatures, sample, count=1))
            for sample, substitutions in split_by_sample(mutations, "channel").items()
        )
        speedups = " and ".join(f"**{hmmlearn_seconds / seconds:.0f}x**" for seconds in totals)
        print_row("... hmmlearn's fits alone", f"{hmmlearn_seconds:,.0f} CPU s: {speedups}", "25x")
        shutil.rmtree(study_directory)


def measure_overhead(directory):
    config = write_breast_cohort(directory, 560)
    measure_cold_and_warm_runs("560 breast-like VCFs to the report", directory, config, "report")


def compare_with_first_release(directory):
    first_release = prepare_first_release()
    for sample_count in (8, 560):  # the small cohort compiles the kernels
        study_directory = directory / str(sample_count)
        config = write_breast_cohort(study_directory, sample_count)
        baseline_config = config | {"output": "baseline"}
        baseline = run_workflow(study_directory, baseline_config, interpreter=first_release)
        result = run_workflow(study_directory, config)
    ratio = result.cpu_seconds / baseline.cpu_seconds
    print_row(
        "560 breast-like VCFs to the report; the first release",
        f"{result}; {baseline}: **{ratio:.2f}** of its time",
        "0.5",
    )


def measure_single_tumor(directory):
    """Time the page of one tumour, with a plain indexed FASTA that an earlier study has read."""
    reference = write_breast_cohort(directory, 2)["reference"] | {"fasta": "genome.fa"}
    fasta_path = directory / "genome.fa"
    with xopen(directory / "genome.fa.gz", "rb") as source, fasta_path.open("wb") as destination:
        shutil.copyfileobj(source, destination)
    pysam.faidx(str(fasta_path))
    for sample in ("T0", "T1"):  # the first is the earlier study
        config = {"mutations": f"vcf/{sample}.vcf", "reference": reference, "output": sample}
        result = run_cli("page", write_config(directory, config), sample)
    print_row("One tumour from its VCF to its page", result, "10 s wall")


def measure_scaling(directory):
    config = write_plain_cohort(directory, 20_000)
    sheet_path = directory / "samples.tsv"
    sheet = pd.read_csv(sheet_path, sep="\t")
    cpu_seconds = []
    for sample_count in (2000, 20_000):
        sheet[:sample_count].to_csv(sheet_path, sep="\t", index=False)
        result = run_workflow(directory, config | {"output": f"results_{sample_count}"})
        print_row(f"{sample_count:,} plain VCFs to the report", result, "4 GB")
        cpu_seconds.append(result.cpu_seconds)
    ratio = cpu_seconds[1] / cpu_seconds[0]
    print_row("... the larger over the smaller", f"**{ratio:.1f}x**", "12x")


def compare_estimate_with_run(description, study_directory, config):
    """Run `config` from scratch, and print the estimates of `sigweave check` over the usage."""
    results_directory = study_directory / "results"
    shutil.rmtree(results_directory, ignore_errors=True)
    result = run_workflow(study_directory, config)
    disk_kilobytes = int(run_command("du", "-sk", results_directory).output.split()[0])
    measurements = {  # in the order and units of the estimate
        "jobs": len(list(results_directory.glob("logs/**/*.log"))),
        "time": result.cpu_seconds / 60,
        "memory": result.peak_memory_mb / 1000,
        "disk": disk_kilobytes / 1e6,
    }
    check_output = run_cli("check", study_directory / "config.yaml").output
    sentence = check_output.partition("takes about")[2].partition("\n")[0]
    estimates = [float(text.replace(",", "")) for text in re.findall(r"\d[\d,.]*", sentence)]
    ratios = [
        f"{name} {estimate / measurement:.2f}"
        for (name, measurement), estimate in zip(measurements.items(), estimates, strict=True)
    ]
    print_row(f"Estimated over measured, {description}", ", ".join(ratios), "0.5 to 2")


def score_estimates(directory):
    """Score the resource estimates on cohorts that their constants were not fitted to."""
    signature_paths = [
        get_cosmic_path("3.4"),
        *DATA_DIRECTORY.glob("signatures/COSMIC_v3.6_[DI]*_GRCh37.tsv.gz"),
    ]
    reference = {"signatures": [str(path) for path in signature_paths]}
    catalogs = {"breast119.SBS192": load_catalog("breast119.SBS192")}
    tissues_by_catalog = {
        "pcawg2780.SBS96": ["Prost"],
        "pcawg2780_as_exome.SBS96": ["Kidney"],
        "pcawg2780.DBS78": ["Liver", "Colo"],
        "pcawg2780.ID83": ["Ovary"],
    }
    for name, tissues in tissues_by_catalog.items():
        description = f"{name}, {' '.join(tissues)}"
        catalogs[description] = load_catalog(name).filter(regex="|".join(tissues))

    configs: dict[str, dict] = {}
    for index, (description, catalog) in enumerate(catalogs.items()):
        catalog_path = directory / f"{index}.tsv"
        catalog.to_csv(catalog_path, sep="\t")
        configs[description] = {"catalog": str(catalog_path), "reference": reference}
    configs["liver44.CN48"] = {"catalog": str(DATA_DIRECTORY / "copy_number/liver44.CN48.tsv.gz")}
    study_directory = directory / "study"
    write_cohort(study_directory, 100, 20_000, contig_count=10, contig_length=100_000_000)
    alphabets = ["SBS96", "DBS78", "ID83"]
    configs["100 VCFs in three alphabets"] = build_cohort_config() | {"alphabets": alphabets}
    for description, config in configs.items():
        compare_estimate_with_run(description, study_directory, config)


def measure_dry_run(directory, sample_count=10_000):
    (directory / "genome.fa.gz").touch()
    sheet_lines = ["sample\tpath\n"]
    for index in range(sample_count):
        (directory / f"{index}.vcf").touch()
        sheet_lines.append(f"S{index}\t{index}.vcf\n")
    (directory / "samples.tsv").write_text("".join(sheet_lines))
    config = build_cohort_config() | {"batches": 200}
    result = run_workflow(directory, config, "--dry-run", "--quiet", "rules")
    job_count = re.findall(r"total\s+(\d+)", result.output)[-1]
    print_row(
        f"The DAG for {sample_count:,} samples in 200 batches, before the extraction's replicates",
        f"{result.wall_seconds:.1f} s, {job_count} jobs",
        "5 s, 2,000 jobs",
    )


def measure_commands(directory):
    help_seconds = min(run_cli("--help").wall_seconds for _ in range(3))
    print_row("`sigweave --help`", f"{help_seconds:.2f} s", "0.2 s")
    print_row("`sigweave init`", run_cli("init", directory / "init"))
    measure_dry_run(directory)

    demo_directory = directory / "demo"
    interpreter = CHECKOUT.with_variables(NUMBA_CACHE_DIR=str(directory / "kernels"))
    result = run_cli("demo", demo_directory, interpreter=interpreter)
    print_row("`sigweave demo`, with compilation", result, "about a minute")
    print_row("... again, with nothing to do", run_cli("demo", demo_directory))
    provenance_path = demo_directory / "results/provenance.json"
    print_row("`sigweave repeat` of it", run_cli("repeat", provenance_path, directory / "repeat"))
    print_row("`sigweave power`, with its defaults", run_cli("power", directory / "power"))


BENCHMARKS = {
    "sigma": compare_sigma_with_hmmlearn,
    "overhead": measure_overhead,
    "one-tumour": measure_single_tumor,
    "estimates": score_estimates,
    "first-release": compare_with_first_release,
    "scale": measure_scaling,
    "start-up": measure_commands,
}
