"""Simulated cohorts whose VCFs are written in a caller's style, and merged by bcftools."""

import shutil
import subprocess
from collections import Counter

import numpy as np
import pysam

from sigweave.genome.sequence import pack_fasta
from sigweave.variants.normalise import normalise_variants
from sigweave.variants.reading import read_calls
from support.callers import DEPTH, Call, format_caller_vcf
from support.environment import require
from support.variant_files import assert_ledger_balances

SITE_SPACING = 10
SEQUENCE = "GATCAGCTGA" * 60
SITES = range(14, len(SEQUENCE) - 10, SITE_SPACING)  # each is the C of TCAG
# REF and ALT in the VCF, and after normalisation.
NORMALISED_ALLELES = {
    ("C", "T"): ("C", "T"),
    ("C", "A"): ("C", "A"),
    ("CA", "C"): ("A", ""),
    ("C", "CT"): ("", "T"),
}
ALLELES = list(NORMALISED_ALLELES)


def pack_cohort_genome(directory):
    (directory / "genome.fa").write_text(f">1\n{SEQUENCE}\n")
    return pack_fasta(directory / "genome.fa", directory / "packed")


def run_bcftools(*arguments):
    require(shutil.which("bcftools"), "bcftools")
    subprocess.run(["bcftools", *map(str, arguments)], check=True, capture_output=True)


def simulate_disjoint_calls(rng, patient_count):
    """Return a list of calls per patient. No two patients have a call at the same site."""
    statuses = ["somatic"] * 5 + ["germline"] * 4 + ["failed"] * 2
    return [
        [
            Call(int(pos), *ALLELES[rng.integers(len(ALLELES))], int(rng.integers(8, 40)), status)
            for pos, status in zip(sites, statuses, strict=False)
        ]
        for sites in np.array_split(rng.permutation(SITES), patient_count)
    ]


class CallerCohort:
    """One indexed VCF per patient in `directory`, in the style of `caller`.

    Patient i has the tumour `Pia` and the normal `Pib`, so that no name reveals a column's role.
    """

    def __init__(self, directory, genome, caller, patient_calls):
        self.directory = directory
        self.genome = genome
        self.caller = caller
        self.calls = {f"P{index}a": calls for index, calls in enumerate(patient_calls)}
        self.paths = {}
        for sample, calls in self.calls.items():
            path = directory / f"{sample}.vcf"
            normal_name = sample.removesuffix("a") + "b"
            path.write_text(format_caller_vcf(caller, calls, sample, normal_name, len(SEQUENCE)))
            self.paths[sample] = pysam.tabix_index(str(path), force=True, preset="vcf")

    def merge_files(self, *options):
        """Run `bcftools merge`. Return its output path, and each sample's [tumour, normal] columns.

        The normal is omitted if the caller writes none.
        """
        path = self.directory / "merged.bcf"
        run_bcftools("merge", "--force-samples", *options, *self.paths.values(), "-Ob", "-o", path)
        with pysam.VariantFile(path) as file:
            columns = np.reshape(list(file.header.samples), (len(self.calls), -1))
        columns = np.roll(columns, -self.caller.tumor_mask.index(True), axis=1)
        return str(path), dict(zip(self.calls, columns.tolist(), strict=True))

    def extract_sample(self, merged_path, columns):
        """Run `bcftools view -s` for the tumour of `columns`, and its normal if that is needed."""
        path = self.directory / "subset.vcf.gz"
        names = ",".join(columns) if self.caller.needs_normal else columns[0]
        run_bcftools("view", "-s", names, merged_path, "-Oz", "-o", path)
        return str(path)

    def assert_somatic_calls(self, sources):
        """Assert that `sources` yield exactly their somatic calls, and return the samples read.

        Sources without a sample name are expected to yield the calls of the whole cohort.
        """
        variants = normalise_variants(read_calls(sources), self.genome)
        assert_ledger_balances(variants)
        samples = [source.sample for source in sources if source.sample] or list(self.calls)
        actual = Counter(
            (
                row.sample,
                row.pos // SITE_SPACING,  # normalisation shifts an indel by one base
                (row.ref, row.alt),
                round(row.allele_fraction * DEPTH),
                row.depth,
            )
            for row in variants.mutations.itertuples()
        )
        expected = Counter(
            (
                sample,
                call.pos // SITE_SPACING,
                NORMALISED_ALLELES[call.ref, call.alt],
                call.alt_reads,
                DEPTH,
            )
            for sample in samples
            for call in self.calls[sample]
            if call.status == "somatic"
        )
        assert actual == expected, sources
        assert set(samples) <= set(variants.ledger.index)
        return list(variants.ledger.index)
