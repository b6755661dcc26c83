"""Refit to COSMIC signatures with assays, tissues and candidate lists, by API and by workflow."""

import contextlib

import numpy as np
import pandas as pd
import pytest
from support.results import read_indexed_table
from support.studies import write_config
from support.workflow import run_cli

import sigweave as sw

CLOCK_WEIGHTS = {"SBS5": 0.7, "SBS1": 0.3}
SMOKER_WEIGHTS = {"SBS5": 0.6, "SBS4": 0.3, "SBS1": 0.1}


@pytest.fixture(scope="module")
def cosmic(data_directory):
    return sw.read_signatures(data_directory / "signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz")


@pytest.fixture(scope="module")
def context_counts(data_directory):
    return pd.read_csv(data_directory / "reference/context_counts.tsv.gz", sep="\t", index_col=0)


@pytest.fixture(scope="module")
def exome_ratios(context_counts):
    return context_counts["GRCh37_exome"] / context_counts["GRCh37"]


@pytest.fixture(scope="module")
def formalin_signature(cosmic):
    """A signature that is uniform over the 16 C>T channels."""
    return pd.DataFrame({"FFPE": cosmic.index.str.contains("C>T") / 16}, cosmic.index)


def simulate_catalog(signatures, weights, mutation_count, sample_count, prefix="S"):
    """Draw samples from a mixture of `signatures`, with relative `weights` by signature name."""
    spectrum = signatures[list(weights)] @ pd.Series(weights)
    rng = np.random.default_rng(1)
    counts = rng.multinomial(mutation_count, spectrum / spectrum.sum(), sample_count)
    return pd.DataFrame(counts.T, signatures.index).add_prefix(prefix)


def rescale_by_context(signatures, ratios):
    """Multiply each channel, such as A[C>T]G, by the ratio of its trinucleotide, and normalise."""
    channel_ratios = [ratios[label[0] + label[2] + label[6]] for label in signatures.index]
    scaled = signatures.mul(channel_ratios, axis=0)
    return scaled / scaled.sum()


def test_sample_result_is_independent_of_cohort(data_directory, cosmic):
    counts = sw.read_catalog(data_directory / "catalogs/breast21.SBS96.tsv.gz")

    cohort_result = sw.refit(counts, cosmic)
    sample_result = sw.refit(counts[["PD4005a"]], cosmic)

    assert not cohort_result.exposures["SBS10c"].any()
    assert sample_result.exposures.loc["PD4005a", "SBS3"] > 0  # it is BRCA1-deficient
    assert sample_result.exposures.equals(cohort_result.exposures.loc[["PD4005a"]])
    expected_intervals = cohort_result.intervals.query("sample == 'PD4005a'")
    assert sample_result.intervals.equals(expected_intervals.reset_index(drop=True))


def test_calls_are_decisive_only_with_enough_mutations(cosmic):
    low_burden = simulate_catalog(cosmic, CLOCK_WEIGHTS, 5, 20, "low")
    high_burden = simulate_catalog(cosmic, SMOKER_WEIGHTS, 8000, 3, "high")

    result = sw.refit(low_burden.join(high_burden).assign(empty=0), cosmic, assay="genome")

    intervals = result.intervals
    calls = intervals.pivot(index="sample", columns="signature", values="call")
    assert set(calls.drop(index=high_burden.columns).stack().dropna()) == {"cannot_tell"}
    assert intervals.loc[intervals["sample"].isin(low_burden.columns), "detection"].max() < 0.95
    assert not result.exposures["SBS6"].any()
    assert calls.loc["high0", "SBS4"] == "found"
    assert list(calls.loc["high0", ["SBS7a", "SBS13"]]) == ["ruled_out", "ruled_out"]
    assert result.fit["verdict"]["high0"] == "good"
    assert list(result.fit["verdict"][["low0", "empty"]]) == ["uninformative", "uninformative"]


