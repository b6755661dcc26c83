"""Each sample's assay, its size and its species, through the public functions."""

import numpy as np
import pandas as pd
import pytest

import sigweave as sw
from sigweave.catalogs.alphabets import ALPHABETS
from sigweave.config import Config
from sigweave.exposures.assays import AssayNames, get_human_context_fractions
from sigweave.genome import human, species
from sigweave.genome.sequence import pack_fasta
from sigweave.simulation.signatures import build_rule_signatures
from sigweave.stages import assays as assay_stage
from sigweave.stages.counting import gather_matrices

SEQUENCE = "".join(np.random.default_rng(1).choice(list("ACGT"), 50_000))
MUTATION_COUNT = 20  # in each of the samples A and B
SIGNATURES = build_rule_signatures()
COUNTS = pd.DataFrame(dict.fromkeys("AB", (SIGNATURES.mean(axis=1) * 3000).round()))


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    """Write the inputs to the working directory. All mutations are in the first 2,000 bases."""
    monkeypatch.chdir(tmp_path)
    rows = [
        (sample, "1", index + 1, SEQUENCE[index], "A" if SEQUENCE[index] != "A" else "C")
        for sample, start in (("A", 10), ("B", 50))
        for index in range(start, 2000, 2000 // MUTATION_COUNT)
    ]
    pd.DataFrame(rows, columns=["sample", "chrom", "pos", "ref", "alt"]).to_csv("calls.csv")
    (tmp_path / "genome.fa").write_text(f">1\n{SEQUENCE}\n")
    (tmp_path / "masked.fa").write_text(f">1\n{SEQUENCE}{'N' * 200_000}\n")
    (tmp_path / "sparse.fa").write_text(f">1\n{SEQUENCE[:2000]}{'N' * 998_000}\n")
    (tmp_path / "targets.bed").write_text("1\t0\t20000\n")
    (tmp_path / "excluded.bed").write_text("1\t15000\t25000\n")
    get_human_context_fractions("exome").to_csv("fractions.csv")
    (get_human_context_fractions("exome") * 40e6).to_csv("counts.csv")


@pytest.fixture
def inferred_samples(monkeypatch):
    """Infer every assay as an exome, and record the samples of each inference."""
    calls = []

    def infer_exomes(spectra, samples, genome_contexts):
        calls.append(list(samples))
        return pd.Series("exome", samples)

    monkeypatch.setattr(assay_stage, "infer_assay_kinds", infer_exomes)
    return calls


def count_mutations(fasta="genome.fa", **options):
    return sw.catalog("calls.csv", fasta=fasta, **options)


@pytest.mark.usefixtures("inferred_samples")
@pytest.mark.parametrize(
    ("options", "expected_assay", "expected_megabases"),
    [
        ({}, "exome", np.nan),
        ({"assay": "WGS"}, "genome", 0.05),
        ({"assay": "genome", "exclude": "excluded.bed"}, "genome", 0.04),
        ({"assay": "genome", "fasta": "masked.fa"}, "genome", 0.05),
        ({"assay": "genome", "fasta": "sparse.fa"}, "genome", 1),
        ({"assay": "exome", "exclude": "excluded.bed"}, "exome", np.nan),
        ({"assay": "exome", "keep": "targets.bed"}, "exome", 0.02),
        ({"assay": "Targeted"}, "panel", np.nan),
        ({"keep": "targets.bed"}, "panel", 0.02),
        ({"assay": "targets.bed"}, "panel", 0.02),
        ({"assay": "targets.bed", "fasta": "sparse.fa"}, "panel", 0.02),
        ({"assay": "targets.bed", "exclude": "excluded.bed"}, "panel", 0.015),
        ({"assay": "counts.csv"}, "exome", 40),
        ({"assay": "fractions.csv"}, "exome", np.nan),
    ],
    ids=str,
)
def test_rate_is_given_only_for_known_size(options, expected_assay, expected_megabases):
    quality = count_mutations(**options).quality

    assert list(quality["assay"]) == [expected_assay] * 2
    expected_rate = MUTATION_COUNT / expected_megabases
    np.testing.assert_allclose(quality["mutations_per_megabase"], expected_rate, rtol=1e-3)


def test_partial_fasta_gives_no_size_to_matrix(tmp_path, monkeypatch):
    monkeypatch.setattr(human, "CHROMOSOME_LENGTHS", {"GRCh37": (len(SEQUENCE),)})
    genome = pack_fasta("genome.fa", tmp_path / "packed")
    contexts = assay_stage.count_contexts(genome, assay_paths=["targets.bed"])
    cohort = gather_matrices([COUNTS], {}).cohort

    specified = AssayNames("genome", {"B": "targets.bed"})
    assays = assay_stage.determine_assays(cohort, contexts, specified)

    np.testing.assert_array_equal(assays.megabases, [3000, np.nan])
    assert list(assays.target_contexts.index) == ["B"]


def test_segments_have_no_mutation_rate():
    segments = pd.DataFrame(1, ALPHABETS["CN48"].labels, ["A", "C"])
    catalogs = gather_matrices([COUNTS, segments], {})

    quality = assay_stage.add_assays(
        catalogs, assay_stage.count_contexts(), "genome", {}, True
    ).quality

    assert quality["mutations_per_megabase"].isna().to_dict() == {"A": False, "B": False, "C": True}


def test_assay_is_inferred_once_for_all_stages(tmp_path, inferred_samples):
    (tmp_path / "sheet.csv").write_text("sample,assay\nA,PANEL\nB,\n")

    catalogs = count_mutations(samples="sheet.csv")
    refit = sw.refit(catalogs, SIGNATURES)
    calls = sw.processes(catalogs, refit).calls

    assert inferred_samples == [["B"]]
    assert list(catalogs.quality["assay_inferred"]) == [False, True]
    for table in (catalogs.quality, refit.fit, calls.groupby("sample").first()):
        assert list(table["assay"]) == ["panel", "exome"]


def test_processes_use_assay_of_refit_unless_overridden():
    refit = sw.refit(COUNTS, SIGNATURES, assay="panel")

    assert set(sw.processes(COUNTS, refit).calls["assay"]) == {"panel"}
    calls = sw.processes(COUNTS, refit, assay={"B": "genome"}).calls
    assert list(calls.groupby("sample")["assay"].first()) == ["panel", "genome"]


def test_panel_is_rescaled_as_exome():
    actual = sw.rescale(SIGNATURES, COUNTS, assay="panel")

    assert actual.equals(sw.rescale(SIGNATURES, COUNTS, assay="exome"))
    assert not np.allclose(actual, SIGNATURES)


def test_spectrum_flags_are_appended(monkeypatch):
    flag_masks = {"tumor_only": pd.Series({"B": True})}
    monkeypatch.setattr(assay_stage, "flag_samples", lambda spectra, assays: flag_masks)

    assert list(count_mutations().quality["flags"]) == ["tiny", "tiny tumor_only"]


@pytest.mark.parametrize(
    ("reference", "expected"),
    [
        ({"signatures": "COSMIC_v3.4_mm10"}, False),
        ({"signatures": ["ffpe.tsv", "data/COSMIC_v3.4_SBS_rn6.txt"]}, False),
        ({"build": "GRCm39"}, False),
        ({"build": "non_human"}, False),
        ({"signatures": "mm10/COSMIC_v3.4_SBS96_GRCh38_exome.txt", "build": "other"}, True),
        ({"signatures": "pattern6.tsv"}, True),
    ],
)
def test_species_is_read_from_names(reference, expected):
    assert Config.from_mapping({"reference": reference}).reference.is_human == expected


def test_rodent_fasta_is_flagged_and_not_inferred(monkeypatch, inferred_samples):
    monkeypatch.setitem(species._CHROMOSOME_LENGTHS, "mm10", (len(SEQUENCE),))

    quality = count_mutations().quality

    assert not inferred_samples
    assert set(quality["assay"]) == {"genome"}
    assert set(quality["flags"]) == {"tiny non_human"}


def test_species_of_signatures_reaches_process_stage(monkeypatch):
    monkeypatch.setattr("sigweave.api.processes.call_processes", lambda _, assays, *__: assays)
    SIGNATURES.to_csv("signatures_mm10.csv")
    signatures = sw.read_signatures("signatures_mm10.csv")

    assert sw.processes(COUNTS, SIGNATURES).is_human
    assert not sw.processes(COUNTS, signatures).is_human
    assert not sw.processes(COUNTS, sw.refit(COUNTS, signatures)).is_human
