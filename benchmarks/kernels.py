"""The compiled kernels against their peers, on one thread."""

import logging
import warnings

import numpy as np
import pandas as pd
from harness import print_row, run_peer_task, run_workflow, time_call
from hmmlearn.hmm import CategoricalHMM
from public_data import (
    get_catalog_path,
    load_breast_signatures,
    load_catalog,
    load_substitutions,
)
from sklearn.decomposition import non_negative_factorization

from sigweave.extraction.factors import compute_kl_divergence
from sigweave.extraction.nmf import initialise_factors, minimise_kl
from sigweave.extraction.updates import MultiplicativeUpdates
from sigweave.sigma.clouds import Substitutions
from sigweave.sigma.fitting import RandomStarts
from sigweave.sigma.models import SigmaModel

CLOUD_THRESHOLD = 2000  # bases

logging.getLogger("hmmlearn").setLevel(logging.ERROR)  # it warns about every small sample


def time_sigweave_nmf(counts, rank, seed):
    """Return the CPU seconds and the KL divergence of one factorisation."""
    initial_factors = initialise_factors(counts, rank, np.random.default_rng(seed))
    factors, seconds = time_call(minimise_kl, counts, initial_factors)
    return seconds, compute_kl_divergence(counts, factors.reconstruct())


def time_scikit_learn_nmf(counts, rank, seed):
    """Return the CPU seconds and the KL divergence of one factorisation."""
    with warnings.catch_warnings(action="ignore"):
        (signatures, exposures, _), seconds = time_call(
            non_negative_factorization,
            counts,
            n_components=rank,
            random_state=seed,
            solver="mu",
            beta_loss=1,
            init="random",
            tol=1e-8,
            max_iter=200_000,
        )
    return seconds, compute_kl_divergence(counts, signatures @ exposures + 1e-9)


def compare_nmf_solvers(directory, cohort_name, rank, replicate_count):
    path = get_catalog_path(f"{cohort_name}.SBS96")
    counts = load_catalog(f"{cohort_name}.SBS96").to_numpy(float)
    runs = [time_sigweave_nmf(counts, rank, seed) for seed in range(31)]
    seconds, loss = np.median(runs, axis=0)
    print_row(
        f"KL factorisation, {cohort_name}, N = {rank}", f"{seconds * 1000:.1f} ms, KL {loss:,.1f}"
    )

    extractor_runs = run_peer_task("SIGPROFILER_PYTHON", "time_extractor_nmf", path, rank)
    sonata_runs = run_peer_task("SONATA_PYTHON", "time_sonata_nmf", path, rank)
    scikit_learn_runs = [time_scikit_learn_nmf(counts, rank, seed) for seed in range(5)]
    for peer_name, peer_runs, target in (
        ("SigProfilerExtractor", extractor_runs, "450x"),
        ("Sonata", sonata_runs, "20x"),
        ("scikit-learn", scikit_learn_runs, "20x"),
    ):
        peer_seconds, peer_loss = np.median(peer_runs, axis=0)
        print_row(
            f"... {peer_name}",
            f"{peer_seconds:.2f} s, KL {peer_loss:,.1f}: **{peer_seconds / seconds:,.0f}x**",
            target,
        )

    config = {
        "catalog": str(path),
        "preset": "paper",
        "extraction": {"ranks": [rank, rank], "replicates": replicate_count},
    }
    workflow_seconds = run_workflow(directory / cohort_name, config, "signatures").cpu_seconds
    extractor_seconds, _ = np.median(extractor_runs, axis=0)
    speedup = extractor_seconds * replicate_count / workflow_seconds
    print_row(
        f"... {replicate_count:,} whole replicates through the workflow",
        f"{workflow_seconds:.1f} CPU s: **{speedup:,.0f}x**",
        "200x",
    )


