"""Configs for the simulated cohort of the `study_directory` fixture."""

import shutil

import pandas as pd
import yaml

from sigweave.simulation.cohort import write_cohort

# The cheapest config that runs every stage except the extraction.
FAST_CONFIG = {
    "samples": "samples.tsv",
    "assay": "genome",
    "reference": {"fasta": "genome.fa.gz", "signatures": "truth/signatures.tsv"},
    "sigma": {
        "signatures": "reference",
        "use": ["Deamination", "Editing_CT", "Editing_CG"],
        "model": "published",
    },
}

# The cheapest config whose extraction depends on the checkpoint `plan_replicates`.
CHECKPOINT_CONFIG = FAST_CONFIG | {"batches": 2, "extraction": {"searches": 1, "replicates": 2}}

# With `FULL_CONFIG`, these targets run every rule.
ALL_TARGETS = ("report", "annotate")

# The cheapest config that runs every optional analysis.
FULL_CONFIG = {
    "samples": ["samples.tsv", "purities.tsv"],
    "reference": FAST_CONFIG["reference"]
    | {"genes": "genes.bed", "replication": "timing.bedgraph"},
    "batches": 1,
    "filters": {"max_carriers": 0.5},
    "regions": {"exclude": "islands.bed"},
    "extraction": {
        "searches": 1,
        "ranks": [2, 2],
        "rank": 2,
        "replicates": 4,
        "fixed": "Deamination",
    },
    "sigma": {"starts": 3, "cross_validation": [2000], "restricted_to": ["Denovo_A"]},
    "features": {"regions": {"islands": "genes.bed"}, "tracks": {"timing": "timing.bedgraph"}},
}


def write_inputs(study_directory):
    """Write the input files of a simulated cohort of six tumours."""
    write_cohort(study_directory, 6, 600, contig_count=3, contig_length=6_000_000, structural=True)
    (study_directory / "purities.tsv").write_text("sample\tpurity\nT03\t0.7\nT04\t80%\n")


def write_full_study(study_directory):
    """Write a study in which `ALL_TARGETS` run every rule, and return its config's path."""
    write_inputs(study_directory)
    sheet_path = study_directory / "samples.tsv"
    header, _, *rows = sheet_path.read_text().splitlines(keepends=True)
    sheet_path.write_text(header + "".join(rows))
    overrides = {
        "mutations": "vcf/T01.vcf",  # not in the sheet, so that index_table runs
        "copy_number": "segments.tsv",
        "rearrangements": "junctions.bedpe",
    }
    return write_config(study_directory, **FULL_CONFIG | overrides)


def write_mutation_table(study_directory):
    """Merge the VCFs into one table, and return the config keys that use it and not the sheet."""
    columns = {0: "chrom", 1: "pos", 3: "ref", 4: "alt"}
    tables = [
        pd.read_table(path, comment="#", header=None, usecols=[*columns]).assign(sample=path.stem)
        for path in sorted(study_directory.glob("vcf/*.vcf"))
    ]
    table = pd.concat(tables).rename(columns=columns)
    table.to_csv(study_directory / "mutations.tsv", sep="\t", index=False)
    return {"samples": None, "mutations": "mutations.tsv"}


def write_config(study_directory, **config):
    """Write `config.yaml` and return its path."""
    config_path = study_directory / "config.yaml"
    config_path.write_text(yaml.safe_dump(config))
    return config_path


def copy_inputs(source_directory, destination):
    """Copy a study without its results."""
    ignored = shutil.ignore_patterns("results", ".snakemake")
    shutil.copytree(source_directory, destination, ignore=ignored)
    return destination
