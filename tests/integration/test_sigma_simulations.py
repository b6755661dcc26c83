"""Power and false positive rates of SigMa on simulated cohorts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support.associations import compute_false_positive_rate
from support.independent_mutations import (
    CONTIG_LENGTH,
    RateMap,
    compute_recall_and_fdr,
    simulate_cluster,
    simulate_independent_mutations,
)
from support.sigma_samples import (
    SIGNATURE_TABLE,
    simulate_cloud_signature_cohort,
    simulate_clustered_tumors,
)

import sigweave as sw
from sigweave.errors import InputError
from sigweave.simulation.cohort import ACTIVE_SIGNATURES, PLANTED_TRANSITIONS, build_planted_clouds
from sigweave.simulation.genome import SimulatedGenome
from sigweave.simulation.tumor import simulate_tumor


def build_mutation_table(tumors):
    """Convert results of `simulate_tumor` to input for `sw.sigma`."""
    table = pd.concat(tumors, keys=range(len(tumors)), names=["sample", None]).reset_index()
    bases = np.array(list("ACGT"))
    return table.assign(
        chrom=table["contig"],
        channel=SIGNATURE_TABLE.index[table["channel"]],
        ref=bases[table["ref"]],
        alt=bases[table["alt"]],
    )


def get_significant_pairs(transitions):
    significant = transitions.query("q_value < 0.05")
    return set(zip(significant["from"], significant["to"], strict=True))


@pytest.mark.parametrize(
    ("burden", "cluster_size", "expected_class", "min_recall"),
    [(30_000, 2, "omikli", 0.85), (200_000, 9, "kataegis", 0.95)],
)
def test_simulated_clusters_are_detected(burden, cluster_size, expected_class, min_recall):
    rng = np.random.default_rng(3)
    rate_map = RateMap.from_lognormal(rng)
    loci = {sample: rate_map.draw_loci(burden, rng) for sample in "ab"}
    background = simulate_independent_mutations(loci, SIGNATURE_TABLE, rng)
    clusters = [
        simulate_cluster(sample, locus, cluster_size, rng)
        for sample in "ab"
        for locus in rate_map.draw_loci(80, rng)
    ]
    mutations = pd.concat([background, *clusters])

    result = sw.sigma(mutations, SIGNATURE_TABLE, starts=1, model="published")

    first_mutations = pd.concat(cluster[:1] for cluster in clusters)
    recall, false_discovery_rate = compute_recall_and_fdr(result.clouds, first_mutations)
    assert recall >= min_recall
    assert false_discovery_rate <= 0.08
    assert result.samples[expected_class].between(80 * min_recall - 1, 88).all()
    assert result.clouds.filter(like=">").sum(axis=1).equals(result.clouds["size"])
    spectrum = result.class_spectra.set_index(["class", "channel"])["mutations"][expected_class]
    assert spectrum["T[C>T]A"] > 0.85 * spectrum.sum()
    keys = ["sample", "cloud", "class"]
    starts = result.mutations.astype({"sample": "str"}).groupby(keys)["pos"].min().reset_index()
    columns = result.clouds[[*keys, "start"]]
    assert starts.to_numpy().tolist() == columns.to_numpy().tolist()
    is_sky = result.mutations["region"] == "sky"
    assert result.mutations.loc[is_sky, ["cloud", "class"]].isna().all(axis=None)


@pytest.mark.parametrize("signature_names", [ACTIVE_SIGNATURES[:1], ACTIVE_SIGNATURES])
def test_null_cohorts_have_no_significant_results(signature_names):
    rng = np.random.default_rng(4)
    signatures = SIGNATURE_TABLE[list(signature_names)]
    false_positive_count = 0
    for _ in range(10):
        rate_map = RateMap.from_lognormal(rng, CONTIG_LENGTH)
        loci = {f"T{index}": rate_map.draw_loci(1000, rng) for index in range(9)}
        mutations = simulate_independent_mutations(loci, signatures, rng)

        result = sw.sigma(mutations, signatures, starts=7)

        tables = result.chance, result.transitions, result.sky_vs_clouds
        false_positive_count += any((table["q_value"] < 0.05).any() for table in tables)
        assert list(result.signatures) == list(signature_names)
        assert result.samples["dependent"].sum() < 0.1 * result.samples["in_clouds"].sum()
    assert false_positive_count <= 1


@pytest.mark.parametrize(
    ("model", "same_strand"), [("extended", 0.9), ("extended", 0.5), ("published", 0.9)]
)
def test_chance_clouds_cause_no_false_self_transitions(model, same_strand):
    tumors = simulate_clustered_tumors(
        60, replace(build_planted_clouds(), same_strand_probability=same_strand)
    )

    result = sw.sigma(build_mutation_table(tumors), SIGNATURE_TABLE, model=model, starts=7)

    assert get_significant_pairs(result.transitions) == PLANTED_TRANSITIONS
    assert (result.chance["q_value"] < 1e-6).all()
    ratios = result.chance["observed"] / result.chance["by_chance"]
    assert ratios["in_clouds"] > 1.5
    if model == "extended":  # the published model calls as many dependent in permuted data
        assert ratios["dependent"] > 3
    assert list(result.signatures) == list(ACTIVE_SIGNATURES)


def test_transition_test_has_power_and_controls_false_positives():
    genome = SimulatedGenome(np.random.default_rng(1), 2, 3_000_000)
    signatures = SIGNATURE_TABLE.T.to_numpy()

    def simulate_transition_table(rng, cloud_process=None):
        exposures = rng.gamma(0.4, 150, (12, 5)) + 1
        exposures[0] *= 8  # a hypermutator
        tumors = [
            simulate_tumor(genome, signatures, row, rng, 30, cloud_process) for row in exposures
        ]
        return sw.sigma(build_mutation_table(tumors), SIGNATURE_TABLE, starts=1).transitions

    table = simulate_transition_table(np.random.default_rng(1), build_planted_clouds())

    assert get_significant_pairs(table) == PLANTED_TRANSITIONS
    assert compute_false_positive_rate(simulate_transition_table, run_count=12) <= 0.1


def test_cloud_signature_is_recovered_and_improves_held_out_likelihood():
    true_spectrum, tumors = simulate_cloud_signature_cohort()
    mutations = build_mutation_table(tumors)
    options = {"starts": 3, "cross_validation": 2000}

    result = sw.sigma(mutations, SIGNATURE_TABLE, cloud_signatures=3, **options)
    baseline = sw.sigma(mutations, SIGNATURE_TABLE, cloud_signatures=0, **options)

    assert list(result.signatures) == [*ACTIVE_SIGNATURES, "Cloud_A"]
    assert np.corrcoef(result.signatures["Cloud_A"], true_spectrum)[0, 1] > 0.98
    assert set(result.mutations.query("signature == 'Cloud_A'")["region"]) == {"cloud"}
    gains = result.cross_validation.groupby("model")["gain"].sum()
    baseline_gains = baseline.cross_validation.groupby("model")["gain"].sum()
    assert gains["extended"] > baseline_gains["extended"] + 1000
    assert gains["published"] == baseline_gains["published"]


def test_strands_are_unknown_without_alleles():
    rng = np.random.default_rng(7)
    loci = {
        sample: RateMap.from_lognormal(rng, 4 * CONTIG_LENGTH).draw_loci(5000, rng)
        for sample in "abc"
    }
    mutations = simulate_independent_mutations(loci, SIGNATURE_TABLE, rng)
    mutations = mutations.drop(columns=["ref", "alt"])

    result = sw.sigma(mutations, SIGNATURE_TABLE, starts=3, cross_validation=2000)

    assert result.cross_validation.query("model == 'extended'")["gain"].sum() < 5
    assert result.clouds["strand"].isna().all()
    with pytest.raises(InputError, match="no column ref"):
        sw.sigma(mutations.assign(alt="T"), SIGNATURE_TABLE)
