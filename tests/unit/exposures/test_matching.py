"""Matching of de novo signatures against reference signatures, and the verdicts."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import sigweave as sw
from sigweave.errors import InputError
from sigweave.exposures.carriers import CarrierRefit, draw_carriers
from sigweave.exposures.verdicts import CohortEvidence
from sigweave.simulation.signatures import build_rule_signatures
from sigweave.stages.matching import build_match_result, match_de_novo_signatures

SIGNATURES = build_rule_signatures()
REFERENCE = SIGNATURES.drop(columns="Adduct")


def simulate_catalog(names):
    """Return 12 tumours with equal mean exposures to the signatures `names`."""
    rng = np.random.default_rng(1)
    means = SIGNATURES[names] @ rng.gamma(1, 2000, (len(names), 12))
    return pd.DataFrame(rng.poisson(means), SIGNATURES.index).add_prefix("T")


@pytest.fixture(scope="module")
def catalog():
    return simulate_catalog(["Deamination", "Adduct"])


@pytest.fixture(scope="module")
def de_novo(catalog):
    return sw.extract(catalog, loss="kl", ranks=(2, 2), replicates=4, known=REFERENCE)


def list_verdicts(matches):
    return sorted(matches["verdict"])


def test_match_of_spectra_distinguishes_known_mixture_new_and_artefact():
    spectra = pd.DataFrame(
        {
            "a": SIGNATURES["Deamination"],
            "b": 0.6 * SIGNATURES["Editing_CT"] + 0.4 * SIGNATURES["Editing_CG"],
            "c": SIGNATURES["Adduct"],
            "d": SIGNATURES["Oxidation"],
        }
    )

    matches = sw.match(spectra, REFERENCE.rename(columns={"Oxidation": "SBS45"}))

    assert list(matches["verdict"]) == ["known", "mixture", "new", "known"]
    assert matches["decomposition"][1] == "Editing_CT (60%) + Editing_CG (40%)"
    assert "were not tested" in matches["reason"][2]
    assert list(matches["artefact"]) == [False, False, False, True]


def test_stable_signature_with_misfitted_carriers_is_new(de_novo, catalog):
    assert list_verdicts(de_novo.matches) == ["known", "new"]
    assert de_novo.matches.equals(sw.match(de_novo, REFERENCE, catalog=catalog))


def test_unstable_signature_is_unresolved(de_novo, catalog):
    unstable = replace(de_novo, stability=de_novo.stability.assign(silhouette=0.79))

    for counts in (catalog, None):
        matches = sw.match(unstable, REFERENCE, catalog=counts)
        assert list_verdicts(matches) == ["known", "unresolved"]
    assert list(sw.refit(catalog, REFERENCE, include_new=unstable).exposures) == list(REFERENCE)


def test_signatures_that_the_refit_contradicts_are_unresolved(de_novo):
    """These tumours lack the known signature, and the reference fits them well."""
    other_catalog = simulate_catalog(["Editing_CG", "Oxidation"])

    matches = sw.match(de_novo, REFERENCE, catalog=other_catalog)

    assert list_verdicts(matches) == ["unresolved", "unresolved"]


@pytest.mark.parametrize(("found_fraction", "expected"), [(1, "mixture"), (0, "unresolved")])
def test_mixture_without_a_majority_needs_its_largest_part_in_carriers(found_fraction, expected):
    weights = pd.Series({"Deamination": 0.4, "Editing_CG": 0.3, "Oxidation": 0.3})
    spectrum = (REFERENCE[weights.index] @ weights).to_frame("blend")
    refit = CarrierRefit(pd.Series(found_fraction, REFERENCE.columns), 0, 0, 0.3)

    result = build_match_result(spectrum, REFERENCE, {"blend": CohortEvidence(1, lambda: refit)})

    assert list_verdicts(result.matches) == [expected]


def test_spectrum_without_cohort_evidence_is_unresolved_in_the_workflow(de_novo, catalog):
    spectrum = SIGNATURES[["Adduct"]]
    result = match_de_novo_signatures(
        replace(de_novo, tentative_signatures=spectrum), REFERENCE, catalog
    )

    assert list_verdicts(result.tentative_matches) == ["unresolved"]
    assert list_verdicts(build_match_result(spectrum, REFERENCE).matches) == ["unresolved"]


def test_refit_includes_new_signature_from_another_cohort(de_novo, catalog):
    fit = sw.refit(catalog.add_prefix("other"), REFERENCE, include_new=de_novo)

    assert fit.exposures.filter(like="Denovo").shape[1] == 1


def test_match_rejects_catalog_without_the_carriers(de_novo, catalog):
    with pytest.raises(InputError, match="needs a result of `extract`"):
        sw.match(de_novo.signatures, REFERENCE, catalog=catalog)
    with pytest.raises(InputError, match="T0"):
        sw.match(de_novo, REFERENCE, catalog=catalog.drop(columns="T0"))


def test_carriers_are_drawn_in_proportion_to_exposure_times_share():
    exposures = pd.Series([0] * 500 + [10] * 300 + [700]).add_prefix("T")
    mutation_counts = pd.Series([0] * 500 + [100] * 300 + [700]).add_prefix("T")

    carriers = draw_carriers(exposures, mutation_counts)

    assert sorted(exposures[carriers]) == [10] * 3 + [700] * 7
