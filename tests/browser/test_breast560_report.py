"""The report of the catalog of 560 breast cancer genomes."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect
from support.browser import download_sample_table, hover_over_mark, open_document
from support.report_data import load_report_data
from support.results import read_indexed_table
from support.studies import write_config
from support.workflow import run_cli

import sigweave as sw


@pytest.fixture(scope="module")
def results_directory(data_directory, tmp_path_factory):
    """A finished run, with a rank so high that some de novo signatures are unstable."""
    study_directory = tmp_path_factory.mktemp("breast560")
    clinical_table = pd.read_csv(data_directory / "clinical/breast560.tsv.gz", sep="\t")
    sheet = clinical_table[["sample", "age", "ER", "HER2"]].assign(cancer_type=clinical_table["ER"])
    sheet.to_csv(study_directory / "sheet.csv", index=False)
    config_path = write_config(
        study_directory,
        catalog=str(data_directory / "catalogs/breast560.SBS96.tsv.gz"),
        samples="sheet.csv",
        reference={"signatures": str(data_directory / "signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz")},
        extraction={"loss": "kl", "ranks": [16, 16], "replicates": 4},
        covariates={"adjust": []},  # the cancer type is a copy of ER
    )
    process = run_cli("run", config_path)
    (study_directory / "stdout.txt").write_text(process.stdout)
    return study_directory / "results"


@pytest.fixture
def report(page, results_directory):
    open_document(page, results_directory / "report.html")
    return page


def test_initial_viewport_shows_processes_and_warnings(report, results_directory):
    present_calls = sw.load(results_directory)["processes/calls.tsv"].query("call == 'present'")
    tumor_counts = present_calls["process"].value_counts()
    for process, title in (("APOBEC", "APOBEC"), ("HRD", "Homologous recombination")):
        row = report.locator("#process-summary tr", has_text=title)
        expect(row).to_be_in_viewport()
        expect(row).to_contain_text(f"{tumor_counts[process]} of 560")
    expect(report.locator("#findings .warnings")).to_be_in_viewport()


def test_findings_rank_signatures_and_omit_unstable_ones(report, results_directory):
    findings = report.inner_text("#findings > ul")
    carrier_counts = re.findall(r"SBS\w+(?: \([^)]*\))? in (\d+)", findings)
    assert len(carrier_counts) == 10
    assert carrier_counts == sorted(carrier_counts, key=int, reverse=True)

    stability = read_indexed_table(results_directory / "signatures/SBS96/stability.tsv")
    unstable_signatures = stability.query("silhouette < 0.8").index
    assert len(unstable_signatures) > 0
    assert [name for name in unstable_signatures if name in findings] == []


def test_unresolved_signatures_are_labelled_and_not_headlined(report, results_directory):
    matches = read_indexed_table(results_directory / "signatures/SBS96/matches.tsv")
    unresolved = matches.index[matches["verdict"] == "unresolved"]

    findings = report.inner_text("#findings > ul")

    assert f"{len(unresolved)} as unresolved. None is shown to be new." in findings
    assert f"{unresolved[0]} (unresolved)" in report.content()


def test_command_prints_processes_and_first_finding(report, results_directory):
    stdout = (results_directory.parent / "stdout.txt").read_text()
    assert "APOBEC" in stdout
    assert report.inner_text("#findings > ul").splitlines()[0] in stdout


def test_glossary_defines_specialist_terms(report):
    for term in ("Cloud, sky", "Alphabet", "Silhouette"):
        expect(report.locator("#glossary")).to_contain_text(term)


def test_methods_name_reference_without_markup_or_file_names(report):
    methods_text = report.inner_text("#methods-text")
    assert "refitted to COSMIC version 3.4 (GRCh37; Sondka et al. 2024)" in methods_text
    assert not re.search(r"`|\d more|\.tsv", methods_text)


def test_catalog_input_has_only_sections_with_figures(report):
    section_ids = report.eval_on_selector_all("section", "sections => sections.map(({id}) => id)")
    result_section_ids = section_ids[2:-2]  # without summary, sample table, methods and glossary
    assert result_section_ids == ["processes", "SBS96", "covariates", "quality"]
    for section_id in result_section_ids:
        assert report.locator(f"#{section_id} > figure").count() > 0, section_id
    for prefix in ("by_ER", "rates", "rates_by_type", "parts_of_"):
        assert report.locator(f"figure[data-name^='SBS96.{prefix}'] img").count() > 0, prefix


def search_samples(page, query):
    """Type `query`, and return the names of all selected samples."""
    page.fill("#search", query)
    return set(page.evaluate("selection.rows.map(row => cohort.sampleNames[row])"))


def test_search_selects_expected_samples(report, results_directory):
    results = sw.load(results_directory)
    intervals = results["exposures/SBS96/intervals.tsv"].query("call == 'found'")
    calls = results["processes/calls.tsv"]
    table = pd.read_csv(results_directory.parent / "sheet.csv", index_col=0).assign(
        **calls.pivot(index="sample", columns="process", values="call"),
        **pd.crosstab(intervals["sample"], intervals["signature"])[["SBS1", "SBS3", "SBS13"]],
        mutations=read_indexed_table(results_directory / "catalogs/quality.tsv")["mutations"],
        poor_fit=read_indexed_table(results_directory / "exposures/SBS96/fit.tsv")["poor_fit"],
        share=read_indexed_table(results_directory / "exposures/SBS96/shares.tsv")["SBS3"],
        probability=calls.query("process == 'HRD'").set_index("sample")["probability"],
    )
    expression_by_query = {
        "sbs1": "SBS1 == 1",
        "SBS13 or signature 3": "SBS13 == 1 or SBS3 == 1",
        "SBS3, er = positive age>60": "SBS3 == 1 and ER == 'positive' and age > 60",
        "SBS3 > 20%": "share > 0.2",
        "poor fit": "poor_fit",
        "HRD positive": "HRD == 'present'",
        "HRD ER-positive": "HRD == 'present' and ER == 'positive'",
        "HRD no APOBEC": "HRD == 'present' and APOBEC == 'absent'",
        "not HRD": "HRD == 'absent'",
        "process HRD undetermined": "HRD == 'undetermined'",
        "HRD>0.905": "probability > 0.905",
        "mismatch repair": "MMRD == 'present'",
        "ER+/HER2-": "ER == 'positive' and HER2 == 'negative'",
        "HER2 != positive": "HER2 == 'negative'",
        "ER missing": "ER.isna()",
        "age 40-60": "40 <= age <= 60",
        "mutations>10,000": "mutations > 10000",
        "fewer than 1k mutations": "mutations < 1000",
        "PD4107a, PD3851a": "index in ['PD4107a', 'PD3851a']",
        "PD41 -PD4107a": "index.str.contains('PD41') and index != 'PD4107a'",
    }
    for query, expression in expression_by_query.items():
        expected_samples = set(table.query(expression).index)
        assert expected_samples, query
        assert search_samples(report, query) == expected_samples, query


def test_search_explains_each_term_and_lists_nothing_if_one_is_invalid(report):
    message_by_term = {
        "BRCA1": "“BRCA1” was not recognised.",
        "ER": "“ER” needs a value.",
        "SBS3>0.2": "“SBS3>0.2” is ambiguous.",
        "APOBEC>20%": "“APOBEC>20%” is out of range",
        "age>6,0": "“>6,0” was not recognised.",
        "SBS17": "SBS17a",
    }
    for term, message in message_by_term.items():
        assert search_samples(report, f"HRD, {term}") == set(), term
        assert "Homologous recombination" in report.inner_text("#search-terms .condition")
        assert message in report.inner_text("#search-terms")
        assert "not understood" in report.inner_text("#table-status")


def test_ambiguous_value_offers_its_columns(report):
    assert search_samples(report, "age>60 positive") == set()
    choices = report.locator("#search-terms button")
    expect(choices).to_have_text(["ER: positive", "HER2: positive"])

    choices.last.click()

    assert set(download_sample_table(report).index) == search_samples(report, "age>60 HER2+")
    expect(report.locator("#search-terms li").last).to_contain_text("HER2: positive (52 tumours")


def test_probability_near_zero_or_one_is_displayed_as_bound(report):
    for query, expected_text in {"MMRD>0.9996": ">0.999", "MMRD<0.0001": "<0.001"}.items():
        report.fill("#search", query)
        assert set(report.locator("#sample-table td:nth-child(2)").all_inner_texts()) == {
            expected_text
        }

    report.click("#sample-table tbody a")

    row = report.locator(".process-calls tr", has_text="(MMRD)")
    expect(row.locator("td").nth(2)).to_have_text("<0.001")
    expect(row).to_contain_text("probability of <0.01")


def test_sorting_by_hidden_column_adds_it_and_persists_after_reload(report, results_directory):
    column_name = "SBS3 (HRD), %"
    report.select_option("#sort-column", column_name)
    report.reload()

    expect(report.locator("#sample-table th[aria-sort=descending]")).to_have_text(column_name)
    actual_percentages = download_sample_table(report)[column_name]
    assert actual_percentages.is_monotonic_decreasing
    fractions = read_indexed_table(results_directory / "exposures/SBS96/shares.tsv")["SBS3"]
    assert (actual_percentages - 100 * fractions).abs().max() < 0.06


@pytest.mark.parametrize(("group", "expected_sign"), [("ER: positive", -1), ("ER: negative", 1)])
def test_covariate_tooltip_shows_effect_direction(report, group, expected_sign):
    tooltip = hover_over_mark(report, "covariates.refit_SBS96", [group, "SBS3 (HRD)"])
    effect_size = float(re.search(r"Effect size: (\S+)", tooltip)[1])
    assert expected_sign * effect_size > 0.2


def test_signatures_share_colour_only_if_they_match(results_directory):
    data = load_report_data(results_directory)
    colours = data.get_colours("SBS96")
    known_names = read_indexed_table(results_directory / "exposures/SBS96/signatures.tsv").columns
    known_name_by_colour = {colours[name]: name for name in known_names}
    assert len(known_name_by_colour) == len(known_names) > 24

    best_matches = data.get_matches("SBS96").query("verdict == 'known'")["best_match"]
    for name in data.signatures["SBS96"]:
        assert known_name_by_colour.get(colours[name]) in (None, best_matches.get(name)), name


def test_exposures_lie_strictly_inside_their_intervals(results_directory):
    rows = sw.load(results_directory)["exposures/SBS96/intervals.tsv"].query("mutations > 0")
    assert len(rows) > 2000
    assert rows.query("not lower < mutations < upper").empty
