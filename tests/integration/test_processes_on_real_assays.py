"""Process calls on real exomes, panels and experiments, and on contaminated genomes."""

import pandas as pd
import pcawg
import pytest
import tcga
from score_processes import call_with_bundled_networks
from sklearn.metrics import roc_auc_score

import sigweave as sw


@pytest.fixture(scope="module")
def load_labelled(data_directory):
    def load_dataset(name):
        catalog = sw.read_catalog(data_directory / f"labelled/{name}.SBS96.tsv.gz")
        path = data_directory / f"labelled/{name}.labels.tsv.gz"
        return catalog, pd.read_csv(path, sep="\t", index_col=0).loc[catalog.columns]

    return load_dataset


@pytest.fixture
def load_case(data_directory):
    def load_catalogs(name, *alphabets):
        directory = data_directory.parent / "cases/processes" / name
        return [sw.read_catalog(directory / f"{alphabet}.tsv") for alphabet in alphabets]

    return load_catalogs


def get_calls(result, process):
    return result.calls[result.calls["process"] == process].set_index("sample")


def test_tobacco_and_oxidation_do_not_mislead_in_exomes(data_directory):
    """The bundled networks have seen these exomes: the benchmarks have cross-validated figures."""
    catalog = tcga.load_catalog("SBS96")
    table = tcga.load_annotations()

    calls = call_with_bundled_networks(catalog).loc[table.index]

    is_present = calls["call"] == "present"
    assert (calls["assay"] == "exome").all(axis=None)
    assert is_present["HRD"][table["tissue"] == "lung"].mean() < 0.04
    assert is_present["HRD"][table["is_biallelic"] & table["is_breast_or_ovary"]].mean() > 0.55
    assert is_present["MMRD"][table["msi_pcr"] == "MSI-H"].mean() > 0.95
    is_oxidised = catalog.filter(like="C>A", axis=0).sum() > 0.9 * catalog.sum()
    oxidised_melanomas = table.index[is_oxidised & (table["tissue"] == "skin")]
    assert len(oxidised_melanomas) > 10
    assert (calls["call"].loc[oxidised_melanomas] == "undetermined").all(axis=None)


def test_panels_are_recognised_and_show_tobacco_and_uv(load_labelled):
    catalog, table = load_labelled("msk_impact")

    calls = call_with_bundled_networks(catalog).loc[table.index]

    is_present = calls["call"] == "present"
    is_skin = table["oncotree_code"] == "SKCM"
    lungs = table.query("oncotree_code in ('LUAD', 'LUSC') and smoking_history != 'Unknown'")
    is_smoker = lungs["smoking_history"] != "Never"
    tobacco_aucs = [
        roc_auc_score(is_smoker, scores[lungs.index].astype(float))
        for scores in (calls["probability"]["tobacco"], catalog.sum())
    ]
    assert (calls["assay"] == "panel").all(axis=None)
    assert tobacco_aucs[0] > tobacco_aucs[1] + 0.03
    assert is_present["tobacco"][lungs.index][is_smoker].mean() > 0.27
    assert is_present["tobacco"][lungs.index][~is_smoker].mean() < 0.03
    assert is_present["UV"][is_skin].mean() > 0.55
    assert is_present["UV"][~is_skin].mean() < 0.006
    assert is_present["HRD"][lungs.index].mean() < 0.01


def test_formalin_spectra_get_no_call(load_labelled):
    catalog, table = load_labelled("ffpe")

    calls = sw.processes(catalog.loc[:, table["study"] != "genome"]).calls

    assert "present" not in set(calls["call"])
    assert calls["evidence"].str.contains("look like artefacts").mean() > 0.9


def test_platinum_is_found_in_treated_clones_alone(load_labelled):
    catalog, table = load_labelled("kucab2019")

    calls = get_calls(sw.processes(catalog), "platinum")

    is_treated = table["compound"].str.contains("platin")
    assert set(calls["assay"]) == {"genome"}
    assert (calls["call"][is_treated] == "present").sum() >= 7
    assert "present" not in set(calls["call"][~is_treated])


def test_unstable_tumors_are_found_in_undeclared_panels(load_case):
    result = sw.processes(load_case("msi-panel-taken-for-exome", "SBS96", "ID83"))

    calls = get_calls(result, "MMRD")["call"]
    assert (calls == "present").mean() > 0.9
    assert "absent" not in set(calls)