def test_interval_covers_exposure_of_undetected_signature(cosmic):
    weights = {"SBS5": 0.45, "SBS40a": 0.39, "SBS1": 0.08, "SBS3": 0.08}
    counts = simulate_catalog(cosmic, weights, 4500, 40)
    true_exposure = 360  # 8% of 4,500

    intervals = sw.refit(counts, cosmic).intervals.query("signature == 'SBS3'")

    is_covered = (intervals["lower"] <= true_exposure) & (true_exposure <= intervals["upper"])
    assert (intervals["mutations"] == 0).sum() > 5
    assert is_covered.mean() >= 0.9


@pytest.fixture(scope="module")
def catalogs_by_assay(cosmic, exome_ratios):
    """Eight samples for each assay, named `genome0`, `exome0` and so on."""
    exome_signatures = rescale_by_context(cosmic, exome_ratios)
    return {
        "genome": simulate_catalog(cosmic, SMOKER_WEIGHTS, 6000, 8, "genome"),
        "exome": simulate_catalog(exome_signatures, SMOKER_WEIGHTS, 300, 8, "exome"),
    }


@pytest.mark.parametrize("assays", [["genome"], ["exome"], ["genome", "exome"]], ids="+".join)
def test_assay_is_inferred(cosmic, catalogs_by_assay, assays):
    counts = pd.concat([catalogs_by_assay[assay] for assay in assays], axis=1)

    fit = sw.refit(counts, cosmic).fit

    assert list(fit["assay"]) == list(np.repeat(assays, 8))
    assert fit["assay_inferred"].all()


def test_signatures_that_fit_as_given_are_not_rescaled(cosmic, exome_ratios):
    custom_signatures = rescale_by_context(cosmic[list(SMOKER_WEIGHTS)], exome_ratios)
    for signatures in (cosmic, custom_signatures.add_prefix("Custom ", axis=1)):
        weights = dict(zip(signatures.filter(regex="SBS[145]$"), [1, 1, 1], strict=True))
        counts = simulate_catalog(signatures, weights, 150, 8)

        result = sw.refit(counts, signatures)

        assert set(result.fit["assay"]) <= {"as given", "genome"}
        np.testing.assert_allclose(result.signatures, signatures[result.signatures.columns])


@pytest.mark.parametrize(("name", "expected"), [("tcga_exomes", "exome"), ("msk_impact", "panel")])
def test_stages_agree_on_assay_of_real_cohort(data_directory, cosmic, name, expected):
    counts = sw.read_catalog(data_directory / f"labelled/{name}.SBS96.tsv.gz")
    counts = counts.sample(30, axis=1, random_state=1)

    refit = sw.refit(counts, cosmic)
    calls = sw.processes(counts, refit).calls

    assert refit.fit["assay"].mode().item() == expected
    assert calls.groupby("sample")["assay"].first().to_dict() == refit.fit["assay"].to_dict()


def test_assay_can_be_specified_by_name_or_file(
    cosmic, catalogs_by_assay, context_counts, tmp_path
):
    counts = catalogs_by_assay["genome"].join(catalogs_by_assay["exome"])
    exome_samples = list(catalogs_by_assay["exome"])
    context_counts["GRCh37_exome"].to_csv(tmp_path / "capture.csv")

    for assay in ("WES", tmp_path / "capture.csv"):
        result = sw.refit(counts, cosmic, assay=dict.fromkeys(exome_samples, assay))

        assert list(result.fit["assay_inferred"]) == [True] * 8 + [False] * 8
        mean_fractions = result.shares.loc[exome_samples, list(SMOKER_WEIGHTS)].mean()
        np.testing.assert_allclose(mean_fractions, [*SMOKER_WEIGHTS.values()], atol=0.08)


