"""`sigweave page` shows only current results, and destroys nothing that the user wrote."""

import datetime
import re
import shutil

import pytest
from support.environment import SHARED_DIRECTORY, require
from support.results import read_published_files
from support.studies import write_config
from support.workflow import run_cli

import sigweave as sw
from sigweave.simulation.cohort import write_cohort

CONFIG = {"catalog": "counts.tsv", "assay": "genome", "reference": {"signatures": "known.tsv"}}
RELEASED_PAGE_PATH = SHARED_DIRECTORY / "released/4893fb7/results/samples/PD4006a.html"


@pytest.fixture(scope="module")
def finished_study(tmp_path_factory):
    """A study of a count matrix, with its report and the page of T01."""
    cohort_directory = tmp_path_factory.mktemp("cohort")
    write_cohort(cohort_directory, 3, 600, contig_count=3, contig_length=6_000_000)
    catalogs = sw.catalog(
        samples=cohort_directory / "samples.tsv", fasta=cohort_directory / "genome.fa.gz"
    )
    directory = tmp_path_factory.mktemp("finished")
    catalogs["SBS96"].to_csv(directory / "counts.tsv", sep="\t")
    shutil.copy(cohort_directory / "truth/signatures.tsv", directory / "known.tsv")
    config_path = write_config(directory, **CONFIG)
    run_cli("run", config_path)
    run_cli("page", config_path, "T01")
    return directory


@pytest.fixture
def config_path(finished_study, tmp_path):
    return shutil.copytree(finished_study, tmp_path / "copy") / "config.yaml"


@pytest.fixture
def page_path(config_path):
    return config_path.parent / "results/samples/T01.html"


def read_undated_page(page_path):
    return re.sub(r"<time>.*?</time>|sha256=\w+", "", page_path.read_text())


def test_page_shows_generation_date(config_path, page_path):
    start_date = datetime.date.today()

    run_cli("page", config_path, "T01")

    match = re.search(r"Generated on <time>(.*?)</time>", page_path.read_text())
    assert start_date <= datetime.date.fromisoformat(match[1]) <= datetime.date.today()


def test_run_warns_only_about_outdated_pages(config_path, page_path):
    page_path.with_name("notes.html").write_text("user content")
    write_config(config_path.parent, **CONFIG, batches=2)  # changes no result
    assert "outdated" not in run_cli("run", config_path, "catalogs").stderr

    write_config(config_path.parent, **CONFIG, exposures={"exclude": "Oxidation"})
    assert "are outdated: T01.html. Renew" in run_cli("run", config_path, "catalogs").stderr

    assert "outdated: T01.html" not in run_cli("page", config_path, "T01").stderr
    assert "outdated" not in run_cli("run", config_path, "catalogs").stderr


def test_page_renews_report_that_it_outdates(config_path):
    results_directory = config_path.parent / "results"
    old_report = sw.load(results_directory)["report.html"]
    write_config(config_path.parent, **CONFIG, exposures={"exclude": "Oxidation"})

    process = run_cli("page", config_path, "T02")

    assert sw.load(results_directory)["report.html"] != old_report
    assert "are outdated: T01.html. Renew" in process.stderr


@pytest.mark.parametrize("text", ["</html>", "-->\n"])  # an edit before or after the record
def test_page_does_not_overwrite_edited_page(config_path, page_path, text):
    head, _, tail = page_path.read_text().rpartition(text)
    page_path.write_text(f"{head}{text}<p>A note</p>{tail}")
    expected_files = read_published_files(config_path.parent / "results")

    process = run_cli("page", config_path, "T02", "T01", check=False)

    assert process.returncode == 2
    assert "T01.html. Move them" in process.stderr
    assert read_published_files(config_path.parent / "results") == expected_files


@pytest.mark.parametrize("has_cache", [True, False])
def test_page_does_not_show_edited_table(config_path, page_path, has_cache):
    expected_page = read_undated_page(page_path)
    page_path.unlink()
    table_path = config_path.parent / "results/catalogs/SBS96.tsv"
    edited_text = re.sub(r"\t\d+\t", "\t999\t", table_path.read_text())
    table_path.write_text(edited_text)
    if not has_cache:
        shutil.rmtree(config_path.parent / "results/.work")

    run_cli("page", config_path, "T01")

    assert read_undated_page(page_path) == expected_page
    assert table_path.read_text() == edited_text
    assert (config_path.parent / "results/report.html").exists()


def test_page_of_earlier_release_is_reported_and_kept(config_path, page_path):
    require(RELEASED_PAGE_PATH.is_file(), "the study in ../shared/released/4893fb7")
    shutil.copyfile(RELEASED_PAGE_PATH, page_path)

    assert "are outdated: T01.html" in run_cli("run", config_path, "catalogs").stderr
    process = run_cli("page", config_path, "T01")

    (backup_path,) = page_path.parent.glob("earlier-*/T01.html")
    assert backup_path.read_bytes() == RELEASED_PAGE_PATH.read_bytes() != page_path.read_bytes()
    assert str(backup_path) in process.stdout
