"""SigMa: accuracy of its labels, held-out gain, and false positive rates on null data."""

from itertools import product

import numpy as np
import pandas as pd
from harness import print_row
from public_data import (
    APOBEC_SIGNATURE_NAMES,
    BREAST_SIGNATURE_NAMES,
    DATA_DIRECTORY,
    GRCH37_FASTA_PATH,
    load_breast_signatures,
    load_single_substitutions,
)
from scipy.stats import geom
from support.independent_mutations import (
    CONTIG_LENGTH,
    MEAN_CLUSTER_GAP,
    RateMap,
    compute_recall_and_fdr,
    simulate_cluster,
    simulate_independent_mutations,
)
from support.sigma_samples import decode_cohort

import sigweave as sw
from sigweave.api.mutation_table import parse_mutation_table
from sigweave.associations.inference import compute_q_values
from sigweave.results.tables import Cohort
from sigweave.sigma.models import SigmaModel
from sigweave.simulation.genome import SimulatedGenome
from sigweave.simulation.tumor import (
    KataegisProcess,
    MarkovCloudProcess,
    convert_to_substitutions,
    simulate_tumor,
)
from sigweave.stages.clusters import classify_clouds, learn_cluster_model
from sigweave.stages.labelling import label_mutations

SIGNIFICANCE_LEVEL = 0.05
THRESHOLD = 2000
CLUSTERS_PER_SAMPLE = 100
# (genomes, exomes, panels)
MIXED_SAMPLE_COUNTS = ((12, 12, 0), (12, 2, 0), (1, 24, 0), (12, 0, 2), (0, 40, 3), (6, 12, 30))
CLUSTER_SKY_BURDENS = (3000, 30_000, 300_000, 1_000_000)


def permute_within_samples(mutations, rng):
    """Permute the base changes among each sample's positions. `mutations` is sorted by sample."""
    order = np.lexsort((rng.random(len(mutations)), mutations["sample"]))
    columns = mutations.columns.intersection(["ref", "alt", "sbs96"])
    return mutations.assign(**{name: mutations[name].to_numpy()[order] for name in columns})


def score_held_out_gain(_directory):
    rng = np.random.default_rng(2027)
    signatures = load_breast_signatures()
    for cohort_name in ("breast21", "pcawg_breast113", "breast560.shifted"):
        mutations = load_single_substitutions(cohort_name)
        tables = {cohort_name: mutations}
        if cohort_name != "breast560.shifted":
            tables[f"shuffled {cohort_name}"] = permute_within_samples(mutations, rng)
        for description, table in tables.items():
            result = sw.sigma(table, signatures, cross_validation=2000)
            gains_by_model = result.cross_validation.groupby("model")["gain"]
            for model_name in ("published", "extended"):
                gains = gains_by_model.get_group(model_name)
                print_row(
                    f"Held-out gain, {description}, {model_name}",
                    f"{gains.sum():,.0f}; {(gains > 0).sum()} gain",
                )
            print_row("... signatures of clouds", result.signatures.shape[1] - signatures.shape[1])


def decode_cloud_mutations(tumors, signatures, model_name):
    """Return the true and the decoded labels of every mutation of `tumors` that is in a cloud."""
    samples = {str(index): convert_to_substitutions(tumor) for index, tumor in enumerate(tumors)}
    decodings = decode_cohort(samples, signatures, SigmaModel(model_name, len(signatures)))
    columns = {
        name: np.concatenate([getattr(decoding, name) for decoding in decodings.values()])
        for name in ("in_cloud", "signature", "sequence_free", "probability")
    }
    columns["expected"] = np.concatenate([tumor["signature"] for tumor in tumors])
    return pd.DataFrame(columns).query("in_cloud")


def compute_calibration_error(probabilities, is_correct):
    """Return the expected calibration error over ten bins of probability."""
    bin_indices = (probabilities * 10).astype(int)
    bin_errors = (probabilities - is_correct).groupby(bin_indices).sum()
    return bin_errors.abs().sum() / len(probabilities)


