"""Small variant files on a small genome, and summaries of what is read from them."""

import pytest

from sigweave.genome.sequence import pack_fasta
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.calls import CallFilters
from sigweave.variants.normalise import normalise_variants
from sigweave.variants.reading import read_calls

# Position: 1        10        20        30
CONTIG_1 = "GACGTACCATTTGACACACAGNCTTGAGGC"
MAF_HEADER = (
    "Tumor_Sample_Barcode Chromosome Start_Position Reference_Allele Tumor_Seq_Allele1"
    " Tumor_Seq_Allele2"
)
ICGC_HEADER = (
    "icgc_donor_id icgc_sample_id chromosome chromosome_start reference_genome_allele"
    " mutated_to_allele"
)
PLAIN_HEADER = "sample chrom pos ref alt"


@pytest.fixture(scope="module")
def small_genome(tmp_path_factory):
    """The contigs 1 (`CONTIG_1`), MT and 2 (ACGT 50 times), from an irregularly written FASTA."""
    directory = tmp_path_factory.mktemp("genome")
    (directory / "genome.fa").write_text(
        f">1 a>b\n{CONTIG_1[:12].lower()}\r\n{CONTIG_1[12:]}\n>MT\nACGTACGT\n>2\n{'ACGT' * 50}"
    )
    return pack_fasta(directory / "genome.fa", directory / "packed")


@pytest.fixture
def variant_loader(tmp_path, small_genome):
    """A function that writes `contents` to P1.0.vcf, P1.1.vcf and so on, and normalises them.

    With `sample=""` the files name their samples. `filters` are the fields of `CallFilters`.
    """

    def load_variants(*contents, sample="S", tumor="", regions=None, **filters):
        sources = []
        for file_index, content in enumerate(contents):
            path = tmp_path / f"P1.{file_index}.vcf"
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
            sources.append(SampleFile(str(path), sample, tumor))
        calls = read_calls(sources, CallFilters(**filters))
        variants = normalise_variants(calls, small_genome, regions)
        assert_ledger_balances(variants)
        return variants

    return load_variants


def format_tsv(*lines):
    """Return space-separated `lines` as tab-separated text."""
    return "".join(line.replace(" ", "\t") + "\n" for line in lines)


def format_vcf(*records, columns="", meta=()):
    """Return a VCF of `records`, each `chrom pos ref alt [filter [info [format cells...]]]`.

    `columns` holds the space-separated sample names, and `meta` further header lines.
    """
    lines = []
    for record in records:
        chrom, pos, ref, alt, *optional_fields = record.split(" ")
        default_fields = ["PASS", "."][len(optional_fields) :]
        lines.append(" ".join([chrom, pos, ".", ref, alt, ".", *optional_fields, *default_fields]))
    header = "#CHROM POS ID REF ALT QUAL FILTER INFO"
    if columns:
        header += f" FORMAT {columns}"
    meta_text = "".join(f"{line}\n" for line in ("##fileformat=VCFv4.2", *meta))
    return meta_text + format_tsv(header, *lines)


def assert_ledger_balances(variants):
    """Assert that every allele read has one outcome, and every counted allele one kind."""
    ledger = variants.ledger
    assert (ledger["read"] == ledger.drop(columns="read").sum(axis=1)).all()
    assert (ledger["counted"] == variants.classes.sum(axis=1)).all()


def format_mutations(variants):
    """Return the mutations as strings such as 3C>A."""
    return [f"{row.pos}{row.ref}>{row.alt}" for row in variants.mutations.itertuples()]


def count_outcomes(variants):
    """Return the non-zero totals of the ledger's columns, except `read`."""
    totals = variants.ledger.drop(columns="read").sum()
    return totals[totals > 0].to_dict()