@pytest.mark.parametrize(
    ("case", "alphabets"),
    [
        ("slip-artefacts-false-mmrd", ["SBS96", "ID83"]),
        ("tumour-only-false-mmrd", ["SBS96", "ID83"]),
        ("inherited-junctions-false-hrd", ["SBS96", "ID83", "SV32"]),
    ],
)
def test_false_variant_calls_give_no_repair_deficiency(load_case, case, alphabets):
    calls = call_with_bundled_networks(*load_case(case, *alphabets))["call"]

    assert (calls[["HRD", "MMRD"]] != "present").all(axis=None)


def test_only_samples_with_germline_variants_are_flagged(load_case, data_directory):
    leaked_catalog = load_case("tumour-only-false-mmrd", "SBS96")[0]
    clean_catalog = sw.read_catalog(data_directory / "catalogs/breast560.SBS96.tsv.gz")

    calls = get_calls(sw.processes(leaked_catalog.join(clean_catalog)), "MMRD")

    is_flagged = calls["evidence"].str.contains("look like germline variants")
    assert is_flagged[leaked_catalog.columns].mean() > 0.9
    assert not is_flagged[clean_catalog.columns].any()


def test_contradicting_classes_give_undetermined(data_directory):
    _, is_deficient, _ = pcawg.build_process_labels()["HRD"]
    substitutions, indels = map(pcawg.load_genome_catalog, ("SBS96", "ID83"))
    deficient_indels = indels.loc[:, is_deficient].filter(like="Breast").iloc[:, :10]
    other_substitutions = substitutions.filter(like="Prost").iloc[:, :10]

    result = sw.processes(
        [other_substitutions.set_axis(deficient_indels.columns, axis=1), deficient_indels]
    )

    calls = get_calls(result, "HRD")
    reason = "the indels alone indicate it, but the substitutions alone exclude it"
    is_conflicting = calls["evidence"].str.contains(reason)
    assert is_conflicting.mean() > 0.7
    assert set(calls["call"][is_conflicting]) == {"undetermined"}


def test_doublets_alone_do_not_call_tobacco(data_directory):
    _, has_tobacco, _ = pcawg.build_process_labels()["tobacco"]

    result = sw.processes(pcawg.load_genome_catalog("DBS78").loc[:, has_tobacco], assay="genome")

    calls = get_calls(result, "tobacco")
    assert set(calls["call"]) == {"undetermined"}
    assert calls["evidence"].str.contains("have other causes too").any()


def test_tissue_makes_no_call_and_disagreement_with_refit_is_explained(load_labelled):
    catalog, table = load_labelled("msk_impact")
    catalog = catalog.loc[:, table["oncotree_code"] == "LUAD"].iloc[:, :150]
    refit = sw.refit(catalog, pcawg.load_reference_signatures("SBS96"), tissue="lung")

    calls = sw.processes(catalog, refit).calls

    is_present = calls["call"] == "present"
    assert is_present.equals(sw.processes(catalog).calls["call"] == "present")
    unconfirmed_calls = calls[is_present & (calls["signatures"] == "")]
    assert len(unconfirmed_calls) > 0
    assert unconfirmed_calls["evidence"].str.contains("unlike the refit").all()


def test_refit_that_finds_a_process_prevents_absent(data_directory):
    catalog = pcawg.load_genome_catalog("SBS96").filter(like="Prost").iloc[:, :5]
    mislabelled = pcawg.load_reference_signatures("SBS96")[["SBS1", "SBS5"]]

    result = sw.processes(catalog, mislabelled.rename(columns={"SBS5": "SBS7a"}), assay="genome")

    assert set(get_calls(sw.processes(catalog), "UV")["call"]) == {"absent"}
    assert set(get_calls(result, "UV")["call"]) == {"undetermined"}
    assert get_calls(result, "UV")["evidence"].str.contains("contradicts the refit").all()


def test_short_branches_of_phylogenies_are_not_taken_for_panels(load_labelled):
    calls = get_calls(sw.processes(load_labelled("normal_colon")[0]), "MMRD")

    assert "panel" not in set(calls["assay"])
    assert (calls["call"] == "present").mean() < 0.003


def test_mixed_cohort_gets_an_assay_for_each_sample(data_directory):
    catalogs = {
        "genome": pcawg.load_genome_catalog("SBS96").iloc[:, ::30],
        "exome": tcga.load_catalog("SBS96").iloc[:, ::60],
    }

    assays = get_calls(sw.processes(pd.concat(catalogs.values(), axis=1)), "UV")["assay"]

    for assay, catalog in catalogs.items():
        assert (assays[catalog.columns] == assay).mean() > 0.95