def score_labels(_directory, tumor_count=40):
    signatures = load_breast_signatures().T.to_numpy()
    rank = len(signatures)
    rng = np.random.default_rng(2027)
    genome = SimulatedGenome(rng, contig_count=20, contig_length=100_000_000)
    initial_probabilities = np.array([1, 8, 2, 1, 0, 2, 8, 2, 1, 0, 0, 0]) / 25
    random_transitions = rng.dirichlet(10 * initial_probabilities + 0.01, rank)
    transitions = (np.eye(rank) + random_transitions) / 2
    cloud_processes: dict[str, MarkovCloudProcess | KataegisProcess] = {
        "the published model": MarkovCloudProcess(
            initial_probabilities, transitions, dependent_probability=0.7
        ),
        "kataegis": KataegisProcess(np.isin(BREAST_SIGNATURE_NAMES, APOBEC_SIGNATURE_NAMES) / 2),
    }
    for (process_name, process), cloud_count in product(cloud_processes.items(), (40, 400)):
        tumors = [
            simulate_tumor(genome, signatures, rng.gamma(0.7, 900, rank), rng, cloud_count, process)
            for _ in range(tumor_count)
        ]
        summaries = []
        for model_name in ("published", "extended"):
            labels = decode_cloud_mutations(tumors, signatures, model_name)
            is_correct = labels["signature"] == labels["expected"]
            error = compute_calibration_error(labels["probability"], is_correct)
            summaries.append(
                f"{model_name} {is_correct.mean():.1%} (calibration error {error:.3f})"
            )
        sequence_free_accuracy = (labels["sequence_free"] == labels["expected"]).mean()
        print_row(
            f"Right labels, {cloud_count} clouds a sample from {process_name}",
            f"sequence-free {sequence_free_accuracy:.1%}, {', '.join(summaries)}",
        )


def load_exome_rate_map():
    """Return a `RateMap` that is uniform on the exome's targets."""
    path = DATA_DIRECTORY / "annotation/exome.bed.gz"
    targets = pd.read_csv(path, sep="\t", header=None, dtype={0: str})
    contigs, starts, ends = (targets[index].to_numpy() for index in range(3))
    contig_offsets = pd.factorize(contigs)[0] * CONTIG_LENGTH
    return RateMap(contig_offsets + starts, contig_offsets + ends, np.ones(len(targets)))


def detect_claims(result):
    """Return whether the report would state each kind of finding for a SigMa `result`."""
    enriched = result.sky_vs_clouds.query(
        "log2_fold_change >= 0.585 and mean_cloud_share >= 0.05 and cloud > cloud_by_chance"
    )
    return {
        **(result.chance["q_value"] < SIGNIFICANCE_LEVEL),
        "transition": (result.transitions["q_value"] < SIGNIFICANCE_LEVEL).any(),
        "enrichment": (enriched["q_value"] < SIGNIFICANCE_LEVEL).any(),
        "cloud signature": result.signatures.columns.str.startswith("Cloud").any(),
    }


def score_null_cohorts(_directory, cohort_count=60):
    rng = np.random.default_rng(2027)
    all_signatures = load_breast_signatures()
    single_signature = all_signatures[["Signature_5"]]
    exome = load_exome_rate_map()

    def draw_rate_map(**options):
        return RateMap.from_lognormal(rng, **options)

    # (description, signatures, median burden, function that returns a `RateMap` for each sample)
    scenarios = [
        ("one signature", single_signature, 3000, lambda: [draw_rate_map(log_sd=0)] * 12),
        ("twelve, uneven", all_signatures, 3000, lambda: [draw_rate_map()] * 12),
        ("each tumour uneven", all_signatures, 3000, lambda: [draw_rate_map() for _ in range(12)]),
        (
            "one chromosome",
            all_signatures,
            300,
            lambda: [draw_rate_map(genome_length=60_000_000)] * 12,
        ),
        ("exomes", all_signatures, 200, lambda: [exome] * 24),
    ]
    for scenario, model_name in product(scenarios, ("extended", "published")):
        description, signatures, median_burden, draw_rate_maps = scenario
        claim_rows = []
        chance_tables = []
        for _ in range(cohort_count):
            loci_by_sample = {
                f"T{index}": rate_map.draw_loci(int(median_burden * rng.lognormal()), rng)
                for index, rate_map in enumerate(draw_rate_maps())
            }
            mutations = simulate_independent_mutations(loci_by_sample, signatures, rng)
            result = sw.sigma(mutations, signatures, model=model_name)
            claim_rows.append(detect_claims(result))
            chance_tables.append(result.chance)

        claims = pd.DataFrame(claim_rows)
        observed_counts = sum(table["observed"] for table in chance_tables)
        expected_counts = sum(table["by_chance"] for table in chance_tables)
        print_row(
            f"Null cohorts: {description}, {model_name}",
            f"{claims.any(axis=1).sum()} of {cohort_count}",
            "about 5%",
        )
        print_row("... by claim", claims.sum().to_dict())
        print_row(
            "... observed over chance", (observed_counts / expected_counts).round(2).to_dict()
        )


