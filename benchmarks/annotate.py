"""The CPU time of annotating variant files, against that of reading them."""

import gzip

import numpy as np
import pandas as pd
import pysam
from harness import print_row, time_call
from public_data import DATA_DIRECTORY

import sigweave as sw
from sigweave.io.sample_sheet import SampleFile
from sigweave.variants.reading import read_calls

COPY_COUNT = 5  # of the 21 genomes, in the plain table
MAF_ROW_COUNT = 180_000
VCF_COUNT = 500
REPEAT_COUNT = 3
FASTA_PATH = DATA_DIRECTORY / "reference/GRCh37.sparse_contexts.fa.gz"


def write_table(directory, mutations):
    copies = [mutations.assign(sample=mutations["sample"] + f"_{i}") for i in range(COPY_COUNT)]
    pd.concat(copies).to_csv(directory / "table.tsv", sep="\t", index=False)
    return [directory / "table.tsv"]


def write_maf(directory, mutations):
    """Give `mutations` the other columns of GDC's rows, drawn at random."""
    template_path = DATA_DIRECTORY / "formats/tables/gdc.GRCh38.maf"
    rows = pd.read_csv(template_path, sep="\t", comment="#", dtype=str, keep_default_na=False)
    mutations = mutations[:MAF_ROW_COUNT]
    rows = rows.sample(len(mutations), replace=True, random_state=1, ignore_index=True).assign(
        Tumor_Sample_Barcode=mutations["sample"],
        Chromosome=mutations["chrom"],
        Start_Position=mutations["pos"],
        Reference_Allele=mutations["ref"],
        Tumor_Seq_Allele1=mutations["ref"],
        Tumor_Seq_Allele2=mutations["alt"],
    )
    rows.drop(columns="CONTEXT").to_csv(directory / "cohort.maf", sep="\t", index=False)
    return [directory / "cohort.maf"]


def write_vcfs(directory, mutations):
    """Write VCFs of a tumour and its normal, each with a fifth of one real genome."""
    header_lines = [
        "##fileformat=VCFv4.2",
        *(f"##contig=<ID={name}>" for name in mutations["chrom"].unique()),
        '##INFO=<ID=DP,Number=1,Type=Integer,Description="Depth">',
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Genotype">',
        '##FORMAT=<ID=AD,Number=R,Type=Integer,Description="Reads">',
        "#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO\tFORMAT\tNORMAL\tTUMOR\n",
    ]
    rng = np.random.default_rng(1)
    genomes = [rows for _, rows in mutations.groupby("sample")]
    paths = [directory / f"T{index}.vcf" for index in range(VCF_COUNT)]
    for index, path in enumerate(paths):
        rows = genomes[index % len(genomes)][index % 5 :: 5]
        read_counts = rng.integers(5, 40, (len(rows), 3)).tolist()
        records = (
            f"{row.chrom}\t{row.pos}\t.\t{row.ref}\t{row.alt}\t.\tPASS\tDP={normal + ref + alt}"
            f"\tGT:AD\t0/0:{normal},0\t0/1:{ref},{alt}\n"
            for row, (normal, ref, alt) in zip(rows.itertuples(), read_counts, strict=True)
        )
        path.write_text("\n".join(header_lines) + "".join(records))
    return paths


def compress_files(paths):
    for path in paths:
        path.with_name(f"{path.name}.gz").write_bytes(gzip.compress(path.read_bytes(), 6))
    return [path.with_name(f"{path.name}.gz") for path in paths]


def convert_to_bcf(paths):
    for path in paths:
        with (
            pysam.VariantFile(path) as vcf,
            pysam.VariantFile(path.with_suffix(".bcf"), "wb", header=vcf.header) as bcf,
        ):
            for record in vcf:
                bcf.write(record)
    return [path.with_suffix(".bcf") for path in paths]


def compare_with_reader(directory):
    mutations = pd.read_csv(DATA_DIRECTORY / "variants/breast21.snv.tsv.gz", sep="\t", dtype=str)
    mutations = mutations[["sample", "chrom", "pos", "ref", "alt"]]
    cosmic = sw.read_signatures(DATA_DIRECTORY / "signatures/COSMIC_v3.4_SBS_GRCh37.tsv.gz")
    maf_paths = write_maf(directory, mutations)
    vcf_paths = write_vcfs(directory, mutations)
    paths_by_description = {
        "A table of five columns": write_table(directory, mutations),
        "A MAF with GDC's columns": maf_paths,
        "... gzipped": compress_files(maf_paths),
        f"{VCF_COUNT} VCFs": vcf_paths,
        f"... {VCF_COUNT // 5} of them, gzipped": compress_files(vcf_paths[::5]),
        f"... {VCF_COUNT // 5} of them, as BCF": convert_to_bcf(vcf_paths[::5]),
    }
    for index, (description, paths) in enumerate(paths_by_description.items()):
        catalogs = sw.catalog(paths, fasta=FASTA_PATH, assay="genome")
        fit = sw.refit(catalogs, cosmic, use=["SBS1", "SBS2", "SBS3", "SBS5", "SBS8", "SBS13"])
        sources = [SampleFile(str(path)) for path in paths]
        read_seconds = min(time_call(read_calls, sources)[1] for _ in range(REPEAT_COUNT))
        annotate_seconds = min(
            time_call(sw.annotate, catalogs, fit, output=directory / f"{index}_{repeat}")[1]
            for repeat in range(REPEAT_COUNT)
        )
        print_row(
            f"{description}, {len(catalogs.mutations):,} mutations: annotating; reading",
            f"{annotate_seconds:.2f} s; {read_seconds:.2f} s:"
            f" **{annotate_seconds / read_seconds:.1f}x**",
            "2x",
        )


BENCHMARKS = {"annotate": compare_with_reader}
