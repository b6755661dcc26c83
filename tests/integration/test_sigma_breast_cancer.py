"""SigMa on public breast cancer genomes, against published findings."""

import pandas as pd
import pytest

import sigweave as sw


@pytest.fixture
def breast_signatures(data_directory):
    cosmic = sw.read_signatures(data_directory / "signatures/COSMIC_v2_SBS_GRCh37.tsv.gz")
    return cosmic[[f"Signature_{number}" for number in (1, 2, 3, 5, 8, 13, 17)]]


def read_mutations(path):
    return pd.read_csv(path, sep="\t", dtype={"chrom": str})


def test_kataegis_in_113_genomes_has_apobec_context(data_directory, breast_signatures):
    mutations = read_mutations(data_directory / "variants/pcawg_breast113.snv.tsv.gz")

    result = sw.sigma(mutations, breast_signatures, starts=1)

    spectrum = result.class_spectra.query("`class` == 'kataegis'").set_index("channel")["mutations"]
    assert spectrum.filter(like="T[C").sum() > 0.8 * spectrum.sum()
    assert 0.4 < (result.samples["kataegis"] > 0).mean() < 0.8  # about half, in the 560 genomes
    assert result.chance["observed"]["dependent"] > 5 * result.chance["by_chance"]["dependent"]
    assert "Cloud_A" in result.signatures


def test_strand_asymmetries_in_21_genomes_match_literature(data_directory, breast_signatures):
    result = sw.sigma(
        read_mutations(data_directory / "variants/breast21.snv.tsv.gz"),
        breast_signatures,
        starts=2,
        fasta=data_directory / "reference/GRCh37.sparse_contexts.fa.gz",
        genes=data_directory / "annotation/transcripts.protein_coding.bed.gz",
        replication=data_directory / "replication/direction.mutationalpatterns.hg19.bed.gz",
    )

    table = result.strands.set_index(["kind", "signature"])
    apobec_rows = table.loc["replication"].loc[["Signature_2", "Signature_13"]]
    assert apobec_rows["ratio"].between(1.3, 1.8).all()
    assert (apobec_rows["q_value"] < 0.01).all()
    assert table.loc[("replication", "Signature_5"), "q_value"] > 0.05
    assert table.loc[("transcription", "Signature_8"), "upper"] < 1  # as COSMIC describes it
    is_tcw = result.mutations["channel"].str.match(r"T\[C>[TG]\][AT]")
    strand_counts = result.mutations.loc[is_tcw, "replication_strand"].value_counts()
    assert strand_counts["lagging"] / strand_counts["leading"] == pytest.approx(1.59, abs=0.01)
