"""Helpers that run `sw.catalog` on inline segments and junctions. Spaces are written as tabs."""

import numpy as np
import pandas as pd

import sigweave as sw
from sigweave.genome import human

SEGMENT_HEADER = "sample chrom start end major minor\n"
BEDPE_HEADER = "chrom1 start1 end1 chrom2 start2 end2 sample strand1 strand2\n"
VCF_HEADER = "##fileformat=VCFv4.2\n#CHROM POS ID REF ALT QUAL FILTER INFO"  # no final newline


def count_segments(directory, rows, header=SEGMENT_HEADER, **options):
    """Write `header` and `rows` to a segment file, and return its `sw.catalog` result."""
    path = directory / "segments.tsv"
    path.write_text((header + rows).replace(" ", "\t"))
    return sw.catalog(copy_number=path, **options)


def format_autosome_rows(sample, omitted_chromosomes=(), copy_numbers="1 1"):
    """Return a row for each autosome, with coordinates that are valid in both human builds."""
    lengths = np.min([human.CHROMOSOME_LENGTHS[build] for build in ("GRCh37", "GRCh38")], 0)[:22]
    return "".join(
        f"{sample} {chrom} 1 {length} {copy_numbers}\n"
        for chrom, length in enumerate(lengths, start=1)
        if chrom not in omitted_chromosomes
    )


def count_junctions(directory, *contents, **options):
    """Write each text or DataFrame to `file{index}.txt`, and return their `sw.catalog` result."""
    paths = [directory / f"file{index}.txt" for index in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        if isinstance(content, pd.DataFrame):
            content.to_csv(path, sep="\t", index=False)
        else:
            path.write_text(content.replace(" ", "\t"))
    return sw.catalog(rearrangements=paths, **options)


def sum_cn48_counts(catalogs):
    """Return the cohort's non-zero CN48 counts, by channel."""
    totals = catalogs["CN48"].sum(axis=1)
    return totals[totals > 0].to_dict()


def sum_junction_ledger(catalogs):
    """Return the cohort's non-zero junction counts, by exclusion reason or "counted"."""
    totals = catalogs.rearrangements_ledger.sum().drop("read")
    return totals[totals > 0].to_dict()


def compute_expected_cn48_label(length, major, minor):
    """Return a segment's CN48 label. This implementation is independent of the package's."""
    length_bins = {
        "0-100kb": 1e5,
        "100kb-1Mb": 1e6,
        "1Mb-10Mb": 1e7,
        "10Mb-40Mb": 4e7,
        ">40Mb": float("inf"),
    }
    total_bins = {"1": 1, "2": 2, "3-4": 4, "5-8": 8, "9+": float("inf")}
    total = major + minor
    length_bin = next(name for name, upper_bound in length_bins.items() if length <= upper_bound)
    if total == 0:
        return f"0:homdel:{length_bin if length <= 1e6 else '>1Mb'}"
    total_bin = next(name for name, upper_bound in total_bins.items() if total <= upper_bound)
    zygosity = "het" if minor else "LOH"
    return f"{total_bin}:{zygosity}:{length_bin}"
