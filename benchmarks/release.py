"""This checkout against the release, on the same inputs. A ratio is checkout over release."""

import gzip
import shutil
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from statistics import median

from cohorts import build_cohort_config, write_breast_cohort
from harness import CHECKOUT, SHARED_DIRECTORY, print_row, run_workflow
from installation import prepare_release
from public_data import (
    DATA_DIRECTORY,
    GRCH37_FASTA_PATH,
    get_cosmic_path,
    get_substitutions_path,
    load_breast_signatures,
    load_single_substitutions,
)
from support.results import read_table_bytes

from sigweave.simulation.cohort import write_cohort

ROUND_COUNT = 3
SLURM_SCRIPT = SHARED_DIRECTORY / "tools/local-slurm.sh"
BREAST21_CONFIG = {
    "mutations": [str(get_substitutions_path("breast21"))],
    "reference": {"fasta": str(GRCH37_FASTA_PATH)},
}


def prepare_interpreters():
    return {"checkout": CHECKOUT, "release": prepare_release()}


def iter_rounds(interpreters):
    """Yield (version, interpreter) for each round. The order alternates, to cancel drift."""
    pairs = list(interpreters.items())
    for _ in range(ROUND_COUNT):
        yield from pairs
        pairs.reverse()


def run_breast21(study_directory, interpreter, *arguments):
    """Run the study from scratch. Return its `CommandResult`, and its tables by relative path."""
    result = run_workflow(study_directory, BREAST21_CONFIG, *arguments, interpreter=interpreter)
    tables = {
        path: gzip.decompress(content) if path.endswith(".gz") else content
        for path, content in read_table_bytes(study_directory / "results").items()
    }
    shutil.rmtree(study_directory)
    return result, tables


def warm_up(directory, interpreters):
    """Fill each version's caches with a local run, and return its tables by version."""
    return {
        version: run_breast21(directory / version, interpreter)[1]
        for version, interpreter in interpreters.items()
    }


def format_differences(actual_tables, expected_tables):
    paths = sorted(actual_tables.keys() | expected_tables.keys())
    differing = [path for path in paths if actual_tables.get(path) != expected_tables.get(path)]
    summary = f"{len(differing)} of {len(paths)}"
    return f"{summary}: {', '.join(differing)}" if differing else summary


def format_timings(seconds_by_version):
    """Return each version's median and range, and the ratio of the medians."""
    summaries = [
        f"{median(seconds):.3g} s ({min(seconds):.3g} to {max(seconds):.3g})"
        for seconds in seconds_by_version.values()
    ]
    ratio = median(seconds_by_version["checkout"]) / median(seconds_by_version["release"])
    return f"{'; '.join(summaries)}: **{ratio:.2f}**"


@contextmanager
def start_cluster():
    """Start a single-node SLURM cluster, and yield the command prefix for its login node."""
    state_directory = subprocess.check_output([SLURM_SCRIPT, "start"], text=True).strip()
    try:
        yield str(SLURM_SCRIPT), "exec", state_directory
    finally:
        subprocess.run([SLURM_SCRIPT, "stop", state_directory], check=True)


def compare_slurm_runs(directory):
    """Run each version once with its own SLURM profile, on a new cluster."""
    if not (SLURM_SCRIPT.exists() and shutil.which("sbatch")):
        sys.exit(f"release-slurm requires root, {SLURM_SCRIPT} and the packages that it lists.")
    interpreters = prepare_interpreters()
    local_tables = warm_up(directory, interpreters)
    wall_seconds = {}
    differences = {}
    for version, interpreter in interpreters.items():
        with start_cluster() as command_prefix:
            login_node = replace(interpreter, command_prefix=command_prefix)
            result, tables = run_breast21(directory / version, login_node, "--profile", "slurm")
        wall_seconds[version] = result.wall_seconds
        differences[version] = format_differences(tables, local_tables[version])

    ratio = wall_seconds["checkout"] / wall_seconds["release"]
    print_row(
        "21 breast genomes to the report on SLURM, wall time: the checkout; the release",
        f"{wall_seconds['checkout']:.0f} s; {wall_seconds['release']:.0f} s: **{ratio:.2f}**",
        "0.5",
    )
    print_row("... tables that differ from a local run's", "; ".join(differences.values()), "none")


