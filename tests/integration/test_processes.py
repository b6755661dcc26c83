"""Process calls on public cohorts and on the demo."""

import numpy as np
import pandas as pd
import pcawg
import pytest
import repair_labels
from sklearn.metrics import roc_auc_score
from support.results import read_indexed_table
from support.studies import write_config
from support.workflow import run_cli

import sigweave as sw
from sigweave.exposures.aetiologies import KINDS, STANDINGS
from sigweave.exposures.assays import get_human_context_fractions


@pytest.fixture(scope="module")
def cosmic(data_directory):
    return pcawg.load_reference_signatures("SBS96")


@pytest.fixture(scope="module")
def pcawg_counts(data_directory):
    return pcawg.load_genome_catalog("SBS96")


@pytest.fixture(scope="module")
def pcawg_labels(data_directory):
    return pcawg.build_process_labels()


def pivot_calls(calls):
    """Return the column `call` as a table of samples by processes."""
    return calls.pivot(index="sample", columns="process", values="call")


def test_every_cosmic_signature_has_aetiology(data_directory):
    aetiologies = sw.aetiologies()

    for name in ("v3.4_SBS_GRCh37", "v3.4_CN", "v3.4_SV"):
        signatures = sw.read_signatures(data_directory / f"signatures/COSMIC_{name}.tsv.gz")
        assert set(signatures.columns) <= set(aetiologies["signature"])
    assert set(aetiologies["standing"]) == set(STANDINGS)
    assert set(aetiologies["kind"]) == {*KINDS, ""}


def test_hrd_calls_agree_with_indel_labels_in_held_out_genomes(pcawg_counts, pcawg_labels):
    brca_table = repair_labels.load_brca_table()
    held_out_samples = brca_table.index[brca_table["response"].isna()]
    assert not held_out_samples.isin(repair_labels.build_hrd_labels().index).any()

    calls = pivot_calls(sw.processes(pcawg_counts[held_out_samples]).calls)["HRD"]

    _, is_positive, is_negative = pcawg_labels["HRD"]
    assert (calls[is_positive] == "present").mean() > 0.65
    assert (calls[is_positive] == "absent").mean() < 0.05
    assert (calls[is_negative] == "present").mean() < 0.005


def test_calls_agree_with_pcawg_labels(pcawg_counts, pcawg_labels, cosmic):
    processes = ("MMRD", "UV", "POL", "tobacco")
    samples = pcawg_counts.columns[::25]
    for process in processes:
        samples = samples.union(pcawg_counts.columns[pcawg_labels[process].is_positive][:9])

    calls = pivot_calls(sw.processes(pcawg_counts[samples], cosmic, assay="genome").calls)

    for process in processes:
        _, is_positive, is_negative = pcawg_labels[process]
        assert (calls[process][is_positive] == "present").mean() > 0.85, process
        assert (calls[process][is_negative] != "present").all(), process


@pytest.mark.parametrize("assay", ["auto", "genome", "exome"])
def test_under_50_mutations_never_give_absent(pcawg_counts, cosmic, assay):
    rng = np.random.default_rng(1)
    genomes = pcawg_counts.iloc[:, ::40]
    totals = rng.integers(0, 50, genomes.shape[1])
    counts = rng.multinomial(totals, (genomes / genomes.sum()).T).T

    result = sw.processes(pd.DataFrame(counts, *genomes.axes), cosmic, assay=assay)

    assert "absent" not in set(result.calls["call"])


def test_calls_are_independent_of_cohort(cosmic):
    catalogs = [pcawg.load_genome_catalog(name).iloc[:, ::150] for name in ("SBS96", "ID83")]
    first_sample_catalogs = [catalog.iloc[:, :1] for catalog in catalogs]

    cohort_calls = sw.processes(catalogs, cosmic, assay="genome").calls
    sample_calls = sw.processes(first_sample_catalogs, cosmic, assay="genome").calls

    expected = cohort_calls.head(len(sample_calls))
    pd.testing.assert_frame_equal(sample_calls, expected, check_exact=True)


def test_empty_indel_catalog_is_ignored(pcawg_counts, pcawg_labels):
    substitutions = pcawg_counts.loc[:, pcawg_labels["HRD"].is_positive].iloc[:, :5]
    empty_indels = pcawg.load_genome_catalog("ID83")[substitutions.columns] * 0

    actual = sw.processes([substitutions, empty_indels]).calls

    assert actual.equals(sw.processes(substitutions).calls)


def test_prevalence_in_tcga_breast_exomes_is_plausible(data_directory):
    counts = sw.read_catalog(data_directory / "catalogs/tcga_breast_exomes.SBS96.tsv.gz")

    calls = pivot_calls(sw.processes(counts).calls)

    prevalence = (calls == "present").mean()
    assert 0.005 < prevalence["MMRD"] < 0.025
    assert 0.05 < prevalence["HRD"] < 0.25
    # TCGA-AN-A046 is a POLE hypermutator with stable microsatellites.
    assert calls["MMRD"].filter(like="AN-A046").item() != "present"


