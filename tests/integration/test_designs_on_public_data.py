"""`sw.covariates` on real spectra: known links are found, and made-up ones are not."""

import numpy as np
import pandas as pd
import pytest

import sigweave as sw


@pytest.fixture(scope="module")
def known(data_directory):
    return sw.read_signatures(data_directory / "signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz")


@pytest.fixture(scope="module")
def exomes(data_directory):
    """TCGA's catalog, and the labels by sample."""
    directory = data_directory / "labelled"
    labels = pd.read_csv(directory / "tcga_exomes.labels.tsv.gz", sep="\t", index_col=0)
    return sw.read_catalog(directory / "tcga_exomes.SBS96.tsv.gz"), labels


def list_findings(tests):
    rows = tests[(tests["q_value"] < 0.05) & (tests["measure"] != "count")]
    return set(rows["signature"] + " " + rows["direction"])


def test_smoking_and_age_are_found_and_tissue_does_not_pass_for_sex(exomes, known):
    catalog, labels = exomes
    labels = labels[labels["project"].isin(["LUAD", "PRAD"])]
    labels = labels.assign(smoker=(labels["smoking"] != "never").where(labels["smoking"].notna()))
    catalog = catalog[labels.index]
    fit = sw.refit(catalog, known, assay="exome")

    tests = sw.covariates(catalog, labels[["project", "smoker", "age", "sex"]], fit).tests
    unadjusted = sw.covariates(catalog, labels[["sex"]], fit).tests

    assert "SBS4 highest where smoker is True" in list_findings(tests)
    age_tests = tests.query("covariate == 'age' and signature == 'SBS1' and measure == 'count'")
    assert age_tests["effect_size"].item() > 0
    assert age_tests["q_value"].item() < 0.05
    assert "SBS4 highest where sex is FEMALE" in list_findings(unadjusted)
    assert not list_findings(tests.query("covariate == 'sex'"))


def test_random_tissues_are_not_linked_through_their_prior(exomes, known):
    catalog, labels = exomes
    samples = labels.index[labels["project"] == "BRCA"][:240]
    tissues = pd.Series(np.resize(["breast", "liver", "lung"], 240), samples)
    fit = sw.refit(catalog[samples], known, assay="exome", tissue=tissues)
    described = tissues.to_frame("site")

    tests = sw.covariates(catalog[samples], described, fit).tests
    fit.fit["tissue"] = ""
    circular_tests = sw.covariates(catalog[samples], described, fit).tests

    assert set(tests["estimates"]) == {"reestimated"}
    assert tests["q_value"].min() > 0.05 > circular_tests["q_value"].min()


def test_sequencing_depth_is_not_taken_for_a_change_of_shares(data_directory, known):
    catalog = sw.read_catalog(data_directory / "catalogs/breast560.SBS96.tsv.gz").iloc[:, :120]
    is_shallow = np.resize([True, False], 120)
    catalog[:] = np.random.default_rng(1).binomial(catalog, np.where(is_shallow, 0.01, 1))
    results = [fit := sw.refit(catalog, known, assay="genome"), sw.processes(catalog, fit)]
    described = pd.DataFrame({"shallow": is_shallow}, catalog.columns)

    tests = sw.covariates(catalog, described, *results).tests
    tests_with_term = sw.covariates(catalog, described, fit, adjust="burden").tests

    assert not list_findings(tests)
    assert list_findings(tests_with_term)


def test_platinum_is_found_in_ten_pairs_of_exomes(exomes, known):
    catalog, labels = exomes
    before = catalog[labels.index[labels["project"] == "HNSC"][:10]]
    platinum = sw.rescale(known, before, assay="exome")["SBS35"][before.index]
    after = before + np.random.default_rng(1).poisson(np.outer(platinum, before.sum() / 4))
    catalog = before.join(after.add_suffix(" after"))
    described = pd.DataFrame(
        {"patient": [*before, *before], "time": np.repeat(["before", "after"], 10)}, catalog.columns
    )

    tests = sw.covariates(catalog, described, sw.refit(catalog, known, assay="exome")).tests

    rises = {finding for finding in list_findings(tests) if finding.endswith("after")}
    assert rises == {"SBS35 highest where time is after"}