def measure_sweep_throughput(rank=12, sweep_count=5000, matrix_size=2000):
    counts = load_catalog("breast560.SBS96").to_numpy(float)
    updates = MultiplicativeUpdates(counts)
    updates.set_factors(initialise_factors(counts, rank, np.random.default_rng(0)))
    _, sweep_seconds = time_call(updates.run_sweeps, sweep_count, max_momentum=0.9)
    sweep_gflops = 8 * counts.size * rank * sweep_count / sweep_seconds / 1e9

    matrix = np.ones((matrix_size, matrix_size), np.float32)
    product_seconds = min(time_call(np.matmul, matrix, matrix)[1] for _ in range(3))
    product_gflops = 2 * matrix_size**3 / product_seconds / 1e9
    print_row(
        "The sweep on breast560; this machine's float32 matrix product",
        f"{sweep_gflops:.0f}; {product_gflops:.0f} GFLOP/s",
    )


def measure_nmf(directory):
    compare_nmf_solvers(directory, "breast21", rank=4, replicate_count=5000)
    compare_nmf_solvers(directory, "breast560", rank=12, replicate_count=500)
    measure_sweep_throughput()


def split_by_sample(table, channel_column):
    """Return each sample's `Substitutions`, from a table that is sorted by position."""
    substitutions = Substitutions(
        contigs=pd.factorize(table["chrom"])[0],
        positions=table["pos"].to_numpy(),
        channels=load_breast_signatures().index.get_indexer(table[channel_column]),
        forward=table["ref"].isin(["C", "T"]).to_numpy(),
    )
    return {name: substitutions[rows] for name, rows in table.groupby("sample").indices.items()}


def time_sigweave_start(mutations, starts, model_name):
    """Return the CPU seconds for each of `starts`, at 100 iterations."""
    model = SigmaModel(model_name, len(starts.signatures))
    clouds = model.encode_clouds(mutations[mutations.is_in_cloud(CLOUD_THRESHOLD)])
    hmm = starts.create_hmm(model, mutations)
    seconds = min(
        time_call(hmm.fit, clouds, max_iterations=100, tolerance=-np.inf)[1] for _ in range(3)
    )
    return seconds / starts.count


def time_hmmlearn_start(mutations, starts):
    """Return hmmlearn's CPU seconds for one start of 100 iterations, with the same emissions."""
    model = SigmaModel("published", len(starts.signatures))
    clouds = model.encode_clouds(mutations[mutations.is_in_cloud(CLOUD_THRESHOLD)])
    if not len(clouds.channels):
        return 0
    sky_emissions = starts.create_hmm(model, mutations).sky_weights[0] @ starts.emissions
    emissions = np.vstack([starts.emissions, sky_emissions])
    state_count, channel_count = emissions.shape
    hmm = CategoricalHMM(
        state_count,
        n_features=channel_count,
        random_state=1,
        n_iter=100,
        tol=-np.inf,
        params="st",  # start and transition probabilities; the emissions are fixed
        init_params="st",
        implementation="scaling",
    )
    hmm.emissionprob_ = emissions
    return time_call(hmm.fit, clouds.channels[:, None], np.diff(clouds.bounds))[1]


def measure_hmm(_directory):
    mutations_by_sample = split_by_sample(load_substitutions("breast21"), "sbs96")
    for sample in ("PD3904a", "PD4120a"):
        mutations = mutations_by_sample[sample]
        starts = RandomStarts(load_breast_signatures().T.to_numpy(), sample)
        published_seconds = time_sigweave_start(mutations, starts, "published")
        extended_seconds = time_sigweave_start(mutations, starts, "extended")
        hmmlearn_seconds = time_hmmlearn_start(mutations, starts)
        speedup = hmmlearn_seconds / published_seconds
        print_row(
            f"A SigMa start (one of {starts.count}) on {sample}; hmmlearn",
            f"{published_seconds * 1000:.1f} ms; {hmmlearn_seconds:.2f} s: **{speedup:.0f}x**",
            "150x",
        )
        ratio = extended_seconds / published_seconds
        print_row("... the extended model", f"{ratio:.1f} times as long", "at most 3")


BENCHMARKS = {"nmf": measure_nmf, "hmm": measure_hmm}