def score_mixed_assays(_directory, cohort_count=100):
    """Null cohorts of several assays, none of them stated: excess of clouds, and false clusters."""
    rng = np.random.default_rng(2029)
    signatures = load_breast_signatures()
    exome = load_exome_rate_map()
    median_burdens = {"genomes": 3000, "exomes": 150, "panels": 10}
    for sample_counts in MIXED_SAMPLE_COUNTS:
        count_by_assay = dict(zip(median_burdens, sample_counts, strict=True))
        finding_count = 0
        sample_tables = []
        for _ in range(cohort_count):
            rate_maps = RateMap.from_lognormal(rng), exome, exome.select_genes(450, rng)
            loci_by_sample = {
                f"{assay} {index}": rate_map.draw_loci(1 + int(burden * rng.lognormal()), rng)
                for (assay, burden), rate_map in zip(median_burdens.items(), rate_maps, strict=True)
                for index in range(count_by_assay[assay])
            }
            mutations = simulate_independent_mutations(loci_by_sample, signatures, rng)
            samples = classify_mutations(mutations).samples
            finding_count += compute_q_values(samples["excess_p_value"]).min() < SIGNIFICANCE_LEVEL
            sample_tables.append(samples)

        samples = pd.concat(sample_tables)
        has_cluster = samples["omikli"] + samples["kataegis"] > 0
        fractions = has_cluster.groupby(samples.index.str.split().str[0]).mean()
        description = ", ".join(f"{n} {assay}" for assay, n in count_by_assay.items() if n)
        print_row(
            f"Null cohorts with an excess: {description}",
            f"{finding_count} of {cohort_count}",
            "5%",
        )
        print_row("... tumours with any cluster", fractions.map("{:.1%}".format).to_dict(), "5%")


def score_null_models(directory):
    score_null_cohorts(directory)
    score_mixed_assays(directory)


def classify_mutations(mutations):
    """Return the classes of the clouds, which do not depend on the signatures or their fit."""
    table = parse_mutation_table(mutations)
    cohort = Cohort(table["sample"].value_counts(), {})
    signatures = load_breast_signatures()[["Signature_5"]]
    labels, _ = label_mutations(table, signatures, "published", THRESHOLD, starts=1, seed=1)
    return classify_clouds(labels, learn_cluster_model([table], cohort, THRESHOLD))[1]


def classify_by_oracle(clouds, mutations, rate_map, burden, sizes, sky_spectrum):
    """Return `clouds`, classed by the likelihood ratio with the simulation's true parameters.

    `sky_spectrum` is None if the clusters have it too. A cluster is a run without other mutations.
    """
    table = mutations.astype({"sample": "str"}).sort_values(["sample", "chrom", "pos"])
    loci = ((table["chrom"] - 1) * CONTIG_LENGTH + table["pos"] - 1).to_numpy()
    gaps = np.diff(loci, prepend=loci[0] + 1)  # negative for a sample's first mutation
    is_link = (gaps >= 0) & (gaps <= THRESHOLD) & (table["chrom"].diff() == 0).to_numpy()
    rates = rate_map.rates[np.searchsorted(rate_map.starts, loci, "right") - 1]
    densities = burden * rates / (rate_map.rates @ (rate_map.ends - rate_map.starts))
    link_ratios = is_link * geom.pmf(gaps - 1, 1 / MEAN_CLUSTER_GAP) / densities
    channel_ratios = np.ones(len(table))
    if sky_spectrum is not None:
        channel_ratios = (table["channel"] == "T[C>T]A").to_numpy() / sky_spectrum["T[C>T]A"]
        link_ratios *= (
            2 * (table["ref"].astype("str") == table["ref"].astype("str").shift()).to_numpy()
        )

    run_odds = channel_ratios * CLUSTERS_PER_SAMPLE / burden / len(sizes)  # by last mutation
    odds = np.zeros(len(table))
    for size in range(2, sizes.stop):
        run_odds = np.roll(run_odds, 1) * link_ratios * channel_ratios
        odds += run_odds * (size in sizes)
    cloud_starts = np.flatnonzero(~is_link & np.roll(is_link, -1))
    null_probabilities = pd.Series(1 / (1 + np.add.reduceat(odds, cloud_starts))).sort_values()
    q_values = null_probabilities.groupby(clouds["sample"]).transform(
        lambda p: p.expanding().mean()
    )
    classes = np.where(q_values.sort_index() < SIGNIFICANCE_LEVEL, "cluster", "chance")
    return clouds.assign(**{"class": classes})


