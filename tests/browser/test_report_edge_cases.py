"""Reports of studies with markup in names, or with almost no data."""

from xml.etree import ElementTree

import pandas as pd
from playwright.sync_api import expect
from support.browser import get_open_sample_name, open_document, open_sample
from support.results import read_indexed_table
from support.studies import write_config
from support.workflow import run_cli

# HTML, matplotlib's mathtext and format fields, all of which must be displayed literally.
MARKUP_SAMPLE_NAME = '<img src=x onerror=alert(1)></script>$a^$ "q" {x}'
MARKUP_SIGNATURE_NAME = "<i>$\\x$"
MARKUP_GROUP_NAME = "<b>$x$"


def test_markup_in_names_is_displayed_literally(study_directory, page):
    sheet_path = study_directory / "samples.tsv"
    sheet = pd.read_csv(sheet_path, sep="\t")
    sheet = sheet.replace({"T01": MARKUP_SAMPLE_NAME, "T02": "007", "edited": MARKUP_GROUP_NAME})
    sheet.to_csv(sheet_path, sep="\t", index=False)
    signatures_path = study_directory / "signatures.tsv"
    signatures = pd.read_csv(signatures_path, sep="\t", index_col=0)
    # matplotlib's legends omit labels with a leading underscore by default.
    signatures = signatures.rename(
        columns={"Deamination": MARKUP_SIGNATURE_NAME, "Oxidation": "_o"}
    )
    signatures.to_csv(signatures_path, sep="\t")
    config_path = write_config(
        study_directory,
        samples="samples.tsv",
        reference={"fasta": "genome.fa.gz", "signatures": "signatures.tsv"},
        sigma={"signatures": "reference"},
        batches=1,
        preset="paper",
        extraction={"ranks": [2, 2]},
    )
    run_cli("run", config_path)
    run_cli("page", config_path, MARKUP_SAMPLE_NAME)

    results_directory = study_directory / "results"
    sigma_signatures = read_indexed_table(results_directory / "sigma/signatures.tsv")
    assert list(sigma_signatures) == list(signatures)[:5]  # the cohort lacks the last two
    mutations = pd.read_csv(results_directory / "sigma/mutations.tsv.gz", sep="\t", dtype=str)
    assert MARKUP_SAMPLE_NAME in set(mutations["sample"])
    svg = ElementTree.parse(results_directory / "figures/SBS96.known_exposures.svg")
    assert {MARKUP_SIGNATURE_NAME, "_o", MARKUP_GROUP_NAME, "007"} <= set(svg.getroot().itertext())

    open_document(page, results_directory / "report.html")
    page.fill("#search", f"{MARKUP_GROUP_NAME} <i>")
    expect(page.locator("#search-terms .condition")).to_contain_text(MARKUP_GROUP_NAME)
    expect(page.locator("#search-terms .problem")).to_contain_text("<i>")
    assert page.locator("b, i").count() == 0
    page.fill("#search", "onerror")
    page.click("#sample-table tbody tr")
    assert get_open_sample_name(page) == MARKUP_SAMPLE_NAME
    page.reload()
    assert get_open_sample_name(page) == MARKUP_SAMPLE_NAME
    assert page.locator("b, i, img[src=x]").count() == 0
    assert MARKUP_SIGNATURE_NAME in page.locator("#sample-content text").all_text_contents()

    (standalone_path,) = (results_directory / "samples").iterdir()
    open_document(page, standalone_path)
    assert get_open_sample_name(page) == MARKUP_SAMPLE_NAME


def test_report_handles_empty_sample_and_no_clouds(study_directory, page):
    vcf_path = study_directory / "vcf/T02.vcf"
    vcf_lines = vcf_path.read_text().splitlines(keepends=True)
    vcf_path.write_text("".join(line for line in vcf_lines if line.startswith("#")))
    (study_directory / "samples.tsv").write_text("sample,path\nT01,vcf/T01.vcf\nT02,vcf/T02.vcf\n")
    config_path = write_config(
        study_directory,
        samples="samples.tsv",
        reference={"fasta": "genome.fa.gz", "genes": "genes.bed"},
        features={"tracks": {"timing": "timing.bedgraph"}},
        sigma={"threshold": 1, "cross_validation": [1]},
        batches=1,
    )
    run_cli("run", config_path)

    open_document(page, study_directory / "results/report.html")
    expect(page.locator("#findings")).to_contain_text("No substitution lies in a cloud")
    expect(page.locator(".warnings")).to_contain_text("T02")
    open_sample(page, "T02")
    expect(page.locator("#sample-content")).to_contain_text("no mutations to plot")

    page.go_back()
    expect(page.locator("#cohort")).to_be_visible()
    for section_text in page.locator("section").all_inner_texts():
        assert len(section_text.splitlines()) > 1, f"section has only a heading: {section_text}"