def test_junctions_and_scars_predict_brca_deficiency(data_directory):
    catalogs = sw.catalog(
        copy_number=data_directory / "copy_number/breast34.ascat_ngs.tsv.gz",
        rearrangements=data_directory / "rearrangements/breast50.bedpe.gz",
    )

    calls = sw.processes(catalogs).calls.query("process == 'HRD'").set_index("sample")

    probabilities = calls["probability"].dropna()
    # This sample has no junctions, and its segments end in chromosome 13.
    assert calls.index.difference(probabilities.index).tolist() == ["PD11395a"]
    is_deficient = repair_labels.get_brca_deficiency().reindex(probabilities.index).dropna()
    assert roc_auc_score(is_deficient.astype(bool), probabilities[is_deficient.index]) > 0.95
    assert "the LOH score is" in calls["evidence"]["PD4006a"]
    assert "absent" not in set(calls["call"])


@pytest.mark.parametrize(
    ("megabases", "expected_assay"), [(2, "panel"), (40, "exome"), (300, "exome"), (2800, "genome")]
)
def test_mmrd_is_called_for_any_target_size(
    pcawg_counts, pcawg_labels, tmp_path, megabases, expected_assay
):
    targets_path = tmp_path / "targets.tsv"
    target_counts = get_human_context_fractions("genome") * megabases * 1e6
    target_counts.round().to_csv(targets_path, sep="\t")
    _, is_positive, is_negative = pcawg_labels["MMRD"]
    samples = pcawg_counts.columns
    genomes = pcawg_counts[[*samples[is_positive], *samples[is_negative][::10]]]
    genome_megabases = 2860
    counts = np.random.default_rng(1).binomial(genomes, megabases / genome_megabases)

    calls = sw.processes(pd.DataFrame(counts, *genomes.axes), assay=str(targets_path)).calls

    is_present = pivot_calls(calls)["MMRD"] == "present"
    assert set(calls["assay"]) == {expected_assay}
    assert is_present[is_positive].mean() > 0.5
    assert is_present[is_negative].mean() < 0.01


def test_demo_apobec_calls_agree_with_simulation(demo_directory):
    true_exposures = read_indexed_table(demo_directory / "truth/exposures.tsv")
    apobec_signatures = ["Editing_CT", "Editing_CG"]
    apobec_fraction = true_exposures[apobec_signatures].sum(axis=1) / true_exposures.sum(axis=1)
    # Every demo tumour has some APOBEC, so the negative controls are resimulated without it.
    control_exposures = true_exposures.drop(columns=apobec_signatures)
    true_signatures = read_indexed_table(demo_directory / "truth/signatures.tsv")
    control_means = true_signatures[control_exposures.columns] @ control_exposures.T
    control_counts = np.random.default_rng(1).poisson(control_means)

    calls = pivot_calls(sw.load(demo_directory / "results")["processes/calls.tsv"])
    control_result = sw.processes(
        pd.DataFrame(control_counts, *control_means.axes),
        sw.read_signatures(demo_directory / "signatures.tsv"),
        aetiologies=demo_directory / "aetiologies.tsv",
        assay="genome",
    )

    assert set(calls["APOBEC"][apobec_fraction > 0.1]) == {"present"}
    control_calls = pivot_calls(control_result.calls)["APOBEC"]
    assert "present" not in set(control_calls)
    assert (control_calls == "absent").mean() > 0.8  # the rest are undetermined
    assert "present" not in {*calls["HRD"], *calls["MMRD"]}


def test_workflow_calls_hrd_in_brca_carriers_of_breast21(data_directory, tmp_path):
    config_path = write_config(
        tmp_path,
        mutations=str(data_directory / "variants/breast21.snv.tsv.gz"),
        reference={"fasta": str(data_directory / "reference/GRCh37.sparse_contexts.fa.gz")},
        alphabets="SBS6",
    )

    run_cli("run", config_path, "processes")

    calls = sw.load(tmp_path / "results")["processes/calls.tsv"].query("call == 'present'")
    carrier_ids = (3890, 3904, 3905, 3945, 4005, 4006, 4107, 4115, 4116)  # BRCA1 or BRCA2
    deficient_samples = set(calls["sample"][calls["process"] == "HRD"])
    assert {f"PD{carrier_id}a" for carrier_id in carrier_ids} <= deficient_samples
    assert len(deficient_samples) <= 12
    assert set(calls["process"]) <= {"HRD", "APOBEC", "reactive oxygen"}