def compare_local_runs(directory):
    interpreters = prepare_interpreters()
    tables = warm_up(directory, interpreters)
    cpu_seconds: dict[str, list[float]] = {version: [] for version in interpreters}
    for version, interpreter in iter_rounds(interpreters):
        result, _ = run_breast21(directory / version, interpreter)
        cpu_seconds[version].append(result.cpu_seconds)

    print_row(
        "21 breast genomes to the report locally, CPU time: the checkout; the release",
        format_timings(cpu_seconds),
        "1.0",
    )
    differences = format_differences(tables["checkout"], tables["release"])
    print_row("... tables that differ from the release's", differences)


def compare_whole_runs(directory, description, config):
    """Run `config` in `directory` to the report, once with each version."""
    interpreters = prepare_interpreters()
    warm_up_directory = directory / "warm-up"
    write_cohort(warm_up_directory, sample_count=8)
    results = {}
    for version, interpreter in interpreters.items():
        output = {"output": version}
        warm_up_config = build_cohort_config(signatures="signatures.tsv") | output
        run_workflow(warm_up_directory, warm_up_config, interpreter=interpreter)
        results[version] = run_workflow(directory, config | output, interpreter=interpreter)
    ratio = results["checkout"].cpu_seconds / results["release"].cpu_seconds
    print_row(
        f"{description} to the report: the checkout; the release",
        f"{results['checkout']}; {results['release']}: **{ratio:.2f}**",
        "0.67",
    )


def compare_genome_runs(directory):
    compare_whole_runs(directory, "200 genomes from VCFs", write_breast_cohort(directory, 200))


def compare_exome_runs(directory):
    config = {
        "catalog": str(DATA_DIRECTORY / "labelled/tcga_exomes.SBS96.tsv.gz"),
        "reference": {"signatures": str(get_cosmic_path("3.4"))},
    }
    compare_whole_runs(directory, "6,254 exomes from their matrix", config)


def compare_public_functions(directory):
    interpreters = prepare_interpreters()
    write_cohort(directory, sample_count=100, mutation_count=7100, structural=True)
    timings: dict[str, list[dict[str, float]]] = {version: [] for version in interpreters}
    for version, interpreter in iter_rounds(interpreters):
        timings[version].append(interpreter.run_script("time_api.py", DATA_DIRECTORY, directory))

    for description in timings["checkout"][0]:
        cpu_seconds = {
            version: [seconds_by_call[description] for seconds_by_call in rounds]
            for version, rounds in timings.items()
        }
        print_row(
            f"{description}: the checkout; the release",
            format_timings(cpu_seconds),
            "1.0, within noise",
        )


def compare_sigma(directory):
    mutations_path, signatures_path = directory / "mutations.tsv", directory / "signatures.tsv"
    mutations = load_single_substitutions("breast560.shifted").rename(columns={"sbs96": "channel"})
    mutations.to_csv(mutations_path, sep="\t", index=False)
    load_breast_signatures().to_csv(signatures_path, sep="\t")
    checkout_seconds, release_seconds = (
        interpreter.run_script("time_sigma.py", mutations_path, signatures_path)
        for interpreter in prepare_interpreters().values()
    )
    for description, seconds in checkout_seconds.items():
        ratio = seconds / release_seconds[description]
        print_row(
            f"`sw.sigma` on the 560, {description}: the checkout; the release",
            f"{seconds:.0f} s; {release_seconds[description]:.0f} s: **{ratio:.2f}**",
            "0.6",
        )


BENCHMARKS = {
    "release-slurm": compare_slurm_runs,
    "release-local": compare_local_runs,
    "release-genomes": compare_genome_runs,
    "release-exomes": compare_exome_runs,
    "release-api": compare_public_functions,
    "release-sigma": compare_sigma,
}