def test_signatures_are_rescaled_to_genome_composition(cosmic, context_counts, tmp_path):
    bases = "".join(np.random.default_rng(1).choice(list("ACGT"), 500_000))
    uniform_fasta = tmp_path / "uniform.fa"  # all trinucleotides are equally frequent
    uniform_fasta.write_text(f">1\n{bases}\n")
    masked_fasta = tmp_path / "masked.fa"
    masked_fasta.write_text(f">1\n{bases[:9000]}{'N' * 500_000}\n")
    expected = rescale_by_context(cosmic, 1 / context_counts["GRCh37"])
    human_counts = simulate_catalog(cosmic, CLOCK_WEIGHTS, 5000, 3)
    uniform_counts = simulate_catalog(expected, CLOCK_WEIGHTS, 5000, 3)

    actual = sw.rescale(cosmic, human_counts, assay="genome", fasta=uniform_fasta)

    assert (actual - expected).abs().sum().max() < 0.03
    assert sw.rescale(cosmic, human_counts, assay="genome", fasta=masked_fasta).equals(cosmic)
    # Without `assay`, the spectra determine whether the signatures are rescaled.
    assert sw.rescale(cosmic, human_counts, fasta=uniform_fasta).equals(cosmic)
    assert sw.rescale(cosmic, uniform_counts, fasta=uniform_fasta).equals(actual)


def test_tissue_prior_raises_sensitivity_without_excluding_signatures(cosmic):
    low_burden = simulate_catalog(cosmic, SMOKER_WEIGHTS, 120, 30)
    high_burden = simulate_catalog(cosmic, SMOKER_WEIGHTS, 8000, 3)

    as_lung = sw.refit(low_burden, cosmic, assay="genome", tissue="LUAD").exposures
    as_breast = sw.refit(low_burden, cosmic, assay="genome", tissue="Breast").exposures

    assert (as_lung["SBS4"] > 0).sum() > (as_breast["SBS4"] > 0).sum() + 3
    assert sw.refit(high_burden, cosmic, tissue="breast").exposures["SBS4"].all()
    with pytest.raises(sw.InputError, match="Unknown tissue 'primary'"):
        sw.refit(low_burden, cosmic, tissue="primary")


@pytest.mark.parametrize("prior_keywords", [{"tissue": "kidney"}, {"always": "SBS40a"}], ids=str)
def test_prior_alone_does_not_give_found(cosmic, prior_keywords):
    # SBS40a is a copy of SBS5 here, so the counts cannot favour it.
    signatures = cosmic[["SBS1", "SBS5"]].assign(SBS40a=cosmic["SBS5"])
    counts = simulate_catalog(cosmic, CLOCK_WEIGHTS, 200, 10)

    intervals = sw.refit(counts, signatures, assay="genome", **prior_keywords).intervals

    rows = intervals[intervals["signature"] == "SBS40a"]
    assert ((rows["mutations"] > 0) & (rows["detection"] > 0.5)).all()
    assert set(rows["call"]) == {"cannot_tell"}


def test_use_exclude_and_always_select_candidates(cosmic):
    counts = simulate_catalog(cosmic, SMOKER_WEIGHTS | {"SBS45": 0.4}, 8000, 2)

    unrestricted = sw.refit(counts, cosmic)
    restricted = sw.refit(counts, cosmic, use=["SBS5", "SBS1"], always="SBS2")
    filtered = sw.refit(counts, cosmic, exclude=["artefacts", "SBS4"])

    assert unrestricted.prevalence.loc["SBS45", "caution"] == "possible sequencing artefact"
    assert list(restricted.signatures) == ["SBS1", "SBS2", "SBS5"]
    forced_calls = sw.refit(counts, cosmic, always=["SBS2", "SBS4"]).prevalence["found"]
    assert list(forced_calls[["SBS2", "SBS4"]]) == [0, 2]
    assert {"SBS45", "SBS4"}.isdisjoint(filtered.exposures.columns)
    with pytest.raises(sw.InputError, match=r"`always`.* SBS01"):
        sw.refit(counts, cosmic, always="SBS01")


def test_custom_formalin_signature_is_fitted_beside_cosmic(cosmic, formalin_signature):
    counts = simulate_catalog(cosmic.join(formalin_signature), CLOCK_WEIGHTS | {"FFPE": 1}, 5000, 3)

    result = sw.refit(counts, [cosmic, formalin_signature])

    np.testing.assert_allclose(result.shares["FFPE"], 0.5, atol=0.06)


