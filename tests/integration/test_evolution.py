"""`evolution` on tumours of an independent simulator, on real tumours, and in the demo."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from support import evolving_tumors as simulator
from support.studies import write_config
from support.workflow import run_cli

import sigweave as sw
from sigweave.report.data import ReportData
from sigweave.report.sections.evolution import iter_evolution_items
from sigweave.report.warnings import iter_warnings
from sigweave.results.tables import write_result_files

BASE = simulator.TumorDesign(mutation_count=600, copy_numbers=simulator.ANEUPLOID)
APOBEC_SHARES = {"SBS4": 0.15, "SBS2": 0.25, "SBS13": 0.25, "SBS5": 0.3, "SBS1": 0.05}
DESIGNS = {
    "subclonal change": replace(BASE, subclonal_shares=APOBEC_SHARES, is_male=True),
    "early change": replace(BASE, early_shares=APOBEC_SHARES, copy_numbers=simulator.DOUBLED),
    "gains differ": replace(BASE, gained_shares=APOBEC_SHARES),
    "two subclones": replace(BASE, subclones=((0.55, 0.3), (0.2, 0.3)), depth=200),
    "tail": replace(BASE, subclones=(), tail_fraction=0.6),
    "overdispersed": replace(BASE, subclones=(), overdispersion=0.02),
    "purity low": replace(BASE, purity_error=0.8),
    "purity impossible": replace(BASE, purity=0.4, purity_error=2.5),
    "oxidation": replace(BASE, artefact_fraction=0.3, artefact_shares={"SBS45": 1}),
    "few": replace(BASE, mutation_count=10),
    "purity far too low": replace(BASE, purity=0.9, purity_error=0.3),
}
SAMPLES = {label: f"T{index:04d}" for index, label in enumerate(DESIGNS)}
TABLE_NAMES = ("samples", "clones", "exposures", "comparisons", "changes", "process_changes")


@pytest.fixture(scope="module")
def cosmic_path(data_directory):
    return data_directory / "signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz"


@pytest.fixture(scope="module")
def cosmic(cosmic_path):
    return sw.read_signatures(cosmic_path)


@pytest.fixture(scope="module")
def study(tmp_path_factory, cosmic):
    """The directory of the inputs, the true mutations, and the catalogs with their refit."""
    directory = tmp_path_factory.mktemp("evolution")
    truth = simulator.write_evolving_cohort(directory, DESIGNS.values(), cosmic, seed=3)
    catalogs = sw.catalog(
        directory / "mutations.tsv",
        samples=directory / "samples.tsv",
        copy_number=directory / "segments.tsv",
        assay="genome",
    )
    return directory, truth, (catalogs, sw.refit(catalogs, cosmic))


@pytest.fixture(scope="module")
def result(study):
    return sw.evolution(*study[2])


@pytest.fixture(scope="module")
def samples(result):
    return result.samples.set_axis([*DESIGNS])


def test_clones_are_counted_without_tail_overdispersion_or_damage(result, samples):
    expected = {"subclonal change": 2, "two subclones": 3, "tail": 1, "overdispersed": 1}
    assert samples["clone_count"][[*expected]].to_dict() == expected
    clones = result.clones.query("sample == @SAMPLES['two subclones'] and clone != 'tail'")
    np.testing.assert_allclose(clones["ccf"], [1, 0.55, 0.2], atol=0.03)


def test_mutations_get_true_timing_multiplicity_and_calibrated_probabilities(study, result):
    rows = result.mutations.merge(study[1], on=["sample", "chrom", "pos"])
    rows = rows[rows["true_timing"] != "artefact"]
    assert (rows["timing"] == rows["true_timing"]).mean() > 0.92
    assert (rows["multiplicity"] == rows["true_multiplicity"]).mean() > 0.97
    assert (rows["ccf"] - rows["true_ccf"]).abs().mean() < 0.06
    doubtful = rows[rows["subclonal_probability"].between(0.5, 0.9)]
    actual_fraction = (doubtful["true_timing"] == "subclonal").mean()
    assert doubtful["subclonal_probability"].mean() == pytest.approx(actual_fraction, abs=0.1)
    on_male_x = rows.query("sample == @SAMPLES['subclonal change'] and chrom == 'X'")
    clonal_ccfs = on_male_x["observed_ccf"][on_male_x["true_timing"] == "clonal"]
    assert clonal_ccfs.mean() == pytest.approx(1, abs=0.06)


def test_only_true_changes_are_significant(samples):
    changed = samples[samples["q_value"] < 0.05]
    assert changed["strongest_contrast"].to_dict() == {
        "subclonal change": "clonal_subclonal",
        "early change": "early_late",
    }


def test_exposures_hold_true_shares_and_sum_to_timed_mutations(result):
    rows = result.exposures.query("sample == @SAMPLES['subclonal change'] and signature == 'SBS2'")
    rows = rows.set_index("timing").loc[["clonal", "subclonal"]]
    assert (rows["lower"] < [0.05, 0.25]).all()
    assert (rows["upper"] > [0.05, 0.25]).all()
    assert rows["upper"]["clonal"] < rows["lower"]["subclonal"]
    expected = result.mutations.groupby("sample").size()
    np.testing.assert_allclose(
        result.exposures.groupby("sample")["mutations"].sum(), expected, atol=1
    )


def test_purity_is_kept_refitted_or_declined(samples):
    assert samples.loc["subclonal change", "purity"] == pytest.approx(0.7)
    assert samples.loc["purity low", "given_purity"] == 0.56
    assert samples.loc["purity low", "purity"] == pytest.approx(0.7, abs=0.03)
    reasons = samples["declined"].dropna().str.partition(":")[0]
    assert reasons.to_dict() == {
        "purity impossible": "purity contradicted",
        "few": "too few mutations",
        "purity far too low": "purity contradicted",
    }
    assert samples.loc[reasons.index, "p_value"].isna().all()


def test_damage_is_named_and_left_out(study, result, samples):
    assert samples["damage"].dropna().index.tolist() == ["oxidation"]
    artefacts = study[1].query("true_timing == 'artefact'")
    assert len(artefacts) > 50
    assert len(result.mutations.merge(artefacts, on=["sample", "chrom", "pos"])) <= 2


def test_threads_do_not_change_results(study, result):
    actual = sw.evolution(*study[2], threads=2)
    for name in (*TABLE_NAMES, "mutations"):
        pd.testing.assert_frame_equal(
            getattr(actual, name), getattr(result, name), check_exact=True
        )


def test_workflow_in_parts_and_its_loaded_run_match_the_api(study, result, cosmic_path):
    directory = study[0]
    config_path = write_config(
        directory,
        mutations="mutations.tsv",
        samples="samples.tsv",
        copy_number="segments.tsv",
        alphabets=["SBS96"],
        assay="genome",
        batches=3,
        reference={"signatures": str(cosmic_path)},
    )
    run_cli("run", config_path, "evolution", "--cores=2")

    run = sw.load(directory / "results")
    assert len([*directory.glob("results/logs/time_patients/*")]) > 1
    for name in TABLE_NAMES:
        expected = getattr(result, name).select_dtypes("number").astype(float)
        np.testing.assert_allclose(run[f"evolution/{name}.tsv"][expected.columns], expected, 1e-6)
    assert (
        run["evolution/mutations.tsv.gz"]["timing"].tolist() == result.mutations["timing"].tolist()
    )
    np.testing.assert_allclose(sw.evolution(run).clones["ccf"], result.clones["ccf"], atol=1e-3)


def test_maf_columns_give_the_same_timing(study, result, tmp_path):
    directory, truth, (_, fit) = study
    rows = truth[truth["sample"] == "T0000"]
    labels = rows["sbs96"].str
    columns = {
        "Tumor_Sample_Barcode": rows["sample"],
        "Chromosome": "chr" + rows["chrom"],
        "Start_Position": rows["pos"],
        "Reference_Allele": labels[2],
        "Tumor_Seq_Allele2": labels[4],
        "CONTEXT": labels[0] + labels[2] + labels[6],
        "t_alt_count": rows["alt_count"],
        "t_ref_count": rows["depth"] - rows["alt_count"],
    }
    pd.DataFrame(columns).to_csv(tmp_path / "calls.maf", sep="\t", index=False)
    sheet = pd.DataFrame({"Tumor purity": ["70%"], "Gender": ["M"]}, ["T0000"])

    actual = sw.evolution(
        sw.catalog(tmp_path / "calls.maf"), fit, sheet, copy_number=directory / "segments.tsv"
    )

    expected = result.mutations.query("sample == 'T0000'")
    pd.testing.assert_frame_equal(actual.mutations, expected)


def test_missing_inputs_are_named(study):
    catalogs, fit = study[2]
    with pytest.raises(sw.InputError, match="needs a column `purity`"):
        sw.evolution(catalogs, fit, pd.DataFrame({"age": [50]}, ["T0000"]))


def test_plots_draw_on_given_axes(result):
    figure = Figure()
    first, second = figure.subplots(2)
    assert sw.pl.clones(result.mutations, result.clones, "T0000", ax=first) is figure
    assert sw.pl.timing(result.exposures, "T0000", ax=second) is figure
    assert "Subclone, CCF 0.3" in " ".join(text.get_text() for text in first.get_legend().texts)
    assert [label.get_text()[:9] for label in second.get_xticklabels()][-1] == "Subclonal"


def test_private_mutations_of_relapses_differ_without_purity(tmp_path, cosmic):
    rng = np.random.default_rng(4)
    tables = []
    for patient in "ABCD":
        shared, primary, relapse = (
            simulator.simulate_evolving_tumor(replace(BASE, clonal_shares=shares), cosmic, rng)[0]
            for shares in ({"SBS5": 1}, {"SBS5": 1}, {"SBS5": 0.4, "SBS31": 0.6})
        )
        absent = relapse.assign(alt_count=0)
        tables.append(pd.concat([shared, primary, absent]).assign(sample=f"{patient}1"))
        tables.append(pd.concat([shared, relapse]).assign(sample=f"{patient}2"))
    pd.concat(tables).loc[:, :"depth"].to_csv(tmp_path / "m.tsv", sep="\t", index=False)
    catalogs = sw.catalog(tmp_path / "m.tsv", assay="genome")
    names = catalogs["SBS96"].columns
    sheet = pd.DataFrame({"patient": names.str[0]}, names)

    actual = sw.evolution(catalogs, sw.refit(catalogs, cosmic), sheet)

    assert (actual.samples["p_value"] < 1e-6).tolist() == [False, True] * 4
    row = actual.changes.set_index("signature").loc["SBS31"]
    assert (row["contrast"], row["patients"]) == ("shared_private", 4)
    assert [row["share_before"], row["share_after"]] == pytest.approx([0, 0.3], abs=0.05)
    pairs = actual.comparisons.query("signature == 'SBS31' and sample.isna()")
    expected = stats.ttest_rel(pairs["share_after"], pairs["share_before"]).pvalue
    assert row["p_value"] == pytest.approx(expected)


def test_tobacco_falls_and_apobec_rises_along_tracerx_trees(data_directory, cosmic):
    catalog = sw.read_catalog(data_directory / "evolution/tracerx91.clones.SBS96.tsv.gz")
    catalog = catalog.loc[:, catalog.columns < "CRUK0030"]
    fit = sw.refit(catalog, cosmic, assay="exome")
    sheet_path = data_directory / "evolution/tracerx91.trees.tsv.gz"

    actual = sw.evolution(catalog, fit, sheet_path, parent_column="parent")

    changes = actual.process_changes.query("contrast == 'parent_child' and q_value < 0.05")
    differences = changes.set_index("process")["difference"]
    assert differences["tobacco"] < -0.1 < 0.05 < differences["APOBEC"]
    (axes,) = sw.pl.tree(actual.samples, actual.exposures, "CRUK0001").axes
    paths = [path for layer in axes.collections[1:] for path in layer.get_paths()]
    total_length = sum((path.vertices[2::5, 0] - path.vertices[::5, 0]).sum() for path in paths)
    assert total_length == pytest.approx(catalog.filter(like="CRUK0001").sum(axis=None))


def test_aflatoxin_is_clonal_in_two_livers(data_directory, tmp_path, cosmic):
    table = pd.read_table(data_directory / "evolution/liver44.mutations.tsv.gz", dtype=str)
    table.query("sample in ['CHC1704T', 'CHC1754T']").to_csv(tmp_path / "m.csv", index=False)
    catalogs = sw.catalog(tmp_path / "m.csv")

    actual = sw.evolution(
        catalogs,
        sw.refit(catalogs, cosmic),
        data_directory / "evolution/liver44.samples.tsv.gz",
        copy_number=data_directory / "evolution/liver44.segments.tsv.gz",
    )

    rows = actual.comparisons.query("contrast == 'clonal_subclonal' and signature == 'SBS24'")
    assert rows.eval("share_before > 0.7 and share_after < 0.4 and p_value < 0.05").sum() == 2


def test_demo_recovers_timing_from_vcfs(demo_directory):
    results = sw.load(demo_directory / "results")
    expected = pd.read_table(demo_directory / "truth/timing.tsv")

    rows = results["evolution/mutations.tsv.gz"].merge(expected, on=["sample", "chrom", "pos"])

    assert len(rows) > 0.99 * len(expected)
    assert (rows["timing_x"] == rows["timing_y"]).mean() > 0.93
    assert (results["evolution/samples.tsv"]["clone_count"] == 2).mean() > 0.9
    assert "APOBEC rose" in results["findings.txt"]


def test_report_names_declined_samples_and_missing_inputs(demo_directory, result, tmp_path):
    run = sw.load(demo_directory / "results")
    write_result_files(result, tmp_path)
    files = run.files | {"evolution/samples.tsv": tmp_path / "samples.tsv"}
    warnings = " ".join(text for text, _ in iter_warnings(ReportData(files, run.provenance, {})))
    assert f"1 sample ({SAMPLES['few']}): too few mutations" in warnings
    assert re.search(rf"typical of DNA damage in \d+ samples? \({SAMPLES['oxidation']}", warnings)

    del files["evolution/samples.tsv"]
    (note,) = iter_evolution_items(ReportData(files, run.provenance, covariates={}))
    assert "needs a column `purity` in the sample sheet;" in note
