"""Levels against their control: strata, patients, untested levels, and published experiments."""

import numpy as np
import pandas as pd
import pytest
from support.controls import CONTROL, SIGNATURES, run_control_tests, simulate_catalog

from sigweave.associations.controls import compare_spectra, estimate_overdispersion
from sigweave.associations.inference import compute_q_values
from sigweave.catalogs.matrices import read_catalog
from sigweave.stages.controls import ADDED_MATCH_COLUMNS, ADDED_SPECTRUM_COLUMNS

LIVER, LUNG, TREATED_LIVER, EMPTY = [500, 0, 0], [0, 500, 0], [500, 0, 500], [0, 0, 0]
KNOCKOUT_GENES = {"MSH2", "MSH6", "MLH1", "PMS2", "OGG1", "UNG", "EXO1"}


def load_experiment(data_directory, name, alphabet="SBS96"):
    catalog = read_catalog(data_directory / f"labelled/{name}.{alphabet}.tsv.gz")
    labels = pd.read_csv(data_directory / f"labelled/{name}.labels.tsv.gz", sep="\t", index_col=0)
    return catalog, labels


def test_added_signature_is_found_and_matched():
    catalog = simulate_catalog([LIVER] * 4 + [TREATED_LIVER] * 2 + [EMPTY, LUNG])
    levels = [CONTROL, CONTROL, "a", "a", "b", "b", "b", None]
    result, tests = run_control_tests(catalog, levels, known=SIGNATURES)
    (row,) = tests.query("q_value < 0.05").itertuples()
    assert (row.source, row.patients) == ("catalog SBS96", 4)
    assert row.direction == "differs from wt where gene is b"
    assert 0.3 < row.lower < 0.5 < row.upper < 0.75
    spectra, matches = result.estimate_added_spectra(tests.query("q_value < 0.05"))
    assert (list(spectra), list(matches)) == (ADDED_SPECTRUM_COLUMNS, ADDED_MATCH_COLUMNS)
    assert spectra[["control", "treated", "added"]].sum().tolist() == pytest.approx([1] * 3)
    assert matches[["level", "best_match"]].to_numpy().tolist() == [["b", "mutagen"]]
    assert matches["cosine"].item() > 0.95


def test_rows_of_other_covariates_and_sources_give_empty_tables():
    catalog = simulate_catalog([LIVER] * 2 + [TREATED_LIVER] * 2)
    result, tests = run_control_tests(catalog, [CONTROL, CONTROL, "a", "a"], known=SIGNATURES)
    rows = pd.concat([tests.assign(covariate="dose"), tests.assign(source="refit SBS96")])
    spectra, matches = result.estimate_added_spectra(rows)
    assert spectra.empty and matches.empty
    assert (list(spectra), list(matches)) == (ADDED_SPECTRUM_COLUMNS, ADDED_MATCH_COLUMNS)


def test_strata_remove_confounding_by_tissue():
    catalog = simulate_catalog([LIVER] * 9 + [LUNG] * 9)
    levels = [CONTROL] * 8 + ["a", CONTROL] + ["a"] * 8
    strata = ["liver"] * 9 + ["lung"] * 9
    assert run_control_tests(catalog, levels)[1]["p_value"].item() < 0.01
    assert run_control_tests(catalog, levels, strata=strata)[1]["p_value"].item() > 0.05


@pytest.mark.parametrize(
    ("patients", "expected_replicate_count"),
    [("aabbccdd", 4), ("abababab", 4), ("aaaaaaaa", 8), (["a", "a", *[None] * 6], 7)],
)
def test_patient_counts_once_per_level_unless_there_is_only_one(patients, expected_replicate_count):
    catalog = simulate_catalog([LIVER] * 8)
    _, tests = run_control_tests(catalog, [CONTROL] * 4 + ["a"] * 4, patients=list(patients))
    assert tests["patients"].item() == expected_replicate_count


@pytest.mark.parametrize(
    ("exposures", "design", "expected_reason"),
    [
        ([LIVER, LIVER, EMPTY, EMPTY], {}, "it has no mutations"),
        ([EMPTY, EMPTY, LIVER, LIVER], {}, "the control has no mutations"),
        ([LIVER, LIVER, [3, 0, 0], [3, 0, 0]], {}, "too few mutations"),
        ([LIVER] * 4, {"strata": list("aabb")}, "same stratum"),
        ([LIVER] * 4, {"patients": list("aabb")}, "no level has two replicates"),
    ],
)
def test_untested_level_has_its_reason(exposures, design, expected_reason):
    levels = [CONTROL, CONTROL, "a", "a"]
    result, tests = run_control_tests(simulate_catalog(exposures), levels, **design)
    assert tests.empty
    assert expected_reason in result.untested["a"]


def test_zou_knockouts_differ_from_one_control_sample(data_directory):
    catalog, labels = load_experiment(data_directory, "zou2021")
    genes = labels["gene"].mask(labels["gene"] == "CMMRD")
    result, tests = run_control_tests(catalog, genes, "ATP2B4")
    actual_genes = set(tests.query("q_value < 0.05")["level"])
    assert KNOCKOUT_GENES <= actual_genes <= KNOCKOUT_GENES | {"PMS1", "RNF168"}
    spectra, matches = result.estimate_added_spectra(tests.query("level == 'OGG1'"))
    assert spectra.set_index("channel")["added"].filter(like="C>A").sum() > 0.85
    assert matches.empty


def test_about_half_of_kucab_treatments_differ(data_directory):
    catalog, labels = load_experiment(data_directory, "kucab2019")
    treatments = labels["treatment"].mask(labels["group"] == "Control", CONTROL)
    _, tests = run_control_tests(catalog, treatments)
    assert 0.4 < (tests["q_value"] < 0.05).mean() < 0.6


@pytest.mark.parametrize("alphabet", ["SBS96", "ID83", "DBS78"])
@pytest.mark.parametrize("sample_counts", [[33, 2], [2, 2], [3, 3], [18, 17], [15] + [4] * 5])
def test_kucab_controls_split_at_random_do_not_differ(data_directory, alphabet, sample_counts):
    catalog, labels = load_experiment(data_directory, "kucab2019", alphabet)
    counts = catalog.loc[:, labels["group"] == "Control"].T.to_numpy(float)
    rng = np.random.default_rng(1)
    finding_count = 0
    for _ in range(200):
        groups = np.split(rng.permutation(counts), np.cumsum(sample_counts))[:-1]
        control, *levels = groups = [group[group.any(axis=1)] for group in groups]
        overdispersion = estimate_overdispersion(groups)
        if overdispersion is not None and len(control):
            results = [
                compare_spectra([level], [control], overdispersion)
                for level in levels
                if len(level)
            ]
            p_values = [result.p_value for result in results if result]
            finding_count += (compute_q_values(p_values) < 0.05).any()
    assert finding_count <= 10