def test_sbs30_has_formalin_caution(cosmic):
    counts = simulate_catalog(cosmic, CLOCK_WEIGHTS | {"SBS30": 1}, 5000, 1)

    intervals = sw.refit(counts, cosmic).intervals.set_index("signature")

    assert "formalin" in intervals.loc["SBS30", "caution"]


def test_match_decomposes_mixtures(cosmic):
    de_novo = {
        "apobec": cosmic["SBS2"] + cosmic["SBS13"],
        "clock": cosmic["SBS1"] + 2 * cosmic["SBS5"],
        "hrd": cosmic["SBS3"],
    }

    matches = sw.match(pd.DataFrame(de_novo), cosmic)

    parts = matches["decomposition"].str.findall(r"SBS\w+").map(set)
    assert list(parts) == [{"SBS2", "SBS13"}, {"SBS1", "SBS5"}, {"SBS3"}]


def test_workflow_refit_uses_assays_tissues_and_new_signatures(
    cosmic, context_counts, exome_ratios, formalin_signature, tmp_path
):
    signatures = cosmic.assign(novel=np.random.default_rng(1).dirichlet(np.full(96, 0.05)))
    genomes = simulate_catalog(signatures, CLOCK_WEIGHTS, 5000, 5, "G")
    novel_carriers = simulate_catalog(signatures, CLOCK_WEIGHTS | {"novel": 3}, 5000, 5, "N")
    exome_signatures = rescale_by_context(signatures, exome_ratios)
    exomes = simulate_catalog(exome_signatures, SMOKER_WEIGHTS, 300, 2, "E")
    counts = genomes.join([novel_carriers, exomes])
    sheet = pd.DataFrame({"Assay": "NA", "Tissue": "breast"}, counts.columns.rename("sample"))
    sheet.loc["E0"] = ["exome", "lung"]
    sheet.loc["E1"] = ["capture.csv", "Lung-SCC"]
    counts.to_csv(tmp_path / "counts.csv")
    sheet.to_csv(tmp_path / "sheet.csv")
    formalin_signature.to_csv(tmp_path / "ffpe.csv")
    context_counts["GRCh37_exome"].to_csv(tmp_path / "capture.csv")
    extraction_config = {"loss": "kl", "ranks": [2, 2], "replicates": 4}
    config_path = write_config(
        tmp_path,
        catalog="counts.csv",
        samples="sheet.csv",
        reference={"signatures": [cosmic.attrs["source"], "ffpe.csv"]},
        extraction=extraction_config,
        exposures={"include_new": True, "exclude": "artefacts"},
    )

    run_cli("run", config_path)

    fit = read_indexed_table(tmp_path / "results/exposures/SBS96/fit.tsv")
    assert list(fit["assay"][-3:]) == ["genome", "exome", "capture.csv"]
    report = (tmp_path / "results/report.html").read_text()
    assert "inferred from the mutation spectra and burdens: whole genome (10 samples)" in report
    exposures = read_indexed_table(tmp_path / "results/exposures/SBS96/exposures.tsv")
    has_novel_signature = exposures.filter(like="Denovo").sum(axis=1) > 3000
    assert list(has_novel_signature) == list(counts.columns.isin(novel_carriers.columns))

    with contextlib.chdir(tmp_path):
        api_result = sw.refit(
            counts,
            [cosmic, formalin_signature],
            include_new=sw.extract(counts, **extraction_config),
            assay=sheet["Assay"],
            tissue=sheet["Tissue"],
            exclude="artefacts",
        )
    pd.testing.assert_frame_equal(api_result.exposures, exposures, check_dtype=False)

    for column, invalid_value in (("Assay", "Illumina"), ("Tissue", "metastasis")):
        sheet.assign(**{column: invalid_value}).to_csv(tmp_path / "sheet.csv")
        assert "rename it" in run_cli("check", config_path, check=False).stderr
