"""Calibration of the classification of clouds on independent mutations."""

import numpy as np
import pandas as pd
import pytest
from support.independent_mutations import CONTIG_LENGTH, RateMap, find_cohort_clusters, make_sample

from sigweave.genome.intervals import Intervals

THRESHOLD = 2000


def simulate_exome_map(rng):
    """Return capture targets: 4,000 genes with ten exons of 200 bases."""
    gene_starts = rng.integers(4 * CONTIG_LENGTH, size=(4000, 1))
    exon_starts = np.sort(gene_starts + rng.integers(20_000, size=(4000, 10)), axis=None)
    targets = Intervals.from_ranges(exon_starts, exon_starts + 200)
    return RateMap(targets.starts, targets.ends, np.ones(len(targets.ends)))


def simulate_partly_callable_map(rng):
    """Return a genome in which about 30% of the blocks of 10 Mb have calls."""
    rate_map = RateMap.from_lognormal(rng)
    is_callable = np.repeat(rng.random(300) < 0.3, 10)
    return RateMap(rate_map.starts, rate_map.ends, np.where(is_callable, rate_map.rates, 0))


def compute_cloud_fraction(samples):
    return np.mean([sample.is_in_cloud(THRESHOLD).mean() for sample in samples])


@pytest.mark.parametrize(
    ("simulate_rate_map", "burden"),
    [
        pytest.param(lambda rng: RateMap.from_lognormal(rng, log_sd=0), 10_000, id="uniform"),
        pytest.param(RateMap.from_lognormal, 10_000, id="lognormal"),
        pytest.param(lambda rng: RateMap.from_lognormal(rng, CONTIG_LENGTH), 100_000, id="dense"),
        pytest.param(lambda rng: RateMap.from_lognormal(rng, 60_000_000), 2000, id="one_contig"),
        pytest.param(simulate_partly_callable_map, 10_000, id="partly_callable"),
        pytest.param(simulate_exome_map, 500, id="exome"),
    ],
)
def test_null_expectation_matches_independent_mutations(simulate_rate_map, burden):
    rng = np.random.default_rng(1)
    rate_map = simulate_rate_map(rng)
    samples = [make_sample(rate_map.draw_loci(burden, rng), rng) for _ in range(20)]

    results = find_cohort_clusters(samples)

    estimate = np.mean([result.expected_cloud_fraction for result in results])
    assert estimate == pytest.approx(compute_cloud_fraction(samples), rel=0.1, abs=0.005)
    assert sum(result.classes.any() for result in results) <= 3
    assert sum(result.excess_p_value < 0.05 for result in results) <= 1


def test_single_exome_uses_spacing_of_callable_regions():
    rng = np.random.default_rng(2)
    targets = simulate_exome_map(rng)
    sample = make_sample(targets.draw_loci(2000, rng), rng)

    (result,) = find_cohort_clusters([sample], regions=Intervals(targets.starts, targets.ends))
    estimate = result.expected_cloud_fraction

    assert estimate == pytest.approx(compute_cloud_fraction([sample]), rel=0.15)


@pytest.mark.parametrize("sample_counts", [(10, 30, 0), (12, 2, 0), (1, 30, 0), (6, 12, 40)])
def test_mixed_assays_have_their_own_null_expectations(sample_counts):
    rng = np.random.default_rng(3)
    exome = simulate_exome_map(rng)
    genome = RateMap.from_lognormal(rng, 4 * CONTIG_LENGTH)
    assays = zip((genome, exome, exome.select_genes(300, rng)), (3000, 600, 40), strict=True)
    groups = [
        [make_sample(rate_map.draw_loci(burden, rng), rng) for _ in range(sample_count)]
        for (rate_map, burden), sample_count in zip(assays, sample_counts, strict=True)
    ]

    results = find_cohort_clusters([sample for group in groups for sample in group])

    assert sum(result.classes.any() for result in results) <= 3
    assert min(result.excess_p_value for result in results) > 0.01 / len(results)  # Bonferroni
    estimates = [result.expected_cloud_fraction for result in results]
    estimates_by_group = np.split(estimates, np.cumsum(sample_counts)[:-1])
    for group, group_estimates in zip(groups, estimates_by_group, strict=True):
        if group:
            assert group_estimates.mean() == pytest.approx(compute_cloud_fraction(group), rel=0.4)


@pytest.mark.parametrize("burden", [200, 3000])
def test_single_exome_is_distinguished_from_single_genome(data_directory, burden):
    rng = np.random.default_rng(2)
    bed_path = data_directory / "annotation/exome.bed.gz"
    bed = pd.read_csv(bed_path, sep="\t", header=None, dtype={0: str})
    offsets = pd.factorize(bed[0])[0] * CONTIG_LENGTH
    exome = RateMap(offsets + bed[1].to_numpy(), offsets + bed[2].to_numpy(), np.ones(len(bed)))
    genome = RateMap.from_lognormal(rng, log_sd=0.4)

    for rate_map, mutation_count in ((exome, burden), (genome, burden + 2000)):
        samples = [make_sample(rate_map.draw_loci(mutation_count, rng), rng) for _ in range(40)]
        results = [find_cohort_clusters([sample])[0] for sample in samples]

        estimate = np.mean([result.expected_cloud_fraction for result in results])
        assert estimate == pytest.approx(compute_cloud_fraction(samples), rel=0.75)
        assert sum(result.excess_p_value < 0.05 for result in results) <= 3
