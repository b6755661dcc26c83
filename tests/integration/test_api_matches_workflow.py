"""The Python API returns the same tables that the workflow publishes."""

import numpy as np
import pandas as pd
import pytest
from support.studies import write_config
from support.workflow import run_cli

import sigweave as sw
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.genome.sequence import pack_fasta
from sigweave.io.result_tables import read_table
from sigweave.results.tables import write_result_files
from sigweave.simulation.cohort import write_cohort

# SBS384 has no known signatures, so that its de novo signatures are matched with those of SBS96.
SIGNATURE_FILES = {alphabet: f"{alphabet}.csv" for alphabet in ALPHABETS if alphabet != "SBS384"}
STRUCTURAL_INPUTS = {"copy_number": "segments.tsv", "rearrangements": "junctions.bedpe"}


@pytest.fixture
def assert_published(tmp_path_factory):
    """A function that asserts that each file of a result equals the workflow's file as text."""

    def assert_files_equal(result, expected_directory):
        actual_directory = tmp_path_factory.mktemp("actual")
        write_result_files(result, actual_directory)
        actual_paths = list(actual_directory.rglob("*.*"))
        assert actual_paths
        for actual_path in actual_paths:
            expected_path = expected_directory / actual_path.relative_to(actual_directory)
            assert actual_path.read_text() == expected_path.read_text(), expected_path

    return assert_files_equal


def assert_table_matches_file(table, expected_path):
    expected = read_table(expected_path)
    actual = table.reset_index(drop=True).astype(expected.dtypes.to_dict())
    pd.testing.assert_frame_equal(actual, expected, atol=1e-4)


def write_doublets_and_insertions(path, genome, rng):
    """Write a variant table of 500 random doublets and insertions for samples T01 to T06."""
    rows = []
    with genome.open_reader() as fetch_bases:
        for position in range(1000, 5_000_000, 9973):
            ref = fetch_bases(genome.starts[0] + position - 1, 2)
            doublet = ref.translate(str.maketrans("ACGT", "GTAC"))
            insertion = ref + "CAT"[: rng.integers(1, 4)]
            sample = f"T0{rng.integers(1, 7)}"
            rows.append((sample, genome.names[0], position, ref, rng.choice([doublet, insertion])))
    table = pd.DataFrame(rows, columns=["sample", "chrom", "pos", "ref", "alt"])
    table.assign(gene=[f"G{position // 200_000}" for position in table["pos"]]).to_csv(path)


@pytest.fixture
def all_alphabets_directory(tmp_path):
    """A simulated study with variants and three random known signatures for every alphabet."""
    write_cohort(
        tmp_path,
        sample_count=6,
        mutation_count=1200,
        contig_count=3,
        contig_length=6_000_000,
        structural=True,
    )
    rng = np.random.default_rng(1)
    genome = pack_fasta(tmp_path / "genome.fa.gz", tmp_path / "packed")
    write_doublets_and_insertions(tmp_path / "extra_variants.csv", genome, rng)
    for alphabet, file_name in SIGNATURE_FILES.items():
        channels = ALPHABETS[alphabet].labels
        signatures = rng.dirichlet(np.ones(len(channels)), 3).T
        pd.DataFrame(signatures, channels, list("xyz")).to_csv(tmp_path / file_name)
    return tmp_path


def test_api_matches_workflow_for_every_alphabet(
    all_alphabets_directory, assert_published, monkeypatch
):
    monkeypatch.chdir(all_alphabets_directory)
    inputs = {
        "samples": "samples.tsv",
        "mutations": "extra_variants.csv",
        "alphabets": list(ALPHABETS),
        **STRUCTURAL_INPUTS,
    }
    genome_files = {"fasta": "genome.fa.gz", "genes": "genes.bed"}
    extraction_options = {"loss": "kl", "ranks": [2, 2], "replicates": 4}
    config_path = write_config(
        all_alphabets_directory,
        **inputs,
        reference=genome_files | {"signatures": list(SIGNATURE_FILES.values())},
        regions={"exclude": "islands.bed"},
        extraction=extraction_options,
        batches=1,
        assay="exome",
    )
    run_cli("run", config_path, "signatures", "exposures", "annotate")
    results_directory = all_alphabets_directory / "results"

    catalogs = sw.catalog(**inputs, **genome_files, exclude="islands.bed", assay="exome")

    assert_published(catalogs, results_directory / "catalogs")
    variant_fits = []
    for alphabet in ALPHABETS:
        assert catalogs[alphabet].sum().min() > 10
        reference_signatures = sw.read_signatures(SIGNATURE_FILES.get(alphabet, "SBS96.csv"))
        rescaled_signatures = sw.rescale(reference_signatures, catalogs)
        de_novo = sw.extract(catalogs[alphabet], known=rescaled_signatures, **extraction_options)
        assert_published(de_novo, results_directory / "signatures" / alphabet)
        assert de_novo.matches.equals(
            sw.match(de_novo, rescaled_signatures, catalog=catalogs[alphabet])
        )
        if alphabet not in SIGNATURE_FILES:
            continue
        fit = sw.refit(catalogs, reference_signatures)
        refit_directory = results_directory / "exposures" / alphabet
        assert_published(fit, refit_directory)
        if ALPHABETS[alphabet].input_kind == "mutations":
            attribution = sw.attribute(catalogs, fit)
            assert_table_matches_file(attribution, refit_directory / "mutations.tsv.gz")
            genes = sw.attribute(catalogs, fit, by="gene")
            if len(genes):  # the table's doublets and insertions have genes; the VCFs have none
                assert_table_matches_file(genes, refit_directory / "genes.tsv")
            assert (refit_directory / "genes.tsv").exists() == bool(len(genes))
            variant_fits.append(fit)

    annotated_paths = sw.annotate(catalogs, *variant_fits).values()
    assert len(annotated_paths) == 7
    for path in annotated_paths:
        assert path.read_bytes() == (results_directory / path).read_bytes()
    annotated = pd.read_csv("annotated/extra_variants.csv")
    assert annotated["sigweave_signature"].isin(list("xyz")).mean() > 0.9
    assert (results_directory / "exposures/ID83/genes.tsv").exists()


