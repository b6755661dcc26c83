"""Counting of mutations: against SigProfilerMatrixGenerator, and on extreme inputs."""

import gzip
from contextlib import chdir

import numpy as np
import pandas as pd
import pysam
from cohorts import build_cohort_config, write_plain_cohort
from harness import print_row, run_peer_task, run_workflow, time_call
from public_data import DATA_DIRECTORY
from xopen import xopen

import sigweave as sw
from sigweave.io.compression import estimate_uncompressed_size
from sigweave.io.result_tables import read_table
from sigweave.simulation.cohort import write_cohort
from sigweave.variants.alleles import normalise_allele


def print_count_differences(description, catalog, peer_counts):
    differences = catalog - pd.DataFrame(peer_counts).loc[catalog.index]
    mismatch_count = differences.abs().sum(axis=None) / 2  # a mismatch changes two cells
    print_row(
        f"{description}: counts unlike the peer's",
        f"{mismatch_count:,.0f} of {catalog.sum(axis=None):,}",
        "none",
    )


def compare_catalog_speed(directory):
    write_cohort(directory, 560, 7100, contig_count=4, contig_length=12_000_000)
    (directory / "peer").mkdir()
    for path in (directory / "vcf").iterdir():  # drop failed calls, as the peer ignores FILTER
        lines = path.read_text().splitlines(keepends=True)
        path.write_text("".join(line for line in lines if "weak_evidence" not in line))
        (directory / "peer" / path.name).symlink_to(path)

    alphabets = ["SBS96", "ID83"]
    with chdir(directory):
        catalogs, api_seconds = time_call(
            sw.catalog,
            samples="samples.tsv",
            fasta="genome.fa.gz",
            alphabets=alphabets,
            doublets="keep",
        )
    result = run_workflow(directory, build_cohort_config() | {"alphabets": alphabets}, "catalogs")
    peer_result = run_peer_task("SIGPROFILER_PYTHON", "count_mutations", directory)

    peer_seconds = peer_result["seconds"]
    millions = catalogs["SBS96"].sum(axis=None) / 1e6
    print_row(
        f"Catalogs of 560 VCFs, {millions:.1f} million substitutions: SigProfilerMatrixGenerator",
        f"{peer_seconds:.0f} CPU s",
    )
    api_speedup = peer_seconds / api_seconds
    workflow_speedup = peer_seconds / result.cpu_seconds
    print_row("... through Python", f"{api_seconds:.1f} CPU s: **{api_speedup:.1f}x**", "15x")
    print_row("... through the workflow", f"{result}: **{workflow_speedup:.1f}x**", "3x")
    print_count_differences("... SBS96", catalogs["SBS96"], peer_result["SBS96"])


def compare_indel_counts(directory):
    """Compare ID83 on real sequence. The indels are left-aligned, as the peer does not do that."""
    with pysam.FastaFile(str(DATA_DIRECTORY / "reference/GRCh37.chr20_chrXp70.fa.gz")) as fasta:
        bases = fasta.fetch("20", 1_000_000, 6_000_000)
    (directory / "genome.fa.gz").write_bytes(gzip.compress(f">chr20\n{bases}\n".encode(), 1))

    def fetch_bases(offset, length):
        return bases[offset : offset + length]

    rng = np.random.default_rng(1)
    lines = [
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO",
        f"20\t{bases.index('A', 50) + 1}\t.\tA\tC\t.\t.\t.",  # the peer requires a substitution
    ]
    for start in range(1000, len(bases) - 1000, 250):
        unit = fetch_bases(start, rng.integers(1, 8))
        ref, alt = [(unit, ""), ("", unit), ("", unit[::-1])][rng.integers(3)]
        ((offset, ref, alt),) = normalise_allele(start, ref, alt, fetch_bases)
        anchor_base = bases[offset - 1]
        lines.append(f"20\t{offset}\t.\t{anchor_base}{ref}\t{anchor_base}{alt}\t.\tPASS\t.")
    (directory / "peer").mkdir()
    (directory / "peer/S.vcf").write_text("\n".join(lines) + "\n")

    config = {
        "mutations": "peer/S.vcf",
        "reference": {"fasta": "genome.fa.gz"},
        "alphabets": "ID83",
    }
    run_workflow(directory, config, "catalogs")
    catalog = read_table(directory / "results/catalogs/ID83.tsv", index=True)
    peer_result = run_peer_task("SIGPROFILER_PYTHON", "count_mutations", directory)
    print_count_differences("ID83 on chromosome 20", catalog, peer_result["ID83"])


def measure_hypermutator(directory):
    config = write_plain_cohort(directory, sample_count=1, mutation_count=3_300_000)
    result = run_workflow(directory, config, "catalogs")
    millions = read_table(directory / "results/catalogs/ledger.tsv")["counted"].sum() / 1e6
    print_row(f"Catalogs of one sample of {millions:.1f} million mutations", result, "700 MB")
    print_row("... on to the report", run_workflow(directory, config), "700 MB")


def write_merged_vcf(source_path, merged_path, tumor_count):
    """Assign a tumour-normal VCF's records to random pairs, in the layout of `bcftools merge`."""
    lines = source_path.read_text().splitlines()
    sample_names = [f"{role}{index}" for index in range(tumor_count) for role in "NT"]
    missing_pair = "\t./.:.\t./.:."
    pair_indices = np.random.default_rng(1).integers(tumor_count, size=len(lines))
    with xopen(merged_path, "w", compresslevel=1, threads=0) as file:
        for line, pair_index in zip(lines, pair_indices, strict=True):
            if line.startswith("##"):
                file.write(f"{line}\n")
                continue
            site, normal, tumor = line.rsplit("\t", 2)
            if line.startswith("#"):
                file.write("\t".join([site, *sample_names]) + "\n")
            else:
                left_padding = missing_pair * pair_index
                right_padding = missing_pair * (tumor_count - 1 - pair_index)
                file.write(f"{site}{left_padding}\t{normal}\t{tumor}{right_padding}\n")


def measure_merged_vcf(directory, tumor_count=1000, mutations_per_tumor=300):
    mutation_count = tumor_count * mutations_per_tumor
    write_cohort(directory, 1, mutation_count, contig_count=4, contig_length=30_000_000)
    merged_path = directory / "cohort.vcf.gz"
    write_merged_vcf(directory / "vcf/T01.vcf", merged_path, tumor_count)
    sheet_rows = "".join(f"T{index}\t{merged_path.name}\n" for index in range(tumor_count))
    (directory / "samples.tsv").write_text(f"sample\tpath\n{sheet_rows}")

    result = run_workflow(directory, build_cohort_config(), "catalogs")
    ledger = read_table(directory / "results/catalogs/ledger.tsv")
    parse_count = len(list(directory.glob("results/logs/index_table/*")))
    size_gb = estimate_uncompressed_size(merged_path) / 1e9
    print_row(
        f"One VCF of {len(ledger):,} tumours ({ledger['read'].sum():,} records, {size_gb:.1f} GB)",
        f"{result}, parsed {parse_count}x",
        "2 GB, once",
    )


BENCHMARKS = {
    "cohort_vcf": measure_merged_vcf,
    "catalogs": compare_catalog_speed,
    "indels": compare_indel_counts,
    "hypermutator": measure_hypermutator,
}
