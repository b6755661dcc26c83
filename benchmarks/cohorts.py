"""Simulated cohorts: variant files with their configs, and count matrices."""

import numpy as np
import pandas as pd
from public_data import (
    APOBEC_SIGNATURE_NAMES,
    BREAST_SIGNATURE_NAMES,
    DATA_DIRECTORY,
    get_cosmic_path,
    load_breast_signatures,
    load_catalog,
    load_cosmic,
)

from sigweave.catalogs.matrices import read_signatures
from sigweave.exposures.refit import fit_exposures
from sigweave.randomness import create_rng
from sigweave.simulation.cohort import write_cohort, write_vcf
from sigweave.simulation.genome import SimulatedGenome
from sigweave.simulation.signatures import sample_catalog
from sigweave.simulation.tumor import KataegisProcess, simulate_tumor

HUMAN_GENOME_SIZE = {"contig_count": 24, "contig_length": 125_000_000}
# The PCAWG exposures have these signatures whole, and COSMIC 3.4 in parts.
FIRST_PART_BY_SIGNATURE = {"SBS22": "SBS22a", "SBS40": "SBS40a"}
_MIN_SAMPLES_PER_TYPE = 35
_MIN_CARRIER_COUNT = 3


def build_cohort_config(**reference):
    """Return the config for the files of `write_cohort`, with further keys under `reference`."""
    return {"samples": "samples.tsv", "reference": {"fasta": "genome.fa.gz", **reference}}


def write_plain_cohort(directory, sample_count, mutation_count=7100):
    """Write VCFs with the demo's five signatures on a 3 Gb genome, and return their config."""
    write_cohort(directory, sample_count, mutation_count, **HUMAN_GENOME_SIZE)
    return build_cohort_config(signatures="signatures.tsv")


def write_breast_cohort(directory, sample_count):
    """Write VCFs with breast560's exposures and kataegis on 3 Gb, and return their config."""
    write_cohort(directory, 0, **HUMAN_GENOME_SIZE)
    genome = SimulatedGenome(create_rng(1, "genome"), **HUMAN_GENOME_SIZE)
    rng = np.random.default_rng(2027)
    sheet = pd.DataFrame({"sample": [f"T{index}" for index in range(sample_count)]})
    sheet["path"] = "vcf/" + sheet["sample"] + ".vcf"
    sheet["age"] = rng.integers(30, 85, sample_count)
    sheet["subtype"] = rng.choice(["a", "b"], sample_count)
    sheet.to_csv(directory / "samples.tsv", sep="\t", index=False)

    signatures = load_breast_signatures().T.to_numpy()
    exposures = fit_exposures(load_catalog("breast560.SBS96").T.to_numpy(), signatures).exposures
    kataegis = KataegisProcess(np.isin(BREAST_SIGNATURE_NAMES, APOBEC_SIGNATURE_NAMES) / 2)
    for path, sample_exposures in zip(sheet["path"], rng.permutation(exposures), strict=False):
        cluster_count = rng.geometric(0.1)
        tumor = simulate_tumor(genome, signatures, sample_exposures, rng, cluster_count, kataegis)
        write_vcf(directory / path, tumor, genome, rng)
    return build_cohort_config(signatures=str(get_cosmic_path("3.4")))


def resample_pcawg_catalog(sample_count):
    """Return SBS96 counts of PCAWG genomes, drawn with replacement and Poisson noise."""
    catalog = load_catalog("pcawg2780.SBS96")
    rng = np.random.default_rng(1)
    counts = rng.poisson(rng.choice(catalog, sample_count, axis=1))
    return pd.DataFrame(counts, catalog.index).add_prefix("T")


def simulate_sbs_catalog(rng, type_count, sample_count, nb_size, scale=1):
    """Return a `SimulatedCatalog` from PCAWG's exposures times `scale`, and those exposures."""
    exposures = _draw_pcawg_exposures(rng, "SBS", type_count, sample_count, scale, min_total=500)
    names = exposures.rename(columns=FIRST_PART_BY_SIGNATURE).columns
    signatures = load_cosmic("3.4")[names]
    return sample_catalog(signatures.T.to_numpy(), exposures.T.to_numpy(), rng, nb_size), exposures


def simulate_dbs_catalog(rng, type_count, sample_count, nb_size):
    """Return a `SimulatedCatalog` of doublets from PCAWG's exposures."""
    exposures = _draw_pcawg_exposures(rng, "DBS", type_count, sample_count, 1, min_total=200)
    reference = read_signatures(DATA_DIRECTORY / "signatures/COSMIC_v3.6_DBS_GRCh37.tsv.gz")
    signatures = reference[exposures.columns]
    return sample_catalog(signatures.T.to_numpy(), exposures.T.to_numpy(), rng, nb_size)


def _draw_pcawg_exposures(rng, signature_type, type_count, sample_count, scale, min_total):
    """Return perturbed exposures (samples x signatures) of `type_count` random tumour types.

    Signatures with too few carriers, or at most `min_total` mutations, are dropped.
    """
    path = DATA_DIRECTORY / f"exposures/pcawg2780.{signature_type}.tsv.gz"
    table = pd.read_csv(path, sep="\t", index_col=[0, 1]).iloc[:, 1:]  # without the accuracy
    table = table.rename(columns=str.strip)
    type_sizes = table.groupby(level=0).size()
    eligible_types = type_sizes.index[type_sizes >= _MIN_SAMPLES_PER_TYPE]
    candidates = table.loc[rng.choice(eligible_types, type_count, replace=False)]
    row_indices = rng.integers(len(candidates), size=sample_count)
    exposures = candidates.iloc[row_indices].reset_index(drop=True)
    exposures = exposures * rng.lognormal(0, 0.4, exposures.shape) * scale
    carrier_counts = (exposures > 0).sum()
    return exposures.loc[:, (exposures.sum() > min_total) & (carrier_counts >= _MIN_CARRIER_COUNT)]
