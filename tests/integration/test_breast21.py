"""The 21 breast cancer genomes against published results."""

import shutil

import pytest
from support.results import read_indexed_table
from support.studies import write_config
from support.workflow import run_cli

import sigweave as sw
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.catalogs.matrices import read_catalog
from sigweave.extraction.extract import extract_signatures
from sigweave.extraction.method import ExtractionMethod
from sigweave.io.result_tables import read_table

MUTATIONS_PATH = "variants/breast21.snv.tsv.gz"
FASTA_PATH = "reference/GRCh37.sparse_contexts.fa.gz"
GENES_PATH = "annotation/transcripts.protein_coding.bed.gz"
SUBSTITUTION_COUNT = 183_916


def read_expected_catalog(data_directory, alphabet):
    return read_catalog(data_directory / f"known_answers/breast21/{alphabet}.tsv.gz")


def count_catalogs(data_directory, doublets):
    """Return the catalogs of all small-mutation alphabets, for this `doublets` setting."""
    names = [name for name, alphabet in ALPHABETS.items() if alphabet.input_kind == "mutations"]
    return sw.catalog(
        data_directory / MUTATIONS_PATH,
        fasta=data_directory / FASTA_PATH,
        genes=data_directory / GENES_PATH,
        alphabets=names,
        doublets=doublets,
    )


@pytest.fixture(scope="module")
def results_directory(data_directory, tmp_path_factory):
    """The published results of a run with `preset: paper`."""
    study_directory = tmp_path_factory.mktemp("breast21")
    config_path = write_config(
        study_directory,
        preset="paper",
        mutations=[str(data_directory / MUTATIONS_PATH)],
        reference={"fasta": str(data_directory / FASTA_PATH)},
    )
    run_cli("run", config_path, "signatures", "sigma")
    shutil.rmtree(study_directory / "results/.work")
    return study_directory / "results"


@pytest.fixture(scope="module")
def catalogs_with_separate_doublets(data_directory):
    return count_catalogs(data_directory, doublets="separate")


def test_paper_preset_reproduces_published_results(data_directory, results_directory):
    catalog = read_indexed_table(results_directory / "catalogs/SBS96.tsv")
    selection = read_table(results_directory / "signatures/SBS96/selection.tsv")
    mutations = read_table(results_directory / "sigma/mutations.tsv.gz")

    assert catalog.equals(read_expected_catalog(data_directory, "SBS96"))
    assert list(selection.query("selected")["rank"]) == [4]
    assert (mutations["region"] == "cloud").sum() == 24_486


def test_contexts_give_the_catalog_and_labels_of_the_fasta(
    data_directory, catalogs_with_separate_doublets
):
    catalogs = sw.catalog(data_directory / MUTATIONS_PATH, alphabets=["SBS96", "SBS1536", "DBS78"])
    cosmic = sw.read_signatures(data_directory / "signatures/COSMIC_v2_SBS_GRCh37.tsv.gz")
    signatures = cosmic[[f"Signature_{number}" for number in (1, 2, 3, 13)]]

    actual, expected = (
        sw.sigma(result.mutations[:20_000], signatures, starts=1).mutations
        for result in (catalogs, catalogs_with_separate_doublets)
    )

    for alphabet, counts in catalogs.counts.items():
        assert counts.equals(catalogs_with_separate_doublets[alphabet])
    assert actual.astype("str").equals(expected.astype("str"))


def test_substitution_catalogs_match_expected_counts(data_directory):
    catalogs = count_catalogs(data_directory, doublets="keep")

    for alphabet in ("SBS6", "SBS1536"):
        assert catalogs[alphabet].equals(read_expected_catalog(data_directory, alphabet))
    differences = catalogs["SBS384"] - read_expected_catalog(data_directory, "SBS384")
    reclassified_count = differences.abs().sum().sum() / 2  # each one changes two channels
    assert reclassified_count < 0.001 * SUBSTITUTION_COUNT


def test_separate_doublets_move_from_sbs96_to_dbs78(
    data_directory, catalogs_with_separate_doublets
):
    sbs96 = catalogs_with_separate_doublets["SBS96"]
    dbs78 = catalogs_with_separate_doublets["DBS78"]

    assert sbs96.sum().sum() == 181_999
    assert dbs78.sum().sum() == 930
    assert (dbs78 <= read_expected_catalog(data_directory, "DBS78")).all().all()


def test_mixed100_yields_kataegis_signature(catalogs_with_separate_doublets):
    catalog = catalogs_with_separate_doublets["MIXED100"]

    scan = extract_signatures(catalog.to_numpy(), ExtractionMethod("kl"), replicate_count=100)

    peak_channels = catalog.index[scan.solution.factors.signatures.argmax(axis=1)]
    assert "kataegis" in peak_channels