def score_simulated_clusters(_directory, seed=2029):
    rng = np.random.default_rng(seed)
    signatures = load_breast_signatures()[["Signature_5"]]
    cases = product(CLUSTER_SKY_BURDENS, ((2, 5), (6, 20)), (True, False))
    for burden, (min_size, max_size), is_stranded in cases:
        rate_map = RateMap.from_lognormal(rng)
        sky_loci = {sample: rate_map.draw_loci(burden, rng) for sample in "abcd"}
        sky_mutations = simulate_independent_mutations(sky_loci, signatures, rng)
        clusters = [
            simulate_cluster(sample, locus, rng.integers(min_size, max_size + 1), rng)
            for sample in sky_loci
            for locus in rate_map.draw_loci(CLUSTERS_PER_SAMPLE, rng)
        ]
        cluster_mutations = pd.concat(clusters, ignore_index=True)
        if not is_stranded:
            columns = ["ref", "alt", "channel"]
            sky_changes = sky_mutations[columns].sample(len(cluster_mutations), random_state=rng)
            cluster_mutations[columns] = sky_changes.to_numpy()

        mutations = pd.concat([sky_mutations, cluster_mutations])
        clouds = classify_mutations(mutations).clouds
        first_mutations = pd.concat(cluster[:1] for cluster in clusters)
        recall, false_discovery_rate = compute_recall_and_fdr(clouds, first_mutations)
        sky_spectrum = signatures["Signature_5"] if is_stranded else None
        sizes = range(min_size, max_size + 1)
        oracle_clouds = classify_by_oracle(clouds, mutations, rate_map, burden, sizes, sky_spectrum)
        oracle_recall, oracle_rate = compute_recall_and_fdr(oracle_clouds, first_mutations)
        cluster_kind = "on one strand" if is_stranded else "like the sky"
        print_row(
            f"Clusters of {min_size} to {max_size}, {cluster_kind}, in {burden:,}",
            f"recall {recall:.2f}, {false_discovery_rate:.1%} false;"
            f" oracle {oracle_recall:.2f}, {oracle_rate:.1%}",
            "0.85, 5%",
        )


def score_replication_strands(directory, permutation_count=40):
    mutations = load_single_substitutions("breast21")
    signatures = load_breast_signatures()

    def compare_strands(replication_path):
        result = sw.sigma(
            mutations, signatures, starts=4, fasta=GRCH37_FASTA_PATH, replication=replication_path
        )
        return result.strands.set_index("signature")

    forks_path = DATA_DIRECTORY / "replication/direction.mutationalpatterns.hg19.bed.gz"
    ratios = compare_strands(forks_path)["ratio"][APOBEC_SIGNATURE_NAMES]
    print_row("Lagging over leading, signatures 2 and 13", ratios.round(2).tolist(), "about 1.5")

    rng = np.random.default_rng(2027)
    forks = pd.read_csv(forks_path, sep="\t", dtype=str)
    direction_column = forks.columns[3]
    permuted_path = directory / "permuted.bed"
    false_positive_count = 0
    for _ in range(permutation_count):
        forks[direction_column] = rng.permutation(forks[direction_column])
        forks.to_csv(permuted_path, sep="\t", index=False)
        if (compare_strands(permuted_path)["q_value"] < SIGNIFICANCE_LEVEL).any():
            false_positive_count += 1
    print_row(
        "... permutations of the forks with any finding",
        f"{false_positive_count} of {permutation_count}",
        "about 5%",
    )


BENCHMARKS = {
    "held-out": score_held_out_gain,
    "labels": score_labels,
    "null": score_null_models,
    "clusters": score_simulated_clusters,
    "forks": score_replication_strands,
}
