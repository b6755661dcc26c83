"""Tables that give each substitution's context: without a FASTA, and against one."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sigweave as sw
from sigweave.genome.sequence import reverse_complement

SEQUENCE = "".join(np.random.default_rng(1).choice(list("ACGT"), 600))


@pytest.fixture(scope="module")
def fasta(tmp_path_factory):
    path = tmp_path_factory.mktemp("genome") / "genome.fa"
    path.write_text(f">1\n{SEQUENCE}\n")
    return path


def simulate_table(rng, max_length=1, flank_length=2):
    """Return substitutions of up to `max_length` bases, some adjacent, with forward contexts."""
    rows = []
    for start in rng.choice(np.arange(12, 580, max_length), 80, replace=False):
        end = start + rng.integers(1, max_length + 1)
        ref = SEQUENCE[start:end]
        alt = "".join(rng.choice([base for base in "ACGT" if base != old]) for old in ref)
        context = SEQUENCE[start - flank_length : end + flank_length]
        rows.append((rng.choice(["A", "B"]), "1", start + 1, ref, alt, context))
    return pd.DataFrame(rows, columns=["sample", "chrom", "pos", "ref", "alt", "CONTEXT"])


def add_labels(table):
    """Replace the contexts of single substitutions with labels on the pyrimidine's strand."""

    def format_label(context, alt):
        if context[2] in "AG":
            context, alt = reverse_complement(context), reverse_complement(alt)
        return f"{context[1]}[{context[2]}>{alt}]{context[3]}"

    labels = [*map(format_label, table["CONTEXT"], table["alt"], strict=True)]
    return table.drop(columns="CONTEXT").assign(sbs96=labels)


def count_table(directory, table, **options):
    table.to_csv(directory / "calls.tsv", sep="\t", index=False)
    return sw.catalog(directory / "calls.tsv", assay="genome", **options)


@settings(max_examples=8, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    seed=st.integers(0, 10**6),
    flank_length=st.sampled_from([2, 5, 10]),
    doublets=st.sampled_from(["keep", "separate"]),
)
def test_contexts_give_the_catalogs_of_the_fasta(tmp_path, fasta, seed, flank_length, doublets):
    table = simulate_table(np.random.default_rng(seed), 3, flank_length)
    options = {"alphabets": ["SBS96", "SBS1536", "DBS78"], "doublets": doublets}
    expected = count_table(tmp_path, table.drop(columns="CONTEXT"), fasta=fasta, **options)

    actual = count_table(tmp_path, table.assign(CONTEXT=table["CONTEXT"].str.lower()), **options)

    for alphabet, counts in expected.counts.items():
        assert counts.any(axis=None)
        pd.testing.assert_frame_equal(actual[alphabet], counts)
    pd.testing.assert_frame_equal(actual.ledger, expected.ledger)


@pytest.mark.parametrize("has_fasta", [False, True])
@pytest.mark.parametrize("form", ["pyrimidine trinucleotide", "label", "label without alleles"])
def test_contexts_on_the_pyrimidine_strand_are_turned(tmp_path, fasta, form, has_fasta):
    table = simulate_table(np.random.default_rng(1))
    expected = count_table(tmp_path, table.drop(columns="CONTEXT"), fasta=fasta)
    table = add_labels(table)
    if form == "pyrimidine trinucleotide":
        table["trinucleotide"] = table.pop("sbs96").str.replace(r"\[|>.\]", "", regex=True)
    elif form == "label without alleles":
        table = table.drop(columns=["ref", "alt"])

    actual = count_table(tmp_path, table, fasta=fasta if has_fasta else None)

    pd.testing.assert_frame_equal(actual["SBS96"], expected["SBS96"])
    knows_strands = has_fasta or "ref" in table
    assert (list(actual.mutations["ref"]) == list(expected.mutations["ref"])) == knows_strands
    assert ("DBS78" in actual.cohort.spectra) == knows_strands
    assert ("ID83" in actual.cohort.spectra) == has_fasta


def test_context_that_disagrees_with_the_fasta_is_a_ref_mismatch(tmp_path, fasta):
    table = simulate_table(np.random.default_rng(1))
    context = table.loc[0, "CONTEXT"]
    table.loc[0, "CONTEXT"] = reverse_complement(context[0]) + context[1:]
    table.loc[1, "CONTEXT"] = "NA"

    with_fasta = count_table(tmp_path, table, fasta=fasta).ledger.sum()
    without_fasta = count_table(tmp_path, table).ledger.sum()

    assert (with_fasta["ref_mismatch"], with_fasta["counted"]) == (1, 79)
    assert without_fasta["ref_mismatch"] == 0
    assert without_fasta["unknown_context"] >= 1


def test_label_of_another_substitution_is_a_ref_mismatch(tmp_path):
    columns = {"sample": "A", "chrom": "chr1", "pos": [10, 20, 30], "ref": "G", "alt": "A"}
    table = pd.DataFrame(columns | {"sbs96": ["A[C>T]G", "A[C>G]G", "A[T>C]G"]})

    catalogs = count_table(tmp_path, table)

    assert catalogs.ledger.loc["A", "ref_mismatch"] == 2
    assert catalogs["SBS96"].loc["A[C>T]G", "A"] == 1


def test_indels_count_towards_the_burden_without_a_fasta(tmp_path):
    table = simulate_table(np.random.default_rng(1))
    table.loc[80] = ["A", "1", 590, "AC", "-", "TTTTTGACTTTTT"]
    table.loc[81] = ["A", "1", 595, "-", "G", "NA"]

    classes = count_table(tmp_path, table).classes

    assert list(classes.loc["A", ["deletion", "insertion"]]) == [1, 1]


@pytest.mark.parametrize(
    ("change_table", "options", "message"),
    [
        (lambda table: table.drop(columns="CONTEXT"), {}, "no column gives the bases around"),
        (lambda table: table.assign(CONTEXT="exonic"), {}, "no column gives the bases around"),
        (lambda table: table.assign(CONTEXT="AAAAA"), {}, "the context contradicts"),
        (lambda table: table.assign(chrom="scaffold_9"), {}, "a chromosome of a usual name"),
        (lambda table: table, {"alphabets": "ID83"}, "ID83 needs the genome"),
        (lambda table: table, {"keep": "a.bed"}, "`regions.keep` needs the genome"),
        (lambda table: table, {"filters": {"germline": "a.vcf"}}, "germline` needs the genome"),
        (add_labels, {"alphabets": "SBS1536"}, "SBS1536 needs the genome"),
        (
            lambda table: add_labels(table).drop(columns=["ref", "alt"]),
            {"alphabets": "DBS78"},
            "DBS78 needs the genome",
        ),
        (
            lambda table: table.drop(columns=["ref", "alt", "CONTEXT"]).assign(sbs96="C>T"),
            {},
            "line 2: 'C>T' is not a label",
        ),
    ],
)
def test_what_needs_the_genome_says_so(tmp_path, change_table, options, message):
    table = change_table(simulate_table(np.random.default_rng(1)))

    with pytest.raises(sw.InputError, match=message):
        count_table(tmp_path, table, **options)


def test_recurrent_calls_are_found_without_a_fasta(tmp_path):
    table = simulate_table(np.random.default_rng(1))
    table = pd.concat([table, table[:5].assign(sample="C")])

    ledger = count_table(tmp_path, table, filters={"max_carriers": 0.5}).ledger

    assert ledger["recurrent"].sum() == 10