def test_api_matches_workflow_for_every_demo_stage(demo_directory, assert_published, monkeypatch):
    monkeypatch.chdir(demo_directory)
    genome_files = {"fasta": "genome.fa.gz", "genes": "genes.bed"}
    refit_options = {"assay": "genome", "aetiologies": "aetiologies.tsv"}
    reference_signatures = sw.read_signatures("signatures.tsv")
    sheet = pd.read_csv("samples.tsv", sep="\t", index_col="sample").drop(columns="path")

    catalogs = sw.catalog(
        samples="samples.tsv",
        fasta="genome.fa.gz",
        build="other",
        assay="genome",
        **STRUCTURAL_INPUTS,
    )
    structural_extractions = [sw.extract(catalogs[alphabet]) for alphabet in ("CN48", "SV32")]
    structural_fits = [
        sw.refit(catalogs, sw.read_signatures(f"signatures.{alphabet}.tsv"), assay="genome")
        for alphabet in ("CN48", "SV32")
    ]
    rescaled_signatures = sw.rescale(reference_signatures, catalogs, assay="genome")
    de_novo = sw.extract(catalogs["SBS96"], known=rescaled_signatures)
    fit = sw.refit(catalogs, reference_signatures, **refit_options)
    processes = sw.processes(catalogs, fit, *structural_fits, **refit_options)
    labels = sw.sigma(catalogs, de_novo.signatures, cross_validation=2000, **genome_files)
    features = sw.features(
        labels,
        regions={"islands": "islands.bed"},
        tracks={"timing": "timing.bedgraph"},
        **genome_files,
    )
    covariates = sw.covariates(
        catalogs, sheet, de_novo, *structural_extractions, fit, *structural_fits, processes, labels
    )
    loaded = sw.load("results")

    results_directory = demo_directory / "results"
    assert_published(catalogs, results_directory / "catalogs")
    assert_published(de_novo, results_directory / "signatures/SBS96")
    assert_published(fit, results_directory / "exposures/SBS96")
    assert_published(processes, results_directory / "processes")
    assert_published(labels, results_directory / "sigma")
    assert_published(features, results_directory / "sigma")
    assert_published(covariates, results_directory / "covariates")
    assert_table_matches_file(labels.mutations, results_directory / "sigma/mutations.tsv.gz")
    assert_table_matches_file(labels.clouds, results_directory / "sigma/clouds.tsv.gz")
    pd.testing.assert_frame_equal(loaded.catalogs["SBS96"], catalogs["SBS96"], check_names=False)
    pd.testing.assert_frame_equal(loaded.signatures["SBS96"], de_novo.signatures, atol=1e-9)
    pd.testing.assert_frame_equal(loaded.exposures["SBS96"], fit.exposures, check_dtype=False)

    table_by_plot = {
        "spectra": de_novo.signatures,
        "burden": catalogs.quality,
        "exposures": fit.exposures,
        "fit": fit.fit,
        "selection": de_novo.selection,
        "cloud_shares": labels.samples,
        "tumours_with": processes.calls,
        "rates": fit.exposures / 180,
        "regions": features.regions.query("feature == 'islands'"),
        "track": features.tracks,
        "covariates": loaded["covariates/tests.tsv"].query("source == 'refit SBS96'"),
        "gaps": labels.gaps,
        "strands": labels.strands,
        "sky_vs_clouds": labels.sky_vs_clouds,
        "cross_validation": labels.cross_validation,
        "transitions": labels.transitions,
        "relabelled": labels.relabelled,
        "cooccurrence": labels.cooccurrence,
    }
    for plot_name, table in table_by_plot.items():
        figure = getattr(sw.pl, plot_name)(table)
        assert any(axes.has_data() for axes in figure.axes), plot_name


@pytest.mark.parametrize(
    ("alphabet", "extraction_options"),
    [
        ("SBS96", {"loss": "KL"}),  # the range of ranks comes from a pilot extraction
        ("SBS1536", {"searches": 2, "ranks": [3, 3], "replicates": 4}),  # searched as SBS96
    ],
)
def test_extract_matches_workflow_on_real_matrix(
    data_directory, tmp_path, assert_published, alphabet, extraction_options
):
    matrix_path = data_directory / f"catalogs/breast21.{alphabet}.tsv.gz"
    config_path = write_config(tmp_path, catalog=str(matrix_path), extraction=extraction_options)
    run_cli("run", config_path, "signatures")

    de_novo = sw.extract(sw.read_catalog(matrix_path), **extraction_options)

    assert_published(de_novo, tmp_path / "results/signatures" / alphabet)
